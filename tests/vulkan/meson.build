if has_vulkan
  test('vulkan',
    executable('test-vulkan', 'batch.c', 'bcpack.c', '../bcpack/sample.c',
      c_args: '-DFROZEN_FOLDER="@0@"'.format(meson.project_source_root() / 'tests/bcpack/frozen'),
      dependencies: [gpu, paint, support],
    ),
    args: criterion_args,
    timeout: test_timeout,
  )
else
  test('vulkan', find_program('sh'), args: ['-c', 'echo "built without Vulkan"; exit 77'])
endif
