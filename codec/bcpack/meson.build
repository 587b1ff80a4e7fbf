bcpack_sources = [
  'books.c', 'decode.c', 'format.c', 'partitions.c', 'scalar.c',
  'model/block.c', 'model/lines.c', 'model/ranks.c', 'model/wave.c',
  'encoder/distribution.c', 'encoder/encode.c', 'encoder/fit.c', 'encoder/kinds.c', 'encoder/patch.c',
  'encoder/split.c', 'encoder/tables.c',
]
bcpack_levels = []
if host_machine.cpu_family() == 'x86_64'
  vector_args = [
    '-mbmi', '-mbmi2',
    # Otherwise gcc pairs the streams' pointers in vectors, and builds each constant anew in each short loop.
    cc.get_id() == 'gcc' ? ['-fno-tree-vectorize', '-mtune-ctrl=^inter_unit_moves_to_vec'] : [],
    # Skylake decodes a loop slowly if its branch crosses 32 bytes.
    cc.get_id() == 'gcc' ? '-Wa,-mbranches-within-32B-boundaries' : '-mbranches-within-32B-boundaries',
  ]
  avx512bw = ['-mavx512bw', '-mavx512dq', '-mavx512vl']
  foreach level, build : {
    'avx2': ['avx2.c', '-mavx2'],
    'avx512bw': ['avx512.c', avx512bw],
    'avx512': ['avx512.c', [avx512bw, '-mavx512vbmi', '-mavx512vbmi2']],
  }
    bcpack_levels += static_library('bcpack-' + level, 'vector' / build[0],
      c_args: [build[1], vector_args],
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
