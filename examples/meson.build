example_sources = {
  'first': files('first.c'),
  'frames': files('frames.c'),
  'level': files('level.c'),
  'zip': files('zip.c', 'zip_directory.c'),
}

examples = {}
foreach name, sources : example_sources
  examples += {name: executable(name, sources, include_directories: includes, dependencies: libdstor_dependency)}
endforeach

executable('editor', 'editor.c', dependencies: libdstor_pack_dependency)

flyover_png = dependency('libpng', include_type: 'system', required: get_option('image_libraries'))
has_flyover = has_vulkan and flyover_png.found()
if has_flyover
  subdir('flyover')
endif
