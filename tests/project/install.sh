#!/bin/bash
# An install is whole, and the README's program builds against it and loads a file through its dstord.
# shellcheck source=tests/project/common.sh
. "$SOURCE_ROOT/tests/project/common.sh"

# The one installed file whose path ends in $1.
installed() {
	find "$scratch/root" -path "*/$1" | grep . || fail "$1 is not installed"
}

install_project

for file in bin/{dsbench,dsctl,dspack,dstord} lib/systemd/{system,user}/dstord.{service,socket}; do
	installed "$file"
done
for header in "$SOURCE_ROOT"/include/dstor/*.h; do
	installed "include/dstor/${header##*/}"
done
for page in "$SOURCE_ROOT"/man/*.[1-8]; do
	installed "man${page##*.}/${page##*/}"
done

library=$(installed libdstor.so)
soname=$(readelf -d "$library" | sed -n 's/.*(SONAME).*\[\(.*\)\]/\1/p')
[[ $soname =~ ^libdstor\.so\.[0-9]+$ ]] || fail "the library's name, '$soname', has no version"
installed "$soname"

PKG_CONFIG_PATH=$(dirname "$(installed dstor.pc)")
export PKG_CONFIG_PATH PKG_CONFIG_SYSROOT_DIR=$scratch/root
[ "$(pkg-config --modversion dstor)" = "$VERSION" ] || fail "dstor.pc has the wrong version"

cd "$scratch"
awk '/^```/ && inside { exit } inside; /^```c$/ { inside = 1 }' "$SOURCE_ROOT/README.md" >first.c
read -ra flags < <(pkg-config --cflags --libs dstor)
[ "$SANITIZER" = none ] || flags+=("-fsanitize=$SANITIZER")
compile -Wall -Wextra -Werror first.c -o first "${flags[@]}"

export LD_LIBRARY_PATH=${library%/*} DSTOR_SOCKET=socket
dstord=$(installed bin/dstord)
"$dstord" --socket socket &
until "$(installed bin/dsctl)" stats >/dev/null 2>&1; do
	kill -0 $! || fail "dstord did not start"
	sleep 0.02
done

seq 300000 >"a file"
./first "a file" | cmp - "a file"
"$(installed bin/dsctl)" stats | grep "\"bytes_written\": $(wc -c <"a file")," ||
	fail "the bytes did not come through the daemon"
! ./first absent || fail "the program succeeds on a file that does not exist"
