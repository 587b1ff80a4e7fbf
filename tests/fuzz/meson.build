texture_file_checks = declare_dependency(sources: 'texture_file.c', dependencies: [encode, image, made_textures])

# NAME.c, and what it links.
fuzz_targets = {
  'archive': [archive, encode, made_textures, declare_dependency(sources: pack_rebuild)],
  'bcpack': [paint],
  'dds': [texture_file_checks],
  'gdeflate': [forge],
  'image': [imagefile, declare_dependency(sources: 'image_seeds.c', link_args: '-Wl,--wrap=dstor_image_init')],
  'ktx2': [texture_file_checks],
  'pipeline': [engine, paint],
  'protocol': [engine, declare_dependency(sources: 'exports.c')],
}

fuzzers = []
foreach name, dependencies : fuzz_targets
  fuzzer = executable('fuzz-' + name, name + '.c', 'fuzz.c', get_option('fuzz') ? 'mutate.c' : 'replay.c',
    link_args: get_option('fuzz') ? '-fsanitize=fuzzer' : [],
    dependencies: dependencies,
  )
  fuzzers += fuzzer
  if not get_option('fuzz')
    test('fuzz-seeds-' + name, fuzzer, timeout: test_timeout)
  endif
endforeach

alias_target('fuzzers', fuzzers)

if not has_vulkan or get_option('fuzz')
  subdir_done()
endif

# These targets also run in one program, whose shaders are then compiled once.
corpus_targets = []
foreach name : ['bcpack', 'gdeflate', 'pipeline']
  corpus_targets += declare_dependency(
    link_with: static_library('corpus-' + name, name + '.c',
      c_args: ['-Dfuzz_one=fuzz_one_' + name, '-Dfuzz_make_seeds=fuzz_make_seeds_' + name],
      dependencies: fuzz_targets[name],
    ),
    dependencies: fuzz_targets[name],
  )
endforeach

test_vulkan_corpus = executable('test-vulkan-corpus', 'fuzz.c', decode_corpus_sources,
  dependencies: [corpus_targets, vulkan_support],
)

# With subgroups of 4, where the other tests have 8. CI runs its own corpus with 16, on Debian's lavapipe.
foreach driver, environment : {'sparse': {'LP_NATIVE_VECTOR_WIDTH': '128'}, 'gpu': {}}
  test('vulkan-corpus-' + driver, with_driver,
    args: [driver, test_vulkan_corpus, criterion_args],
    env: environment,
    suite: 'one-thread',
    timeout: test_timeout,
  )
endforeach
