test_residency = executable('test-residency', 'carried.c', 'carrier.c', 'demand.c', 'grid.c', 'policy.c', 'program.c', 'random.c', 'refusals.c',
  dependencies: [residency, archive_support, made_textures],
)

foreach host : ['embedded', 'daemon']
  test('residency-' + host, test_residency,
    args: criterion_args,
    env: {'DSTOR_TEST_HOST': host},
    depends: programs,
    timeout: test_timeout,
  )
endforeach
