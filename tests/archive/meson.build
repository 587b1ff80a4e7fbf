archive_support = declare_dependency(
  link_with: static_library('archive-support', 'forge.c', 'sample.c',
    dependencies: [archive, encode, client_support],
  ),
  dependencies: [archive, encode, client_support],
)

test('archive-index',
  executable('test-archive-index', 'index.c', dependencies: archive_support),
  args: criterion_args,
  timeout: test_timeout,
)

test_archive = executable('test-archive', 'damage.c', 'debug.c', 'format.c', 'load.c', 'texture.c',
  dependencies: [archive_support, made_textures],
)

foreach host : test_hosts
  test('archive-' + host, test_archive,
    args: criterion_args,
    env: {'DSTOR_TEST_HOST': host},
    depends: programs,
    timeout: test_timeout,
  )
endforeach

subdir('golden')
