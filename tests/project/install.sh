#!/bin/bash
# An install is whole, and the first example builds against it and loads a file through its dstord.
# shellcheck source=tests/project/common.sh
. "$SOURCE_ROOT/tests/project/common.sh"

install_project

for file in bin/{dsbench,dsctl,dspack,dstord} lib/systemd/{system,user}/dstord.{service,socket} \
	lib/sysusers.d/dstor.conf; do
	installed "$file"
done
find_headers
for header in "${headers[@]}"; do
	installed "include/dstor/${header##*/}"
done
for page in "$SOURCE_ROOT"/man/*.[1-8]; do
	[[ ${page##*/} = *vulkan* && $HAS_VULKAN = false ]] || installed "man${page##*.}/${page##*/}"
done

[ "$DEFAULT_LIBRARY" = shared ] || installed libdstor.a
if [ "$DEFAULT_LIBRARY" != static ]; then
	library=$(installed libdstor.so.1)
	readelf -d "$library" | grep 'SONAME.*\[libdstor\.so\.1\]' || fail "the library has another soname"
	export LD_LIBRARY_PATH=${library%/*}
fi

[ "$(pkg-config --modversion dstor)" = "$VERSION" ] || fail "dstor.pc has the wrong version"

# build SOURCE PACKAGE
build() {
	local flags

	read -ra flags < <(pkg-config --cflags --libs "$2")
	[ "$SANITIZER" = none ] || flags+=("-fsanitize=$SANITIZER")
	compile -Wall -Wextra -Werror "$SOURCE_ROOT/$1" -o "$(basename "$1" .c)" "${flags[@]}"
}

cd "$scratch"
build examples/first.c dstor
build examples/editor.c dstor-pack

if [ "$HAS_VULKAN" = true ]; then
	build tests/project/vulkan.c dstor-vulkan
	./vulkan || fail "libdstor-vulkan does not work with the installed libdstor"
fi

./editor | awk 'NR > 1 && !($1 < size && $4 < psnr) { exit 1 } { size = $1; psnr = $4 } END { if (NR != 3) exit 1 }' ||
	fail "the editor's textures do not shrink as their quality falls"

start_daemon "$(dirname "$(installed bin/dstord)")"

seq 300000 >"a file"
./first "a file" | cmp - "a file"
"$(installed bin/dsctl)" stats | grep "\"bytes_written\": $(wc -c <"a file")," ||
	fail "the bytes did not come through the daemon"
! ./first absent || fail "the program succeeds on a file that does not exist"
