dstord = executable('dstord',
  'acceptor.c', 'claim.c', 'closer.c', 'commands.c', 'config.c', 'config_exports.c', 'control.c', 'crash.c', 'dstord.c',
  'listener.c', 'reload.c', 'report.c', 'watchdog.c',
  dependencies: [engine, settings, dependency('libsystemd', version: '>= 247')],
  install: standalone,
  pie: true, # engine/nvme.c needs the first 4 GiB unmapped
)

dsctl_parts = declare_dependency(
  link_with: static_library('dsctl',
    'ctl/convert.c', 'ctl/doctor.c', 'ctl/findings.c', 'ctl/link.c', 'ctl/probe.c', 'ctl/rates.c',
    'ctl/refusal.c', 'ctl/timeline.c', 'ctl/top.c', 'ctl/trace.c', 'ctl/wait.c', 'report.c',
    dependencies: [client, encode, jansson],
  ),
  dependencies: [client, encode, jansson],
)

dsctl = executable('dsctl', 'ctl/main.c', dependencies: dsctl_parts, install: standalone)
