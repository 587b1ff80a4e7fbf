#!/bin/bash
# abi.py passes each kind of addition to a small library, and fails each kind of break.
# shellcheck source=tests/project/common.sh
. "$SOURCE_ROOT/tests/project/common.sh"

need abidiff
cd "$scratch"
mkdir first

cat >first/api.h <<'END'
#include <stdint.h>
enum colour { RED, GREEN };
enum unreached { LEFT = 1, RIGHT = 2 };
enum { LIMIT = 64, OTHER_LIMIT = 8 };
struct hidden;
struct inner { uint32_t x; uint32_t y; };
struct sized { uint32_t struct_size; uint32_t count; uint64_t bytes; struct inner at; uint32_t last; /* end */ };
struct fixed { uint8_t tag; /* padding */ uint32_t id; uint32_t reserved[2]; union { int whole; float part; }; };
struct gapped { uint8_t reserved; /* gap */ uint32_t after; };
struct alone { uint32_t first; uint32_t second; };
typedef int done_fn(void *context, uint32_t done);
int paint(struct hidden *canvas, enum colour colour);
uint32_t measure(const struct sized *sized, const struct fixed *fixed);
END
cat >first/api.c <<'END'
#include "api.h"
struct hidden { int secret; };
int paint(struct hidden *canvas, enum colour colour) { return canvas && colour; }
uint32_t measure(const struct sized *sized, const struct fixed *fixed) { return sized && !fixed; }
END
echo 'V_1.0 { global: paint; measure; local: *; };' >first/api.map
echo '-Wl,-soname,libdstor.so.1' >first/flags

# abi ACTION EDIT: builds the library with that sed script applied to its files.
abi() {
	rm -rf next
	cp -r first next
	sed -i -e "$2" next/*
	[ "$1" = update ] || ! diff -qr first next >/dev/null || fail "this changes nothing: $2"
	gcc -g -shared -fPIC -Wl,--version-script=next/api.map @next/flags next/api.c -o libdstor.so || exit
	"$SOURCE_ROOT/tests/abi/abi.py" "$1" . next libdstor.so >report 2>&1
}

passes() {
	abi check "$2" || fail "$(cat report)" "refused: $1"
}

fails() {
	! abi check "$2" || fail "not caught: $1"
	grep -q 'breaks what' report || fail "$(cat report)" "no verdict: $1"
}

abi update '' || fail "$(cat report)"

passes "a function" 's/^struct hidden {.*/& int more(void) { return 0; }/; s/^V_1.0.*/& V_1.1 { more; } V_1.0;/'
passes "enumerators" 's/GREEN/&, BLUE/; s/LEFT = 1/UP = 4, &/; s/OTHER_LIMIT = 8/&, THIRD_LIMIT/'
passes "types" 's/^struct hidden;/& struct fresh { int a; }; enum fresher { A }; typedef void fresh_fn(void);/'
passes "a field at the end" 's|/\* end \*/|uint64_t more;|'
passes "a field in reserved space" 's/uint32_t reserved\[2\]/uint16_t more, reserved0; uint32_t reserved[1]/'
passes "all the reserved space" 's/uint32_t reserved\[2\]/uint32_t more[2]/'
passes "private changes" 's/int secret/long a, b/; s/colour colour) {/colour const hue) { int colour = hue;/'

fails "a function in a released version" 's/^struct hidden {.*/& int more(void) { return 0; }/; s/paint; /&more; /'
fails "a removed symbol" 's/paint; //'
fails "a symbol's version" 's/V_1.0/V_1.1/'
fails "the soname" 's/so\.1/so.2/'
fails "a parameter more" 's/enum colour colour/&, int depth/'
fails "a parameter's type" 's/const struct fixed \*/const struct alone */'
fails "the result's type" 's/^uint32_t measure/uint64_t measure/'
fails "a callback's parameter" 's/uint32_t done/uint64_t done/'
fails "an enumerator's value" 's/RED, GREEN/RED, YELLOW, GREEN/'
fails "a value that no signature reaches" 's/RIGHT = 2/RIGHT = 3/'
fails "a removed enumerator" 's/, RIGHT = 2//'
fails "a nameless enum's value" 's/LIMIT = 64/LIMIT = 65/'
fails "a removed struct" '/^struct alone/d'
fails "offsets that no signature reaches" 's/first; uint32_t second/second; uint32_t first/'
fails "a field's name" 's/uint32_t count/uint32_t total/'
fails "a field's type, of the same size" 's/uint32_t count/int32_t count/'
fails "a type in a nameless union" 's/float part/unsigned part/'
fails "a field in the middle" 's/uint64_t bytes;/uint64_t more; &/'
fails "a break beside an addition" 's/uint64_t bytes/double bytes/; s|/\* end \*/|uint64_t more;|'
fails "a field in padding" 's|/\* padding \*/|uint8_t more;|'
fails "a field in the padding after reserved space" 's|/\* gap \*/|uint8_t more;|'
fails "a field in the padding at the end" 's|/\* end \*/|uint32_t more;|'
fails "a field at the end of a struct without its size" 's/uint32_t second;/& uint32_t third;/'
fails "more than the reserved space" 's/uint32_t reserved\[2\]/uint32_t more[3]/'
fails "a removed last field" 's/uint32_t last;//'
