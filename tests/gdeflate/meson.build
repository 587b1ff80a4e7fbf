forge = declare_dependency(
  link_with: static_library('forge', 'cases.c', 'forge.c', 'levels.c', dependencies: gdeflate),
  dependencies: gdeflate,
)

test_gdeflate = executable('test-gdeflate', 'compare.c', dependencies: forge)
test('gdeflate', test_gdeflate, timeout: test_timeout)
if host_machine.cpu_family() != 'aarch64'
  test('gdeflate-neon', find_program('run-aarch64'), args: meson.project_source_root(), timeout: test_timeout)
endif
