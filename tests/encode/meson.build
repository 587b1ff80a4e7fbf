test('encode',
  executable('test-encode', 'choice.c', 'store.c', 'writer.c', dependencies: [archive_support, paint]),
  args: criterion_args,
  timeout: test_timeout,
)
