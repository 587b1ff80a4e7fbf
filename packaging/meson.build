# What others build against: the headers and the pkg-config files.
pkgconfig = import('pkgconfig')

public_headers = ['archive.h', 'counters.h', 'dstor.h', 'residency.h', 'stages.h', 'tiles.h']
pkgconfig.generate(libdstor, description: 'Batched reads that arrive already decompressed')

if tools
  public_headers += 'pack.h'
  pkgconfig.generate(libdstor_pack, description: 'Encode, measure and pack textures in memory')
endif

if has_vulkan
  public_headers += ['streaming.glsl', 'vulkan.h', 'vulkan_streaming.h']
  pkgconfig.generate(libdstor_vulkan,
    description: 'Load into Vulkan buffers and images, and stream tiled textures',
    requires: [libdstor, vulkan_loader],
  )
endif

foreach header : public_headers
  install_headers('../include/dstor' / header, subdir: 'dstor')
endforeach
