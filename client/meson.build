client = declare_dependency(
  link_with: static_library('client',
    'boxes.c', 'buffer.c', 'call.c', 'cells.c', 'connection.c', 'enqueue.c', 'failure.c', 'fence.c', 'file.c',
    'monitor.c', 'queue.c', 'resource.c', 'results.c', 'status.c',
    dependencies: engine,
  ),
  dependencies: engine,
)
