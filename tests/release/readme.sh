#!/bin/bash
# The README's two commands work on a bare Debian 12, as root and as a user with sudo.
# shellcheck source=tests/release/common.sh
. "$WORK/dstor/tests/release/common.sh"

new_root as-root

new_root as-user
install_in as-user sudo
inside as-user '
	useradd --create-home --shell /bin/bash user
	echo "user ALL=(ALL) NOPASSWD: ALL" >/etc/sudoers.d/user
	mv dstor /home/user
	chown -R user: /home/user'

for who in root user; do
	dstor/scripts/bare-root run "as-$who" "$who" "cd dstor && scripts/quickstart && scripts/test $TESTS"
done
