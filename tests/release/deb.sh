#!/bin/bash
# The packages build from their Build-Depends alone, pass lintian, and work with no more than they depend on.
# shellcheck source=tests/release/common.sh
. "$WORK/dstor/tests/release/common.sh"

new_root builder
inside builder 'dstor/packaging/build-deb -C /var/tmp/debs'
mv builder/var/tmp/debs debs
lintian --fail-on error,warning --display-info --show-overrides debs/*.changes

new_root user
rm -r user/root/dstor
cp debs/*.deb user/var/tmp

# The programs' packages must bring what those link.
install_in user '/var/tmp/dstord_*.deb /var/tmp/dstor-tools_*.deb'
# shellcheck disable=SC2016 # for the shell inside
inside user '
	for program in dsbench dsctl dspack dstord; do $program --version; done
	dsbench gpu --help
	id dstor
	test -L /etc/systemd/system/sockets.target.wants/dstord.socket
	test ! -L /etc/systemd/user/sockets.target.wants/dstord.socket
	systemd-analyze --man=no verify dstord.service'

install_in user '/var/tmp/lib*.deb /var/tmp/dstor-doc_*.deb gcc libc6-dev pkgconf'
# shellcheck disable=SC2016
inside user '
	mv kit /var/tmp
	cd /var/tmp/kit
	cc -static level.c -o level $(pkg-config --static --cflags --libs dstor)
	cc level.c -o level $(pkg-config --cflags --libs dstor)
	cc editor.c -o editor $(pkg-config --cflags --libs dstor-pack)
	cc vulkan.c -o vulkan $(pkg-config --cflags --libs dstor-vulkan)
	./vulkan
	chown dstor .
	runuser -u dstor ./use.sh images

	apt-get purge -qy "?source-package(^dstor$)"
	test -z "$(find /etc /usr -name "*dstor*")"'
