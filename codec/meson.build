subdir('bcpack')
subdir('gdeflate')

codec_libraries = [bcpack, gdeflate, libdeflate, liblz4, libzstd]

codec_sources = [
  'check.c', 'compress.c', 'compression.c', 'decompress.c', 'flaw.c', 'kernels.c', 'pipeline.c', 'place.c',
  'shuffle.c', 'swizzle.c',
]
codec_levels = []
if host_machine.cpu_family() == 'x86_64'
  codec_levels += static_library('codec-avx2', 'kernels_avx2.c', c_args: '-mavx2', dependencies: base)
elif host_machine.cpu_family() == 'aarch64'
  codec_sources += 'kernels_neon.c'
endif

codec = declare_dependency(
  link_with: static_library('codec', codec_sources,
    link_whole: codec_levels,
    dependencies: [base, codec_libraries],
  ),
  dependencies: [base, codec_libraries],
)
