# shellcheck shell=bash
# Sourced by each check. Meson sets $SOURCE_ROOT, $BUILD_ROOT, $VERSION, $COMPILER, $SANITIZER,
# $DEFAULT_LIBRARY and $HAS_VULKAN.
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

# Lists in $headers the public headers that this build has.
find_headers() {
	local header

	headers=()
	for header in "$SOURCE_ROOT"/include/dstor/*.h; do
		[[ ${header##*/} = vulkan* && $HAS_VULKAN = false ]] || headers+=("$header")
	done
}

# Compares two lists, one item a line: same NAME LIST NAME LIST.
same() {
	[ -n "$2" ] || fail "found no $1"
	diff -U0 --label "$1" --label "$3" <(sort -u <<<"$2") <(sort -u <<<"$4") >&2 || fail "$1 and $3 differ"
}

# The one installed file whose path ends in $1.
installed() {
	find "$scratch/root" -path "*/$1" | grep . || fail "$1 is not installed"
}

# Installs below $scratch/root, and points pkg-config there.
install_project() {
	meson install -C "$BUILD_ROOT" --no-rebuild --quiet --destdir "$scratch/root"
	PKG_CONFIG_PATH=$(dirname "$(installed dstor.pc)")
	export PKG_CONFIG_PATH
	sed -i "s|^prefix=|&$scratch/root|" "$PKG_CONFIG_PATH"/dstor*.pc
}

# Starts the dstord of the folder $1. Programs that run in the current folder then use it, or fail.
start_daemon() {
	export DSTOR_SOCKET=socket
	"$1/dstord" --socket socket &
	until "$1/dsctl" stats >/dev/null 2>&1; do
		kill -0 $! || fail "dstord did not start"
		sleep 0.02
	done
}
