vulkan_wraps = []
foreach name : ['CmdCopyBufferToImage', 'GetPhysicalDeviceFeatures', 'GetPhysicalDeviceProperties2']
  vulkan_wraps += '-Wl,--wrap=vk' + name
endforeach

test_vulkan_load = executable('test-vulkan-load', 'buffers.c', 'context.c', 'faults.c', 'fixture.c', 'images.c',
  dependencies: [vulkan_injector, vulkan_support, encode, made_textures, libdeflate, liblz4],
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
endforeach
