# shellcheck shell=sh
# For tests under QEMU: skips without the tools, and gives cross() and an empty folder in $work.

for tool in aarch64-linux-gnu-gcc qemu-aarch64; do
	if ! command -v "$tool" >/dev/null; then
		echo "skipped: $tool is not installed" >&2
		exit 77
	fi
done

cross() {
	aarch64-linux-gnu-gcc -std=gnu11 -D_GNU_SOURCE -O2 -Wall -Wextra -Wconversion -Wno-sign-conversion \
		-Werror -I. -Iinclude "$@"
}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
