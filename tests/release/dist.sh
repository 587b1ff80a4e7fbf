#!/bin/bash
# The tarball builds and installs, and the install works once the source and the build are gone.
# shellcheck source=tests/release/common.sh
. "$WORK/dstor/tests/release/common.sh"

meson setup -Dtests=false release dstor
meson dist -C release --no-tests
mkdir unpacked
tar -C unpacked --strip-components=1 -xf release/meson-dist/dstor-*.tar.xz

# With the paths and flags of the other builds, so that ccache has the objects.
meson setup --prefix="$WORK/prefix" --libdir=lib -Dwerror=true -Dtests=false -Dvulkan=enabled \
	-Dimage_libraries=enabled unpacked/build unpacked
meson install -C unpacked/build
make_kit kit
rm -rf dstor unpacked release

use_prefix
cd kit
for program in level:dstor editor:dstor-pack vulkan:dstor-vulkan; do
	read -ra flags < <(pkg-config --cflags --libs "${program#*:}")
	cc "${program%:*}.c" -o "${program%:*}" "${flags[@]}"
done
./vulkan
./use.sh images
