project('dstor', 'c',
  version: '1.0.0',
  license: 'Apache-2.0',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2'],
)

cc = meson.get_compiler('c')

add_project_arguments(
  '-D_GNU_SOURCE',
  cc.get_supported_arguments(
    '-fno-semantic-interposition',
    '-Wcast-qual',
    '-Wconversion',
    '-Wdouble-promotion',
    '-Wformat=2',
    '-Wimplicit-fallthrough',
    '-Wmissing-prototypes',
    '-Wno-sign-conversion',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wundef',
    '-Wvla',
    '-Wwrite-strings',
  ),
  language: 'c',
)

if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

# Inlining and unrolling the vector code takes a sanitizer many minutes, and gains nothing without optimisation.
if get_option('b_sanitize') != 'none' or get_option('optimization') == '0'
  add_project_arguments('-DBC_COMPACT', '-DBCPACK_COMPACT', language: 'c')
endif

includes = include_directories('.', 'include')

threads = dependency('threads')
libdeflate = dependency('libdeflate', version: '>= 1.14')
liblz4 = dependency('liblz4', version: '>= 1.9.4')
libnuma = dependency('numa')
liburing = dependency('liburing', version: '>= 2.3')
libzstd = dependency('libzstd')

# A disabler drops whatever depends on it.
tools = get_option('tools')
jansson = tools ? dependency('jansson') : disabler()
zopfli = tools ? cc.find_library('zopfli', has_headers: 'zopfli/zopfli.h') : disabler()
zlib = tools ? dependency('zlib') : disabler()

# As a subproject it installs only what the parent's programs need in order to run.
standalone = not meson.is_subproject()
install_libraries = standalone or get_option('default_library') != 'static'

# From the bottom up: a folder includes only those that come before its row.
subdir('base')

subdir('texture')

subdir('codec')
subdir('proto')

subdir('engine')

subdir('client')

subdir('archive')

subdir('residency')
subdir('residency/tiles')

subdir('include')

subdir('vulkan')

if tools
  subdir('bc')

  subdir('image')

  subdir('encode')

  subdir('daemon')
  subdir('pack')

  foreach program : [dstord, dsctl, dspack]
    meson.override_find_program(program.name(), program)
  endforeach
endif

if standalone
  subdir('packaging')
  subdir('man')
endif

if standalone and tools
  subdir('bench')
  subdir('train')
  subdir('examples')
  subdir('systemd')

  if get_option('tests')
    subdir('tests')
  endif
endif

summary({'libdstor-vulkan': has_vulkan, 'programs and libdstor-pack': tools}, bool_yn: true)
