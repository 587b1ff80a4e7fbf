if not has_vulkan
  test('vulkan', find_program('sh'), args: ['-c', 'echo "built without Vulkan"; exit 77'])
  subdir_done()
endif

with_driver = find_program('with-driver')
vulkan_drivers = ['lavapipe', 'sparse', 'gpu']

vulkan_support = declare_dependency(
  link_with: static_library('vulkan-support', 'device.c', dependencies: [vulkan_loads, client_support]),
  sources: files('keep_loaded.c'),
  dependencies: [vulkan_loads, client_support],
)

injected_calls = [
  'AllocateCommandBuffers', 'AllocateDescriptorSets', 'AllocateMemory', 'BeginCommandBuffer', 'BindBufferMemory',
  'BindImageMemory', 'CreateBuffer', 'CreateCommandPool', 'CreateDescriptorPool', 'CreateDescriptorSetLayout',
  'CreateImage', 'CreateImageView', 'CreateQueryPool', 'CreateSampler', 'CreateSemaphore', 'EndCommandBuffer',
  'GetQueryPoolResults', 'GetSemaphoreCounterValue', 'MapMemory', 'QueueBindSparse', 'QueueSubmit', 'WaitSemaphores',
]

vulkan_injector = declare_dependency(
  link_whole: static_library('vulkan-injector', 'inject.c', dependencies: [base, vulkan_loader]),
  link_args: '-Wl,--wrap=vk' + ',--wrap=vk'.join(injected_calls),
)

subdir('decode')
subdir('load')
subdir('stream')
