test('base',
  executable('test-base',
    'array.c', 'bitmap.c', 'cli.c', 'cpu.c', 'error.c', 'histogram.c', 'simd.c', 'units.c',
    dependencies: [support, jansson],
  ),
  args: criterion_args,
  timeout: test_timeout,
)
