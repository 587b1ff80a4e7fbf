install_data(
  'dstord.socket',
  configure_file(input: 'dstord.service.in', output: 'dstord.service', configuration: unit_paths),
  install_dir: 'lib/systemd/user',
)
