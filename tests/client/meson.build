client_fixture = declare_dependency(
  link_with: static_library('client-fixture', 'fixture.c', dependencies: client_support),
  dependencies: client_support,
)

test_client = executable('test-client',
  'bcpack.c', 'debug.c', 'gdeflate.c', 'lifetime.c', 'own_memory.c', 'pages.c', 'pitch.c', 'poll.c', 'queues.c',
  'reads.c', 'refusals.c', 'settings.c', 'stages.c', 'steering.c', 'stress.c', 'waits.c',
  dependencies: [client_fixture, forge, paint],
)

foreach host : test_hosts
  test('client-' + host, test_client,
    args: criterion_args,
    env: {'DSTOR_TEST_HOST': host},
    depends: programs,
    timeout: test_timeout,
  )
endforeach

test('client-embedding', executable('test-embedding', 'codecs.c', 'wrapped.c', dependencies: client_fixture),
  args: criterion_args,
  timeout: test_timeout,
)

test('client-hosts', executable('test-hosts', 'hosts.c', 'restart.c', dependencies: client_fixture),
  args: criterion_args,
  depends: programs,
  timeout: test_timeout,
)

test('client-versions',
  executable('test-versions', 'versions.c',
    link_args: '-Wl,--wrap=dstor_message_send,--wrap=dstor_address_candidates',
    dependencies: client_support,
  ),
  args: criterion_args,
  depends: dstord,
  timeout: test_timeout,
)
