flyover_shaders = []
foreach backend : ['atlas', 'sparse']
  flyover_shaders += custom_target(
    input: 'view.comp',
    output: 'view_@0@.h'.format(backend),
    depfile: 'view_@0@.d'.format(backend),
    command: [
      glslang, '--quiet', '--target-env', 'vulkan1.2', '-I@SOURCE_ROOT@/include', '-DDSTOR_' + backend.to_upper(),
      '--vn', 'view_' + backend, '--depfile', '@DEPFILE@', '-o', '@OUTPUT@', '@INPUT@',
    ],
  )
endforeach

flyover_dependencies = [
  libdstor_pack_dependency,
  libdstor_vulkan_dependency,
  flyover_png,
  cc.find_library('m'),
]

flyover = executable('flyover',
  'cloud.c', 'gpu.c', 'land.c', 'main.c', 'options.c', 'renderer.c', 'whole_image.c', 'world.c', flyover_shaders,
  include_directories: includes,
  dependencies: flyover_dependencies,
)
