criterion = dependency('criterion')

support = declare_dependency(
  link_with: static_library('support',
    'support/output.c', 'support/process.c', 'support/released.c', 'support/support.c',
    c_args: [
      '-DDSTOR_BUILD_ROOT="@0@"'.format(meson.project_build_root()),
      '-DTEST_SOURCE_FOLDER="@0@"'.format(meson.current_source_dir()),
    ],
    dependencies: [proto, criterion, jansson],
  ),
  sources: get_option('b_sanitize') == 'thread' ? files('support/tsan.c') : [],
  dependencies: [proto, criterion],
)

client_support = declare_dependency(
  link_with: static_library('client-support', 'support/client.c', dependencies: [support, client]),
  dependencies: [support, client],
)

# The values of DSTOR_TEST_HOST: see support/client.h.
test_hosts = ['embedded', 'daemon', 'pread']
programs = [dstord, dsctl, dspack, dsbench]

# Criterion gives each test a process; meson runs the programs side by side.
criterion_args = ['--jobs=1']
test_timeout = 900

subdir('base')

subdir('texture')

subdir('bcpack')
subdir('gdeflate')
subdir('codec')
subdir('proto')

# The engine is tested through clients too, with their fixture.
subdir('client')
subdir('engine')
subdir('model')

subdir('archive')

subdir('residency/tiles')
subdir('residency')

subdir('bc')

subdir('image')

subdir('encode')
subdir('vulkan')

subdir('daemon')
subdir('faults')
subdir('users')
subdir('pack')
subdir('bench')
subdir('train')

subdir('fuzz')
subdir('project')

# These are scripts too, and share the project checks' helpers.
subdir('abi')
subdir('examples')
subdir('guest')
subdir('spin')

subdir('compat/conversation')
