proto = declare_dependency(
  link_with: static_library('proto',
    'address.c', 'memory.c', 'message.c', 'ring.c', 'timeline.c',
    dependencies: base,
  ),
  dependencies: base,
)
