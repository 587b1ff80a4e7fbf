test('proto', executable('test-proto', 'memory.c', 'message.c', 'ring.c', 'timeline.c', dependencies: support),
  args: criterion_args,
  timeout: test_timeout,
)
