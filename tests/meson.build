criterion = dependency('criterion')

support = declare_dependency(
  link_with: static_library('support',
    'support/process.c', 'support/support.c',
    c_args: '-DDSTOR_BUILD_ROOT="@0@"'.format(meson.project_build_root()),
    dependencies: [proto, criterion],
  ),
  sources: get_option('b_sanitize') == 'thread' ? files('support/tsan.c') : [],
  dependencies: [proto, criterion],
)

# Criterion gives each test a process; meson runs the programs side by side.
criterion_args = ['--jobs=1']
test_timeout = 900

subdir('base')

subdir('codec')
subdir('proto')

subdir('engine')

subdir('client')

subdir('archive')

subdir('encode')

subdir('daemon')
subdir('pack')
subdir('bench')

subdir('project')
