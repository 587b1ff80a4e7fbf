test('encode',
  executable('test-encode', 'store.c', 'writer.c', dependencies: archive_support),
  args: criterion_args,
  timeout: test_timeout,
)
