# shellcheck shell=bash
# Sourced by each check. Meson sets $SOURCE_ROOT, $BUILD_ROOT, $VERSION, $COMPILER and $SANITIZER.
set -euo pipefail
export LC_ALL=C

# Not /tmp, which is often a tmpfs and then has no direct reads.
scratch=$(mktemp -d "${TMPDIR:-/var/tmp}/dstor-test-XXXXXX")

clean_up() {
	jobs -p | xargs -r kill
	wait
	rm -rf -- "$scratch"
}
trap clean_up EXIT

fail() {
	printf '%s\n' "$@" >&2
	exit 1
}

# Skips the check without the program $1.
need() {
	command -v "$1" >/dev/null || {
		echo "$1 is not installed"
		exit 77
	}
}

compile() {
	# shellcheck disable=SC2086 # may be "ccache cc"
	$COMPILER "$@"
}

# Compares two lists, one item a line: same NAME LIST NAME LIST.
same() {
	[ -n "$2" ] || fail "found no $1"
	diff -U0 --label "$1" --label "$3" <(sort -u <<<"$2") <(sort -u <<<"$4") >&2 || fail "$1 and $3 differ"
}

# Installs below $scratch/root.
install_project() {
	meson install -C "$BUILD_ROOT" --no-rebuild --quiet --destdir "$scratch/root"
}
