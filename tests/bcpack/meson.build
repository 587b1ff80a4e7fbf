paint = declare_dependency(
  link_with: static_library('paint', 'levels.c', 'paint.c', dependencies: bcpack),
  dependencies: bcpack,
)

test_bcpack = executable('test-bcpack',
  'blocks.c', 'damage.c', 'forge.c', 'forged.c', 'frozen.c', 'real.c', 'sample.c', 'shapes.c',
  c_args: '-DFROZEN_FOLDER="@0@"'.format(meson.current_source_dir() / 'frozen'),
  dependencies: [encode, paint, support],
)
test('bcpack', test_bcpack, args: criterion_args, suite: 'one-thread', timeout: test_timeout)

# No sanitizer reaches the cross build, so one run is enough.
if host_machine.cpu_family() != 'aarch64' and get_option('b_sanitize') == 'none'
  test('bcpack-neon', find_program('aarch64/run'), args: meson.project_source_root(), timeout: test_timeout)
endif

if host_machine.cpu_family() == 'x86_64' and get_option('b_sanitize') == 'none'
  vbmi2 = static_library('vbmi2', 'avx512_vbmi2.c',
    c_args: [avx512bw, '-mbmi', '-mbmi2', '-DBCPACK_COMPACT', '-O1'],
    dependencies: base,
  )
  test('bcpack-vbmi2',
    executable('test-bcpack-vbmi2',
      objects: [vbmi2.extract_all_objects(recursive: false), test_bcpack.extract_all_objects(recursive: false)],
      dependencies: [encode, paint, support],
    ),
    args: criterion_args,
    timeout: test_timeout,
  )
endif
