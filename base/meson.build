configure_file(output: 'version.h', configuration: {'DSTOR_VERSION': '"@0@"'.format(meson.project_version())})

base = declare_dependency(
  link_with: static_library('base',
    'array.c', 'bitmap.c', 'cli.c', 'cpu.c', 'error.c', 'histogram.c', 'io.c', 'parallel.c', 'simd.c', 'thread.c',
    'units.c', 'versioned.c', 'walk.c',
    include_directories: includes,
    dependencies: threads,
  ),
  include_directories: includes,
  dependencies: threads,
)

# Apart, since only the programs link jansson.
settings = declare_dependency(
  link_with: static_library('settings', 'setting.c', dependencies: [base, jansson]),
  dependencies: [base, jansson],
)
