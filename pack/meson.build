subdir('imagefile')
subdir('view')

pack_rebuild = files('rebuild.c')

dspack_dependencies = [archive, encode, settings, dependency('libutf8proc'), dependency('libxxhash')]

dspack = executable('dspack',
  'create.c', 'extract.c', 'labels.c', 'list.c', 'main.c', 'order.c', pack_rebuild, 'scan.c', 'unpack.c', 'verify.c',
  'compare.c', 'pair.c', 'pair_json.c', view_sources,
  'export.c', 'picture.c', 'save.c',
  'bake.c', 'cache.c', 'encode.c', 'options.c', 'plan.c', 'recipe.c', 'report.c', 'rules.c',
  dependencies: [dspack_dependencies, imagefile],
  install: standalone,
)

# For dsbench.
picture = declare_dependency(
  sources: [files('picture.c', 'unpack.c'), pack_rebuild],
  dependencies: [archive, encode, imagefile],
)
