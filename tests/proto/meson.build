test('proto', executable('test-proto', 'ring.c', 'timeline.c', dependencies: support),
  args: criterion_args,
  timeout: test_timeout,
)
