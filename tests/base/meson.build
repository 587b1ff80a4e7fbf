test('base',
  executable('test-base',
    'bitmap.c', 'cpu.c', 'error.c', 'histogram.c', 'simd.c', 'units.c',
    dependencies: support,
  ),
  args: criterion_args,
  timeout: test_timeout,
)
