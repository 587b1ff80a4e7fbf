embedded_program = executable('embedded', 'embedded.c', dependencies: client)

test('daemon',
  executable('test-daemon',
    'activation.c', 'common.c', 'control.c', 'doctor.c', 'load.c', 'options.c', 'resources.c', 'sockets.c', 'stats.c',
    'admin.c', 'config.c', 'export_archives.c', 'exports.c', 'release.c',
    'timeline.c', 'top.c', 'trace.c', 'trace_file.c',
    'watchdog.c', '../../daemon/watchdog.c',
    c_args: [
      '-DTEST_DSBENCH="@0@"'.format(dsbench.full_path()),
      '-DTEST_DSCTL="@0@"'.format(dsctl.full_path()),
      '-DTEST_DSPACK="@0@"'.format(dspack.full_path()),
      '-DTEST_DSTORD="@0@"'.format(dstord.full_path()),
      '-DTEST_EMBEDDED="@0@"'.format(embedded_program.full_path()),
      '-DTEST_SANITIZER="@0@"'.format(get_option('b_sanitize')),
      '-DTEST_SERVICE_MANUAL="@0@"'.format(meson.project_source_root() / 'docs/service.md'),
      '-DTEST_STATISTICS_MANUAL="@0@"'.format(meson.project_source_root() / 'docs/statistics.md'),
    ],
    dependencies: [archive, client_support, codec, dsctl_parts, dependency('libsystemd')],
  ),
  args: criterion_args,
  depends: programs + [embedded_program],
  timeout: test_timeout,
)
