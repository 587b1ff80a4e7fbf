test('archive-golden',
  executable('test-golden', 'census.c', 'load.c',
    c_args: '-DGOLDEN_FOLDER="@0@"'.format(meson.current_source_dir()),
    link_args: '-Wl,--wrap=dstor_bcpack_wave_step,--wrap=dstor_bcpack_join',
    dependencies: [archive, client_support],
  ),
  args: criterion_args,
  depends: programs,
  timeout: test_timeout,
)

executable('make-golden', 'inputs.c', 'make.c', codec_model,
  dependencies: [archive, encode, made_textures, paint, support],
)
