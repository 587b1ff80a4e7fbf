encode = declare_dependency(
  link_with: static_library('encode',
    'asset.c', 'catalog.c', 'choice.c', 'cost.c', 'crew.c', 'input.c', 'output.c', 'store.c',
    'texture_record.c', 'texture_stream.c', 'texture_walk.c',
    'encoder.c', 'library.c', 'patch.c', 'target.c', 'texture_bytes.c', 'trade.c', 'writer.c',
    c_args: exact_floats,
    dependencies: [image, zopfli],
  ),
  dependencies: image,
)

pack_export_list = meson.current_source_dir() / 'libdstor-pack.map'

libdstor_pack = library('dstor-pack',
  dependencies: [encode.as_link_whole(), image.as_link_whole(), zopfli],
  link_args: ['-Wl,--version-script=' + pack_export_list, '-Wl,--gc-sections'],
  link_depends: pack_export_list,
  version: meson.project_version(),
  install: install_libraries,
)

libdstor_pack_dependency = declare_dependency(
  link_with: libdstor_pack,
  include_directories: include_directories('../include'),
)
meson.override_dependency('dstor-pack', libdstor_pack_dependency)
