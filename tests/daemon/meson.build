test('daemon',
  executable('test-daemon',
    'activation.c', 'common.c', 'control.c', 'load.c', 'options.c', 'resources.c', 'sockets.c', 'stats.c',
    c_args: [
      '-DTEST_DSTORD="@0@"'.format(dstord.full_path()),
      '-DTEST_SANITIZER="@0@"'.format(get_option('b_sanitize')),
      '-DTEST_STATISTICS_MANUAL="@0@"'.format(meson.project_source_root() / 'docs/statistics.md'),
    ],
    dependencies: [client_support, codec, jansson],
  ),
  args: criterion_args,
  depends: [dsctl, dstord],
  timeout: test_timeout,
)
