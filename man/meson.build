man_pages = files(
  'dsbench.1',
  'dsctl.1',
  'dstord.8',
)

install_man(man_pages)
