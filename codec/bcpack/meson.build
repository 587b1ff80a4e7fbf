bcpack_sources = [
  'books.c', 'decode.c', 'format.c', 'modes.c', 'partitions.c', 'scalar.c',
  'model/block.c', 'model/lines.c', 'model/ranks.c', 'model/wave.c',
  'encoder/distribution.c', 'encoder/encode.c', 'encoder/fit.c', 'encoder/kinds.c', 'encoder/patch.c',
  'encoder/split.c', 'encoder/tables.c',
]
bcpack_levels = []
if host_machine.cpu_family() == 'x86_64'
  foreach level, flags : {'avx2': ['-mavx2'], 'avx512': ['-mavx512bw', '-mavx512dq', '-mavx512vl']}
    bcpack_levels += static_library('bcpack-' + level, 'vector' / level + '.c',
      # With all of it inlined, a sanitizer's build takes many minutes and gigabytes.
      c_args: [flags, '-mbmi', '-mbmi2', get_option('b_sanitize') == 'none' ? [] : ['-fno-inline', '-Dalways_inline=unused']],
      dependencies: base,
    )
  endforeach
elif host_machine.cpu_family() == 'aarch64'
  bcpack_sources += 'vector/neon.c'
endif

bcpack = declare_dependency(
  link_with: static_library('bcpack', bcpack_sources, link_whole: bcpack_levels, dependencies: base),
  dependencies: [base, cc.find_library('m')],
)
