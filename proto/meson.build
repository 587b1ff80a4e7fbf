proto = declare_dependency(
  link_with: static_library('proto', 'address.c', dependencies: base),
  dependencies: base,
)
