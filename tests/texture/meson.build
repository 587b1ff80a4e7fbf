made_textures = declare_dependency(
  link_with: static_library('made-textures', 'made.c', dependencies: texture_files),
  dependencies: texture_files,
)

test('texture',
  executable('test-texture', 'files.c', 'geometry.c', dependencies: [support, made_textures, encode]),
  args: criterion_args,
  timeout: test_timeout,
)
