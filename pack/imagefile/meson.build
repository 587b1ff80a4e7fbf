wanted = get_option('image_libraries')
openexr = dependency('OpenEXR', version: '>= 3.1.5', include_type: 'system', required: wanted)
image_libraries = [
  dependency('libjpeg', include_type: 'system', required: wanted),
  dependency('libpng', include_type: 'system', required: wanted),
  dependency('libtiff-4', version: '>= 4.5', include_type: 'system', required: wanted),
  dependency('stb', include_type: 'system', required: wanted),
]

has_image_libraries = openexr.found()
foreach library : image_libraries
  has_image_libraries = has_image_libraries and library.found()
endforeach

imagefile_refusing_sources = files('canvas.c', 'imagefile.c', 'no_libraries.c')

if has_image_libraries
  imagefile_sources = ['canvas.c', 'exr.c', 'hdr.c', 'imagefile.c', 'jpeg.c', 'png.c', 'rows.c', 'tga.c', 'tiff.c']
  # OpenEXR's pkg-config file also names its C++ libraries, of which we need none.
  image_libraries += [
    openexr.partial_dependency(compile_args: true),
    cc.find_library('OpenEXRCore', dirs: openexr.get_variable('libdir')),
  ]
else
  imagefile_sources = imagefile_refusing_sources
  image_libraries = []
endif

imagefile = declare_dependency(
  link_with: static_library('imagefile', imagefile_sources,
    c_args: exact_floats,
    dependencies: [image, image_libraries],
  ),
  # So that tests can say that they skip.
  compile_args: '-DHAS_IMAGE_LIBRARIES=@0@'.format(has_image_libraries.to_int()),
  dependencies: [image, image_libraries],
)
