#!/bin/bash
# The library $1, the public headers and the manual agree on the functions.
# shellcheck source=tests/project/common.sh
. "$SOURCE_ROOT/tests/project/common.sh"

function_names() {
	grep -Eo '\bdstor_[a-z0-9_]+ *\(' | tr -d ' ('
}

exported=$(nm --dynamic --defined-only --format=posix "$1" | awk '$2 != "A" { print $1 }')
declared=$(cat "$SOURCE_ROOT"/include/dstor/*.h | compile -E -P -I"$SOURCE_ROOT/include" - | function_names)
described=$(sed 's/\\f[BIPR]//g; s/\\[%&]//g; s/"//g' "$SOURCE_ROOT"/man/*.3 | function_names)

same "exported symbols" "$(cut -d@ -f1 <<<"$exported")" "declared functions" "$declared"
same "functions in the manual" "$described" "declared functions" "$declared"
! grep -v @@DSTOR_ <<<"$exported" || fail "those have no symbol version"
