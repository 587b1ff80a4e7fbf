#!/bin/bash
# The program $1 keeps the common conventions, and its help and its man page list the same options.
# shellcheck source=tests/project/common.sh
. "$SOURCE_ROOT/tests/project/common.sh"

program=$1
name=${program##*/}

option_names() {
	grep -Eo -- '--[a-z][a-z0-9-]*'
}

[ "$("$program" --version)" = "$name $VERSION" ] || fail "$name --version is wrong"

status=0
"$program" --no-such-option >"$scratch/out" 2>"$scratch/err" || status=$?
[ $status = 2 ] || fail "$name exits with $status on a wrong option"
[ ! -s "$scratch/out" ] || fail "$name writes to stdout on a wrong option"
grep -q -e --help "$scratch/err" || fail "$name does not point to --help"

# A command may have a help of its own.
"$program" --help >"$scratch/help"
sed -En "s/^(Usage:)? +($name )?([a-z]+)( .*)?$/\3/p" "$scratch/help" | sort -u >"$scratch/commands"
while read -r command; do
	"$program" "$command" --help >>"$scratch/help" 2>/dev/null || [ $? = 2 ]
done <"$scratch/commands"

same "options in the help" "$(option_names <"$scratch/help")" "options that head a paragraph of the man page" \
	"$(sed -n '/^\.T[PQ]/ { n; s/\\-/-/g; p }' "$SOURCE_ROOT/man/$name".[18] | option_names)"
