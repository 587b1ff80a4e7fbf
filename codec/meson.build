codec_libraries = [libdeflate, liblz4, libzstd]

codec = declare_dependency(
  link_with: static_library('codec',
    'check.c', 'compress.c', 'decompress.c', 'kernels.c', 'pipeline.c', 'shuffle.c', 'swizzle.c',
    dependencies: [base, codec_libraries],
  ),
  dependencies: [base, codec_libraries],
)
