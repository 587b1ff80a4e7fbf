dspack_no_libraries = executable('dspack-no-libraries', imagefile_refusing_sources,
  objects: dspack.extract_all_objects(recursive: false),
  dependencies: dspack_dependencies,
)

test('pack',
  executable('test-pack', 'create.c', 'keys.c', 'list.c', 'no_libraries.c', 'run.c',
    c_args: '-DDSPACK_PATH="@0@"'.format(dspack.full_path()),
    dependencies: [archive_support, imagefile, jansson],
  ),
  args: criterion_args,
  depends: [dspack, dspack_no_libraries],
  timeout: test_timeout,
)

test('picture',
  executable('test-picture', 'picture.c', 'run.c',
    link_args: '-Wl,--wrap=dstor_pread_all',
    dependencies: [picture, support, jansson],
  ),
  args: criterion_args,
  timeout: test_timeout,
)

test_extract = executable('test-extract', 'extract.c', 'run.c', 'texture.c',
  dependencies: [archive_support, made_textures, jansson],
)

foreach host : test_hosts
  test('extract-' + host, test_extract,
    args: criterion_args,
    env: {'DSTOR_TEST_HOST': host},
    depends: [programs, dspack],
    timeout: test_timeout,
  )
endforeach

if not has_image_libraries
  test('pack-images', find_program('sh'),
    args: ['-c', 'echo "skipped: the tests of encode, export, compare and view need the image libraries"; exit 77'],
  )
  subdir_done()
endif

test('export', find_program('/usr/bin/python3', required: false, disabler: true),
  args: ['-B', files('export.py')],
  env: {'DSPACK': dspack.full_path(), 'DSTORD': dstord.full_path()},
  depends: [dspack, dstord],
  timeout: test_timeout,
)

test('pack-encode', find_program('/usr/bin/python3', required: false, disabler: true),
  args: ['-B', files('encode.py')],
  env: {'DSPACK': dspack.full_path()},
  depends: dspack,
  timeout: test_timeout,
)

subdir('imagefile')
subdir('quality')
