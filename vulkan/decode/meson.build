decode_sources = files('batch.c', 'decoder.c', 'move.c', 'plan.c')
decode_sources += files('bcpack/bcpack.c', 'bcpack/constants.c', 'gdeflate/gdeflate.c')

# NAME: [source, arguments of glslang] gives dstor_NAME_spirv[] in "vulkan/decode/NAME_spirv.h".
decode_shaders = {
  'gdeflate': ['gdeflate/tile.comp'],
  'place': ['place.comp'],
  'swizzle': ['swizzle.comp'],
  'unshuffle': ['unshuffle.comp'],
}

foreach format : ['bc1', 'bc2', 'bc3', 'bc4', 'bc5', 'bc6h', 'bc7']
  decode_shaders += {'bcpack_' + format: ['bcpack/patch.comp', '-DFORMAT=' + format.to_upper(), '-g0']}
endforeach

foreach name, shader : decode_shaders
  arguments = []
  foreach i : range(1, shader.length())
    arguments += shader[i]
  endforeach
  decode_sources += custom_target(
    input: shader[0],
    output: name + '_spirv.h',
    depfile: name + '_spirv.d',
    command: [
      glslang, '--quiet', '--target-env', 'vulkan1.2', '-I' + meson.project_source_root(), arguments,
      '--vn', 'dstor_' + name + '_spirv', '--depfile', '@DEPFILE@', '-o', '@OUTPUT@', '@INPUT@',
    ],
  )
endforeach

vulkan_sources += decode_sources
