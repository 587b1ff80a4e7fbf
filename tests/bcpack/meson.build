paint = declare_dependency(
  link_with: static_library('paint', 'paint.c', dependencies: bcpack),
  dependencies: bcpack,
)
