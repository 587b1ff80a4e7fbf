#!/bin/bash
# Each static library is whole, they link together in any order, and libdstor makes a fully static program.
# shellcheck source=tests/release/common.sh
. "$WORK/dstor/tests/release/common.sh"

CC=clang meson setup --prefix="$WORK/prefix" --libdir=lib -Doptimization=0 -Dwerror=true -Dtests=false \
	-Dvulkan=enabled -Dimage_libraries=enabled -Ddefault_library=static build dstor
meson install -C build
SOURCE_ROOT=dstor dstor/tests/project/archives.sh prefix/lib/*.a
sed -En 's/^\s+(dstor_.*);/-Wl,-u,\1/p' dstor/*/*.map >every-function
make_kit kit
rm -rf dstor build

use_prefix
cd kit

# link PROGRAM PACKAGES OPTION...
link() {
	local flags

	read -ra flags < <(pkg-config --static --cflags --libs "$2")
	cc "$1.c" -o "$1" "${@:3}" "${flags[@]}"
}

for order in 'dstor-pack dstor-vulkan' 'dstor-vulkan dstor-pack'; do
	link vulkan "$order" @../every-function
	./vulkan
done

link editor dstor-pack
link level dstor -static
! readelf -d level | grep NEEDED || fail "level is not fully static"
./use.sh images
