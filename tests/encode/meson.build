test('encode',
  executable('test-encode', 'choice.c', 'store.c', 'writer.c', dependencies: [archive_support, paint]),
  args: criterion_args,
  timeout: test_timeout,
)

test('encoder',
  executable('test-encoder', 'encoder.c', dependencies: [archive_support, encode, made_textures]),
  args: criterion_args,
  timeout: test_timeout,
)
