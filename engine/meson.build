engine_dependencies = [codec, proto, libnuma, liburing]

engine_library = static_library('engine',
  'answer.c', 'core.c', 'courier.c', 'dispatch.c', 'engine.c', 'feed.c', 'intake.c',
  'io.c', 'io_pread.c', 'io_uring.c',
  'marker.c', 'object.c', 'peer.c', 'placement.c', 'quota.c', 'reader.c', 'request.c', 'resize.c', 'retire.c',
  'scheduler.c', 'span_plan.c', 'span_run.c', 'staging.c', 'stats.c', 'steer.c', 'trace.c', 'trace_file.c',
  'trace_hooks.c', 'worker.c',
  'export.c', 'export_open.c', 'nvme.c',
  dependencies: engine_dependencies,
)

engine = declare_dependency(link_with: engine_library, dependencies: engine_dependencies)
