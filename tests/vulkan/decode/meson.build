decode_test_sources = files('decoder.c', 'harness.c', 'moves.c')
decode_test_dependencies = [vulkan_support]

decode_test_sources += files('gdeflate.c')
decode_test_dependencies += forge

test_vulkan_decode = executable('test-vulkan-decode', decode_test_sources,
  dependencies: decode_test_dependencies,
  link_args: ['-Wl,--wrap=vkAllocateMemory', '-Wl,--wrap=vkCreateComputePipelines'],
)

foreach driver : vulkan_drivers
  test('vulkan-decode-' + driver, with_driver,
    args: [driver, test_vulkan_decode, criterion_args],
    timeout: test_timeout,
  )
endforeach
