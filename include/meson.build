export_list = meson.project_source_root() / 'client/libdstor.map'

libdstor = library('dstor',
  dependencies: [client.as_link_whole(), archive.as_link_whole(), residency.as_link_whole(), tiles.as_link_whole()],
  link_args: '-Wl,--version-script=' + export_list,
  link_depends: export_list,
  version: meson.project_version(),
  install: install_libraries,
)

libdstor_dependency = declare_dependency(link_with: libdstor, include_directories: include_directories('.'))
meson.override_dependency('dstor', libdstor_dependency)
