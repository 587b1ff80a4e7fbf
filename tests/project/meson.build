check_variables = {
  'BUILD_ROOT': meson.project_build_root(),
  'COMPILER': ' '.join(cc.cmd_array()),
  'DEFAULT_LIBRARY': get_option('default_library'),
  'HAS_VULKAN': has_vulkan.to_string(),
  'SANITIZER': get_option('b_sanitize'),
  'SOURCE_ROOT': meson.project_source_root(),
  'VERSION': meson.project_version(),
}

# The script and its arguments, by the name of the check.
checks = {
  'bindings': ['bindings.sh', []],
  'cmake': ['cmake.sh', []],
  'headers as C': ['headers.sh', 'c'],
  'headers as C++': ['headers.sh', 'c++'],
  'install': ['install.sh', []],
  'layers': ['layers.sh', []],
  'manuals': ['manuals.sh', []],
  'units': ['units.sh', []],
}

# Each library, and the others that it may need.
library_needs = [
  [libdstor, ['deflate', 'lz4', 'numa', 'uring', 'zstd']],
  [libdstor_pack, ['deflate', 'lz4', 'z', 'zopfli', 'zstd']],
]
if has_vulkan
  library_needs += [[libdstor_vulkan, ['dstor', 'vulkan']]]
endif

libraries = []
archives = []
foreach row : library_needs
  libraries += row[0]
  if get_option('default_library') != 'static'
    checks += {
      'exports of lib' + row[0].name(): ['exports.sh', row[0]],
      'needed by lib' + row[0].name(): ['needed.sh', row],
    }
  endif
  if get_option('default_library') != 'shared'
    archives += get_option('default_library') == 'both' ? row[0].get_static_lib() : row[0]
  endif
endforeach
if archives.length() > 0
  checks += {'archives': ['archives.sh', archives]}
endif

foreach program : programs
  checks += {program.name(): ['program.sh', program]}
endforeach

foreach name, check : checks
  test(name, find_program(check[0]),
    args: check[1],
    depends: [libraries, programs],
    env: check_variables,
    suite: 'project',
    timeout: test_timeout,
  )
endforeach
