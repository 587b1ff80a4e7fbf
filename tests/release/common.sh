# shellcheck shell=bash
# Sourced by each part of scripts/release-check, which sets $FOLDER, $MIRROR, $TESTS and $WORK.
# The part starts in $WORK, which holds only dstor, a clone of HEAD.
set -euxo pipefail
export LC_ALL=C.UTF-8
cd "$WORK"

fail() {
	printf '%s\n' "$@" >&2
	exit 1
}

# Copies what use.sh needs to the folder $1, so that the source can be removed before it runs.
make_kit() {
	mkdir "$1"
	cp dstor/{tests/release/use.sh,tests/project/vulkan.c,examples/{editor,level}.c,scripts/sample-texture} "$1"
}

# Points programs, the loader and pkg-config to the prefix $WORK/prefix, whose libdir is lib.
use_prefix() {
	export PATH=$WORK/prefix/bin:$PATH LD_LIBRARY_PATH=$WORK/prefix/lib PKG_CONFIG_PATH=$WORK/prefix/lib/pkgconfig
}

# Makes the folder $1 a bare Debian 12, with the source in /root/dstor and the kit in /root/kit.
new_root() {
	[ "$(id -u)" = 0 ] || fail "this part needs root"
	dstor/scripts/deps release
	if [ ! -d "$FOLDER/bare" ]; then
		rm -rf "$FOLDER/bare.new"
		dstor/scripts/bare-root make "$FOLDER/bare.new" "$MIRROR"
		mv "$FOLDER/bare.new" "$FOLDER/bare"
	fi
	cp -a "$FOLDER/bare" "$1"
	mkdir "$1/root/dstor"
	git -C dstor archive HEAD | tar -C "$1/root/dstor" -x
	make_kit "$1/root/kit"
}

# inside ROOT COMMANDS: runs them as root, until one fails.
inside() {
	dstor/scripts/bare-root run "$1" root "set -ex; export DEBIAN_FRONTEND=noninteractive; $2"
}

# install_in ROOT PACKAGES
install_in() {
	inside "$1" "apt-get update -q; apt-get install -qy --no-install-recommends $2"
}
