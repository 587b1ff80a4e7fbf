frames_stalled = executable('frames-stalled', 'host.c', 'stall.c',
  objects: examples['frames'].extract_all_objects(recursive: false),
  link_args: '-Wl,--wrap=dstor_connect,--wrap=dstor_queue_create,--wrap=dstor_cancel',
  dependencies: libdstor_dependency,
)

foreach name, example : examples
  embedded = executable(name + '-embedded', 'host.c',
    objects: example.extract_all_objects(recursive: false),
    link_args: '-Wl,--wrap=dstor_connect',
    dependencies: libdstor_dependency,
  )
  foreach host, program : {'daemon': example, 'embedded': embedded}
    test('example @0@ @1@'.format(name, host), find_program(name + '.sh'),
      args: [host, program],
      depends: [programs, frames_stalled],
      env: check_variables,
      suite: 'examples',
      timeout: test_timeout,
    )
  endforeach
endforeach

if not has_flyover
  subdir_done()
endif

flyover_embedded = executable('flyover-embedded', 'host.c', 'wrong_patch.c',
  objects: flyover.extract_all_objects(recursive: false),
  link_args: '-Wl,--wrap=dstor_connect,--wrap=dstor_streamer_add',
  dependencies: flyover_dependencies,
)

foreach driver : ['lavapipe', 'sparse']
  foreach host, program : {'daemon': flyover, 'embedded': flyover_embedded}
    test('example flyover @0@ @1@'.format(driver, host), with_driver,
      args: [driver, files('flyover.sh'), host, program],
      depends: programs,
      env: check_variables,
      suite: 'examples',
      timeout: test_timeout,
    )
  endforeach
endforeach
