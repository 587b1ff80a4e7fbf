decode_test_sources = files('decoder.c', 'harness.c', 'moves.c')
decode_test_dependencies = [vulkan_support]

decode_test_sources += files('gdeflate.c')
decode_test_dependencies += forge

decode_test_sources += files('bcpack.c', '../../bcpack/forge.c', '../../bcpack/sample.c')
decode_test_dependencies += [encode, paint]

test_vulkan_decode = executable('test-vulkan-decode', decode_test_sources,
  c_args: '-DFROZEN_FOLDER="@0@"'.format(meson.project_source_root() / 'tests/bcpack/frozen'),
  dependencies: decode_test_dependencies,
  link_args: ['-Wl,--wrap=vkAllocateMemory', '-Wl,--wrap=vkCreateComputePipelines'],
)

foreach driver : vulkan_drivers
  test('vulkan-decode-' + driver, with_driver,
    args: [driver, test_vulkan_decode, criterion_args],
    suite: 'one-thread',
    timeout: test_timeout,
  )
endforeach

# Built with the fuzz targets, in tests/fuzz.
decode_corpus_sources = files('corpus.c', 'harness.c')
