vulkan_sources += files(
  'atlas.c', 'carrier.c', 'descriptors.c', 'feedback.c', 'image.c', 'sparse.c', 'streamer.c', 'tables.c', 'tail_packing.c',
  'texture.c',
)
