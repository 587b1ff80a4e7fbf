#!/bin/bash
# The static libraries, which are the arguments, keep to our prefix, and can be linked together.
# shellcheck source=tests/project/common.sh
. "$SOURCE_ROOT/tests/project/common.sh"

# Each line is a symbol, its object and its size. The compiler's own symbols start with _ or have a dot.
symbols=$(nm --extern-only --defined-only --print-file-name --format=posix "$@" |
	sed -En 's/^.*\[(.*)\]: ([^_ .][^ .]*) . [0-9a-f]+ (.*)/\2 \1 \3/p' | sort -u)

grep -q '^dstor_connect ' <<<"$symbols" || fail "found no symbols"
! grep -v ^dstor_ <<<"$symbols" || fail "those lack the prefix dstor_"
# The libraries share objects, of which a linker takes the first.
! cut -d' ' -f1 <<<"$symbols" | uniq -d | grep . || fail "those are defined in two different objects"
