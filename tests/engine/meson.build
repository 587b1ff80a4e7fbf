test('engine',
  executable('test-engine',
    'pace.c', 'placement.c', 'priorities.c', 'protocol.c', 'raw.c', 'scheduler.c', 'staging.c',
    dependencies: client_fixture,
  ),
  args: criterion_args,
  depends: programs,
  timeout: test_timeout,
)

test('engine-reading',
  executable('test-reading', 'reading.c', dependencies: client_fixture, link_args: '-Wl,--wrap=dstor_io_uring'),
  args: criterion_args,
  timeout: test_timeout,
)

test('engine-turns',
  executable('test-turns', 'raw.c', 'turns.c',
    dependencies: client_fixture,
    link_args: '-Wl,--wrap=dstor_timeline_publish,--wrap=pthread_mutex_trylock',
  ),
  args: criterion_args,
  timeout: test_timeout,
)
