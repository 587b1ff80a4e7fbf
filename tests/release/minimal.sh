#!/bin/bash
# Where Vulkan and the image libraries are absent, the default options build the rest.
# shellcheck source=tests/release/common.sh
. "$WORK/dstor/tests/release/common.sh"

new_root root
install_in root "$(dstor/scripts/deps --list minimal)"
inside root "
	test ! -e /usr/include/vulkan
	test ! -e /usr/include/png.h
	meson setup -Doptimization=0 -Dwerror=true -Dtests=false build dstor
	meson install -C build
	ldconfig
	rm -r dstor build
	cd kit
	cc level.c -o level \$(pkg-config --cflags --libs dstor)
	cc editor.c -o editor \$(pkg-config --cflags --libs dstor-pack)
	./use.sh no-images"
