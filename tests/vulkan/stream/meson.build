stream_shaders = []
foreach shader : [
  ['probe.comp', 'ATLAS'], ['probe.comp', 'SPARSE'], ['probe.frag', 'ATLAS'], ['probe.frag', 'SPARSE'],
  ['screen.vert', 'ANY'], ['probe.comp', 'ATLAS', '1.0'], ['probe.comp', 'SPARSE', '1.0'],
]
  # A third entry takes <dstor/streaming.glsl> as that release shipped it.
  name = '_'.join(shader).underscorify().to_lower()
  folder = shader.length() > 2 ? meson.current_source_dir() / 'frozen' / shader[2] : meson.project_source_root() / 'include'
  stream_shaders += custom_target(
    input: shader[0],
    output: name + '.h',
    depfile: name + '.d',
    command: [
      glslang, '--quiet', '--target-env', 'vulkan1.2', '-DDSTOR_' + shader[1], '--vn', name,
      '-I' + folder, '--depfile', '@DEPFILE@', '-o', '@OUTPUT@', '@INPUT@',
    ],
  )
endforeach

stream_scene = declare_dependency(
  link_with: static_library('stream-scene', 'pipeline.c', 'reference.c', 'scene.c', 'steps.c', stream_shaders,
    dependencies: [vulkan_support.partial_dependency(compile_args: true, includes: true), archive_support, made_textures],
  ),
  dependencies: [vulkan_support, archive_support, made_textures],
)

stream_tests = {
  'stream': executable('test-vulkan-stream', 'decoding.c', 'device_tail.c', 'streaming.c',
    dependencies: stream_scene,
    link_args: '-Wl,--wrap=vkCreateImage,--wrap=vkGetImageSparseMemoryRequirements,--wrap=vkQueueBindSparse',
  ),
  'stream-faults': executable('test-vulkan-stream-faults', 'faults.c', dependencies: [vulkan_injector, stream_scene]),
}

foreach name, program : stream_tests
  foreach driver : vulkan_drivers
    test('vulkan-@0@-@1@'.format(name, driver), with_driver,
      args: [driver, program, criterion_args, name == 'stream-faults' and driver == 'sparse' ? '--filter=sparse/*' : []],
      env: {'DSTOR_TEST_HOST': driver == 'sparse' ? 'daemon' : 'embedded'},
      depends: programs,
      timeout: test_timeout,
    )
  endforeach
endforeach
