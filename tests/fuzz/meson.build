texture_file_checks = declare_dependency(sources: 'texture_file.c', dependencies: [encode, image, made_textures])

# NAME.c, and what it links.
fuzz_targets = {
  'archive': [archive, encode, made_textures, declare_dependency(sources: pack_rebuild)],
  'bcpack': [paint],
  'dds': [texture_file_checks],
  'gdeflate': [forge],
  'image': [imagefile],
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
