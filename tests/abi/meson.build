# `ninja -C build update-abi` writes the baseline anew. It is gcc's description, which differs from clang's.
if get_option('default_library') == 'static' or not get_option('debug') or cc.get_id() != 'gcc'
  test('abi', find_program('sh'), args: ['-c', 'echo needs shared libraries from gcc with -g; exit 77'], suite: 'project')
  subdir_done()
endif

abi = find_program('abi.py')
abi_args = [meson.current_source_dir(), meson.project_source_root() / 'include/dstor', libraries]

run_target('update-abi', command: [abi, 'update', abi_args])

# They run nothing of the build, so a sanitizer adds nothing.
if get_option('b_sanitize') == 'none'
  test('abi', abi, args: ['check', abi_args], suite: 'project', timeout: test_timeout)
  test('abi planted', find_program('planted.sh'), env: check_variables, suite: 'project', timeout: test_timeout)
endif
