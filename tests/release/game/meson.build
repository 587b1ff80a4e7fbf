# A game that takes dstor as a subproject. Its C standard is one in which dstor does not compile.
project('game', 'c', default_options: ['c_std=c99'])

executable('level', 'level.c', dependencies: dependency('dstor'), install: true)

if get_option('tools')
  executable('editor', 'editor.c', dependencies: dependency('dstor-pack'))
  custom_target(
    input: 'level.c',
    output: 'built.dspk',
    command: [find_program('dspack'), 'create', '@OUTPUT@', '@INPUT@'],
    build_by_default: true,
  )
else
  dstor_vulkan = dependency('dstor-vulkan')
  executable('vulkan', 'vulkan.c', dependencies: dstor_vulkan, install: true)
  assert(import('fs').exists(dstor_vulkan.get_variable('includedir') / 'dstor/streaming.glsl'))
endif
