client = declare_dependency(
  link_with: static_library('client',
    'boxes.c', 'buffer.c', 'call.c', 'cells.c', 'connection.c', 'debug.c', 'enqueue.c', 'failure.c', 'fence.c',
    'file.c', 'handle.c', 'link.c', 'monitor.c', 'poll.c', 'queue.c', 'recover.c', 'request.c', 'resource.c',
    'results.c', 'room.c', 'settings.c', 'status.c', 'steer.c', 'submit.c', 'wrap.c',
    dependencies: engine,
  ),
  dependencies: engine,
)
