encode = declare_dependency(
  link_with: static_library('encode',
    'asset.c', 'catalog.c', 'choice.c', 'cost.c', 'crew.c', 'input.c', 'output.c', 'store.c',
    'texture_record.c', 'texture_stream.c', 'texture_walk.c',
    'writer.c',
    dependencies: [codec, texture_files, zopfli],
  ),
  dependencies: [codec, texture_files],
)
