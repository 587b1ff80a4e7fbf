paint = declare_dependency(
  link_with: static_library('paint', 'levels.c', 'paint.c', dependencies: bcpack),
  dependencies: bcpack,
)

test_bcpack = executable('test-bcpack',
  'blocks.c', 'damage.c', 'frozen.c', 'real.c', 'sample.c', 'shapes.c',
  c_args: '-DFROZEN_FOLDER="@0@"'.format(meson.current_source_dir() / 'frozen'),
  dependencies: [encode, paint, support],
)
test('bcpack', test_bcpack, args: criterion_args, timeout: test_timeout)

run_target('freeze-bcpack', command: [test_bcpack, '--filter=frozen/*'], env: {'DSTOR_TEST_FREEZE': '1'})

# No sanitizer reaches the cross build, so one run is enough.
if host_machine.cpu_family() != 'aarch64' and get_option('b_sanitize') == 'none'
  test('bcpack-neon', find_program('aarch64/run'), args: meson.project_source_root(), timeout: test_timeout)
endif
