vulkan_sources += files(
  'atlas.c', 'carrier.c', 'descriptors.c', 'feedback.c', 'image.c', 'sparse.c', 'streamer.c', 'tables.c', 'tail_packing.c',
  'texture.c',
)

install_headers('../../include/dstor/streaming.glsl', '../../include/dstor/vulkan_streaming.h', subdir: 'dstor')
