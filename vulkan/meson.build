vulkan_loader = dependency('vulkan', version: '>= 1.3', required: get_option('vulkan'))
glslang = find_program('glslangValidator', required: get_option('vulkan'))
has_vulkan = vulkan_loader.found() and glslang.found()
if not has_vulkan
  subdir_done()
endif

bcpack_spirv = custom_target(
  input: 'bcpack/patch.comp',
  output: 'bcpack_spirv.h',
  depfile: 'bcpack_spirv.d',
  command: [
    glslang, '--quiet', '--target-env', 'vulkan1.2', '--vn', 'bcpack_spirv', '--depfile', '@DEPFILE@',
    '-o', '@OUTPUT@', '@INPUT@',
  ],
)

gpu = declare_dependency(
  link_with: static_library('gpu', 'bcpack.c', 'device.c', 'patches.c', bcpack_spirv,
    dependencies: [bcpack, vulkan_loader],
  ),
  dependencies: [bcpack, vulkan_loader],
)
