#!/bin/bash
# A game ships whatever libdstor links. $1 is the library.
# shellcheck source=tests/project/common.sh
. "$SOURCE_ROOT/tests/project/common.sh"

needed=$(readelf -d "$1" | sed -n 's/.*(NEEDED).*\[\(.*\)\.so.*/\1/p' |
	grep -Ev '^(libc|libm|libpthread|ld-linux.*|lib[at]san|libubsan)$')
same "libraries that libdstor needs" "$needed" "those allowed" "$(printf 'lib%s\n' deflate lz4 numa uring zstd)"
