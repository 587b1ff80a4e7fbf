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

library=$(installed libdstor.so)
soname=$(readelf -d "$library" | sed -n 's/.*(SONAME).*\[\(.*\)\]/\1/p')
[[ $soname =~ ^libdstor\.so\.[0-9]+$ ]] || fail "the library's name, '$soname', has no version"
installed "$soname"

[ "$(pkg-config --modversion dstor)" = "$VERSION" ] || fail "dstor.pc has the wrong version"

cd "$scratch"
read -ra flags < <(pkg-config --cflags --libs dstor)
[ "$SANITIZER" = none ] || flags+=("-fsanitize=$SANITIZER")
compile -Wall -Wextra -Werror "$SOURCE_ROOT/examples/first.c" -o first "${flags[@]}"

read -ra flags < <(pkg-config --cflags --libs dstor-pack)
[ "$SANITIZER" = none ] || flags+=("-fsanitize=$SANITIZER")
compile -Wall -Wextra -Werror "$SOURCE_ROOT/examples/editor.c" -o editor "${flags[@]}"

export LD_LIBRARY_PATH=${library%/*}

if [ "$HAS_VULKAN" = true ]; then
	read -ra flags < <(pkg-config --cflags --libs dstor-vulkan)
	[ "$SANITIZER" = none ] || flags+=("-fsanitize=$SANITIZER")
	compile -Wall -Wextra -Werror "$SOURCE_ROOT/tests/project/vulkan.c" -o vulkan "${flags[@]}"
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
