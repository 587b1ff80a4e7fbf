man_pages = files(
  'dsctl.1',
  'dstord.8',
)

install_man(man_pages)
