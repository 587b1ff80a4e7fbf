dstord = executable('dstord',
  'acceptor.c', 'claim.c', 'commands.c', 'control.c', 'dstord.c', 'listener.c', 'report.c',
  dependencies: [engine, jansson, dependency('libsystemd', version: '>= 247')],
  install: true,
)

dsctl = executable('dsctl', 'dsctl.c', dependencies: [proto, jansson], install: true)
