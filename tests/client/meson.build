client_fixture = declare_dependency(
  link_with: static_library('client-fixture', 'fixture.c', dependencies: client_support),
  dependencies: client_support,
)

test_client = executable('test-client',
  'bcpack.c', 'lifetime.c', 'pitch.c', 'queues.c', 'reads.c', 'refusals.c', 'stages.c', 'stress.c',
  dependencies: [client_fixture, paint],
)

foreach host : test_hosts
  test('client-' + host, test_client,
    args: criterion_args,
    env: {'DSTOR_TEST_HOST': host},
    depends: programs,
    timeout: test_timeout,
  )
endforeach

test('client-hosts', executable('test-hosts', 'hosts.c', dependencies: client_fixture),
  args: criterion_args,
  depends: programs,
  timeout: test_timeout,
)
