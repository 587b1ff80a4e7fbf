archive = declare_dependency(
  link_with: static_library('archive',
    'entry.c', 'index.c', 'load.c', 'open.c',
    dependencies: [client, codec],
  ),
  dependencies: [client, codec],
)
