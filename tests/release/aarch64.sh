#!/bin/bash
# The whole product cross-builds for AArch64, and runs under qemu-user, which has no io_uring.
# shellcheck source=tests/release/common.sh
. "$WORK/dstor/tests/release/common.sh"

new_root root
inside root 'dpkg --add-architecture arm64'
install_in root 'gcc-aarch64-linux-gnu qemu-user'
inside root "
	apt-get build-dep -qy --no-install-recommends --host-architecture arm64 ./dstor/packaging
	meson setup --cross-file dstor/packaging/aarch64-linux-gnu.ini --prefix=/usr --libdir=lib/aarch64-linux-gnu \
		-Dwerror=true -Dtests=false -Dvulkan=enabled -Dimage_libraries=enabled build dstor
	meson install -C build
	rm -r dstor build"

# shellcheck disable=SC2016 # for the shell inside
inside root '
	emulate() {
		printf "#!/bin/sh\nexec qemu-aarch64 %s \"\$@\"\n" "$1" >"$2"
		chmod +x "$2"
	}

	cd kit
	for program in dsctl dspack dstord; do emulate /usr/bin/$program /usr/local/bin/$program; done
	for program in level:dstor editor:dstor-pack vulkan:dstor-vulkan; do
		name=${program%:*}
		aarch64-linux-gnu-gcc $name.c -o $name.arm64 $(aarch64-linux-gnu-pkg-config --cflags --libs ${program#*:})
		emulate ./$name.arm64 $name
	done
	./vulkan
	./use.sh images'
