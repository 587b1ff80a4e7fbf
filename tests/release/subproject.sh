#!/bin/bash
# A game fetches dstor by a wrap file, packs with it while it builds, and installs no more than it needs.
# shellcheck source=tests/release/common.sh
. "$WORK/dstor/tests/release/common.sh"

make_kit game
cp dstor/tests/release/game/* game
mkdir game/subprojects
cat >game/subprojects/dstor.wrap <<END
[wrap-git]
url = file://$WORK/dstor
revision = $(git -C dstor rev-parse HEAD)
depth = 1

[provide]
dependency_names = dstor, dstor-pack, dstor-vulkan
program_names = dsctl, dspack, dstord
END

# build NAME OPTION...: builds in the folder NAME, and installs in NAME-prefix.
build() {
	meson setup --force-fallback-for=dstor --prefix="$WORK/$1-prefix" --libdir=lib -Ddstor:werror=true \
		"${@:2}" "$1" game
	ninja -C "$1"
	meson install -C "$1"
	[ "$(meson introspect --tests "$1")" = '[]' ] || fail "the game has inherited tests"
}

installed_in() {
	find "$1" -type f -printf '%P\n' | sed 's/\.so\..*/.so/' | sort | xargs
}

build static -Dtools=true -Ddefault_library=static -Ddstor:vulkan=disabled -Ddstor:image_libraries=disabled
[ "$(installed_in static-prefix)" = bin/level ]
! readelf -d static/subprojects/dstor/pack/dspack | grep -Ei 'NEEDED.*(vulkan|png|jpeg|tiff|exr|stb)' ||
	fail "dspack links what was disabled"
cp static-prefix/bin/level static/editor game
export PATH=$WORK/static/subprojects/dstor/pack:$WORK/static/subprojects/dstor/daemon:$PATH
game/use.sh no-images
dspack extract --host embedded static/built.dspk -o built
cmp built/level.c game/level.c

build shared -Dtools=false -Ddstor:tools=false -Ddstor:vulkan=enabled
[ "$(installed_in shared-prefix)" = 'bin/level bin/vulkan lib/libdstor-vulkan.so lib/libdstor.so' ]
LD_LIBRARY_PATH=shared-prefix/lib shared-prefix/bin/vulkan
