test('proto', executable('test-proto', 'memory.c', 'ring.c', 'timeline.c', dependencies: support),
  args: criterion_args,
  timeout: test_timeout,
)
