# Each is a program, with its sources.
bc_tests = {
  'bc7': files('bc7_block.c', 'bc7_encode.c'),
  'bc15': files('bc15.c'),
  'rdo15': ['rdo15.c', 'tiles.c'],
  'rdo7': ['rdo7.c', 'tiles.c'],
  'bc6h': files('bc6h.c'),
}

foreach name, sources : bc_tests
  test(name, executable('test-' + name, sources, dependencies: [bc, support]),
    args: criterion_args,
    suite: 'one-thread',
    timeout: test_timeout,
  )
endforeach

test_bc_levels = executable('test-bc-levels', 'levels.c', dependencies: bc)
foreach level : host_machine.cpu_family() == 'aarch64' ? ['neon'] : ['avx2', 'avx512bw']
  test('bc-' + level, find_program('same-as-scalar'),
    args: [test_bc_levels, test_bc_levels, level],
    timeout: test_timeout,
  )
endforeach
if host_machine.cpu_family() != 'aarch64'
  test('bc-neon', find_program('run-aarch64'),
    args: [meson.project_source_root(), test_bc_levels, bc_sources, '--', bc_lane_sources],
    timeout: test_timeout,
  )
endif
