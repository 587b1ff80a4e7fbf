vulkan_loader = dependency('vulkan', version: '>= 1.3.235', required: get_option('vulkan'))
glslang = find_program('glslangValidator', required: get_option('vulkan'))
has_vulkan = vulkan_loader.found() and glslang.found()
if not has_vulkan
  subdir_done()
endif

vulkan_sources = files('batch.c', 'binds.c', 'context.c', 'memory.c', 'support.c')
vulkan_sources += files('load/cut.c', 'load/feed.c', 'load/job.c', 'load/queue.c', 'load/wave.c')
vulkan_sources += files('load/describe.c', 'load/store.c')
vulkan_sources += custom_target(
  input: 'load/store.comp',
  output: 'store_spirv.h',
  command: [glslang, '--quiet', '--target-env', 'vulkan1.2', '--vn', 'dstor_store_spirv', '-o', '@OUTPUT@', '@INPUT@'],
)
subdir('decode')
vulkan_sources += files('offload/dispatcher.c', 'offload/offload.c', 'offload/order.c', 'offload/route.c')
subdir('stream')

# It calls libdstor as any program does, so whoever links this adds that.
vulkan_static = static_library('vulkan-loads', vulkan_sources, dependencies: [codec, vulkan_loader])
vulkan_loads = declare_dependency(link_with: vulkan_static, dependencies: [residency, vulkan_loader])

vulkan_export_list = meson.current_source_dir() / 'libdstor-vulkan.map'

libdstor_vulkan = library('dstor-vulkan',
  link_whole: vulkan_static,
  dependencies: [libdstor_dependency, codec, vulkan_loader],
  link_args: ['-Wl,--version-script=' + vulkan_export_list, '-Wl,--gc-sections'],
  link_depends: vulkan_export_list,
  version: meson.project_version(),
  install: install_libraries,
)

libdstor_vulkan_dependency = declare_dependency(
  link_with: libdstor_vulkan,
  dependencies: [libdstor_dependency, vulkan_loader],
  variables: {'includedir': meson.project_source_root() / 'include'}, # for dstor/streaming.glsl
)
meson.override_dependency('dstor-vulkan', libdstor_vulkan_dependency)
