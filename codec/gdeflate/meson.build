gdeflate_sources = ['codes.c', 'container.c', 'deal.c', 'decode.c', 'encode.c', 'scalar.c']
gdeflate_levels = []
if host_machine.cpu_family() == 'x86_64'
  gdeflate_levels += static_library('gdeflate-avx2', 'vector/avx2.c',
    c_args: ['-mavx2', vector_args],
    dependencies: base,
  )
elif host_machine.cpu_family() == 'aarch64'
  gdeflate_sources += 'vector/neon.c'
endif

gdeflate = declare_dependency(
  link_with: static_library('gdeflate', gdeflate_sources, link_whole: gdeflate_levels, dependencies: base),
  dependencies: base,
)
