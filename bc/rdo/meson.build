bc_sources += files('course.c', 'prices.c', 'smooth.c')
bc_sources += files('bc15.c', 'fresh.c', 'lz.c', 'part.c', 'sweep.c')
bc_sources += files('bc7.c', 'bc7_fit.c', 'bc7_lines.c', 'bc7_lz.c', 'bc7_shelves.c', 'bc7_starts.c', 'bc7_sweep.c')
