texture = declare_dependency(
  link_with: static_library('texture', 'cut.c', 'format.c', 'geometry.c', dependencies: base),
  dependencies: base,
)

# Apart, since libdstor neither reads these files nor links zlib.
texture_files = declare_dependency(
  link_with: static_library('texture-files',
    'dds.c', 'dds_legacy.c', 'file.c', 'inflate.c', 'ktx2.c',
    dependencies: [texture, libzstd, zlib],
  ),
  dependencies: [texture, libzstd, zlib],
)
