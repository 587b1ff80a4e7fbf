man_pages = files('dstor.3', 'dstor.7', 'dstor-archive.3', 'dstor-residency.3', 'dstor-texture.3', 'dstor-tiles.3')
if tools
  man_pages += files('dsbench.1', 'dsctl.1', 'dspack.1', 'dstor-pack.3', 'dstord.8')
endif
if has_vulkan
  man_pages += files('dstor-vulkan.3', 'dstor-vulkan-streaming.3')
endif

install_man(man_pages)
