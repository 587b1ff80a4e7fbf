vulkan_wraps = ['-Wl,--wrap=dstor_gpu_decoder_ask']
foreach name : [
  'CmdCopyBufferToImage', 'CreateComputePipelines', 'GetPhysicalDeviceFeatures', 'GetPhysicalDeviceProperties2',
]
  vulkan_wraps += '-Wl,--wrap=vk' + name
endforeach

test_vulkan_load = executable('test-vulkan-load',
  'buffers.c', 'context.c', 'decoding.c', 'faults.c', 'fixture.c', 'images.c',
  dependencies: [vulkan_injector, vulkan_support, archive_support, made_textures, libdeflate],
  link_args: vulkan_wraps,
)

# The tests of the paths choose their own host.
foreach driver : vulkan_drivers
  test('vulkan-load-' + driver, with_driver,
    args: [driver, test_vulkan_load, criterion_args],
    env: {'DSTOR_TEST_HOST': driver == 'sparse' ? 'daemon' : 'embedded'},
    depends: programs,
    timeout: test_timeout,
  )
  test('vulkan-load-on-gpu-' + driver, with_driver,
    args: [driver, test_vulkan_load, criterion_args, '--filter', '@(buffers|images|paths)/*'],
    env: {'DSTOR_TEST_HOST': driver == 'sparse' ? 'daemon' : 'embedded', 'DSTOR_TEST_DECODE': 'gpu'},
    depends: programs,
    timeout: test_timeout,
  )
endforeach

test('vulkan-route',
  executable('test-vulkan-route', 'route.c', dependencies: [vulkan_loads, support]),
  args: criterion_args,
)
