# Apart from the program, so that tests can reach its arithmetic.
bench = declare_dependency(
  link_with: static_library('bench',
    'chart.c', 'child.c', 'client.c', 'clock.c', 'help.c', 'host.c', 'lane.c', 'library.c', 'order.c',
    'output.c', 'plan.c', 'private_daemon.c', 'report.c', 'run.c', 'team.c', 'workload_archive.c',
    'workload_file.c',
    'codec/reference.c', 'codec/tally.c', 'codec/targets.c', 'codec/trial.c',
    'compare/archive_open.c', 'compare/arena.c', 'compare/comparison.c', 'compare/data.c', 'compare/duel.c',
    'compare/fio.c', 'compare/noise.c', 'compare/ours.c', 'compare/peer_fio.c', 'compare/peer_inflate.c',
    'compare/peer_memcpy.c', 'compare/series.c', 'compare/streams.c', 'compare/table.c',
    'encode/bc6h.c', 'encode/curve.c', 'encode/peer.c', 'encode/plain.c', 'encode/rdo.c', 'encode/session.c',
    'encode/subject.c',
    'level/by_dstor.c', 'level/by_fio.c', 'level/by_pread.c', 'level/level.c', 'level/race.c', 'level/scaling.c',
    'level/standings.c',
    'queues/cancel.c', 'queues/clients.c', 'queues/findings.c', 'queues/priorities.c', 'queues/realtime.c',
    'queues/restart.c', 'queues/trial.c', 'queues/users.c', 'queues/wake.c',
    'soak/churn.c', 'soak/samples.c',
    'sweep/grid.c', 'sweep/report.c',
    dependencies: [archive, codec, encode, jansson],
  ),
  dependencies: [archive, codec, encode, jansson],
)

dsbench = executable('dsbench', 'dsbench.c', 'generate.c', 'codec/command.c', 'compare/command.c',
  'encode/command.c', 'queues/command.c', 'soak/command.c', 'sweep/command.c',
  'gpu/launch.c', 'stream/command.c', 'stream/crowd.c', 'stream/flight.c',
  dependencies: [bench, picture, residency],
  install: true,
)

# What `dsbench gpu` runs: a program of its own, so that dsbench starts without Vulkan.
if has_vulkan
  dsbench_gpu = executable('dsbench-gpu',
    'gpu/corpus.c', 'gpu/decode.c', 'gpu/driver.c', 'gpu/images.c', 'gpu/main.c', 'gpu/report.c',
    'gpu/cap.c', 'gpu/device.c', 'gpu/samples.c', 'gpu/textures.c', 'gpu/upload.c',
    dependencies: [bench, bcpack, vulkan_loads],
    install: true,
  )
endif
