dspack = executable('dspack',
  'create.c', 'extract.c', 'list.c', 'main.c', 'order.c', 'rebuild.c', 'scan.c', 'unpack.c', 'verify.c',
  dependencies: [archive, encode, jansson],
  install: true,
)
