codec_model = files('model.c')

test('codec',
  executable('test-codec',
    'check.c', 'compress.c', 'decompress.c', 'gdeflate_encode.c', 'harness.c', 'model.c', 'pipeline.c', 'place.c',
    'shuffle.c', 'swizzle.c', 'xbox.c',
    dependencies: [bench, codec, paint, support],
  ),
  args: criterion_args,
  suite: 'one-thread',
  timeout: test_timeout,
)

test_kernels = executable('test-kernels', 'kernels.c', 'model.c', dependencies: codec)
if host_machine.cpu_family() == 'aarch64'
  test('codec-neon', test_kernels, args: 'neon', timeout: test_timeout)
else
  test('codec-avx2', test_kernels, args: 'avx2', timeout: test_timeout)
  test('codec-avx512bw', test_kernels, args: 'avx512bw', timeout: test_timeout)
  test('codec-neon', find_program('run-aarch64'), args: meson.project_source_root(), timeout: test_timeout)
endif
