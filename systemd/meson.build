# systemd reads % as the start of a specifier.
unit_paths = {'bindir': (get_option('prefix') / get_option('bindir')).replace('%', '%%')}

subdir('system')
subdir('user')
