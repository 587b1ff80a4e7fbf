bc_sources = []
bc_lane_sources = [] # compiled for each vector level: see lanes.h

subdir('bc15')
subdir('bc6h')
subdir('bc7')
subdir('rdo')

# A fused multiply and add would round differently from one CPU to the next.
exact_floats = ['-ffp-contract=off', '-fno-math-errno']

bc_level_args = {'scalar': []}
if host_machine.cpu_family() == 'x86_64'
  bc_level_args += {'avx2': '-mavx2', 'avx512': ['-mavx512bw', '-mavx512dq', '-mavx512vl']}
elif host_machine.cpu_family() == 'aarch64'
  bc_level_args += {'neon': []}
endif

bc_levels = []
foreach level, args : bc_level_args
  bc_levels += static_library('bc-' + level, bc_lane_sources,
    c_args: [exact_floats, args, '-DLEVEL=' + level],
    dependencies: base,
  )
endforeach

bc = declare_dependency(
  link_with: static_library('bc', bc_sources, c_args: exact_floats, link_whole: bc_levels, dependencies: codec),
  dependencies: codec,
)
