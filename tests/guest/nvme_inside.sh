#!/bin/bash
# In the guest of nvme.sh: names its drives in /dev/drives, adds some, and tests passthrough on them.
# shellcheck source=tests/project/common.sh
. "$SOURCE_ROOT/tests/project/common.sh"

# Links /dev/drives/$1 to the namespace of the controller with that serial number.
name_drive() {
	local disk tries
	for ((tries = 0; tries < 600; tries++)); do
		for disk in /sys/block/nvme*; do
			if [ -b "/dev/${disk##*/}" ] && grep -qsx "$1 *" "$disk/device/serial"; then
				ln -s "/dev/${disk##*/}" "/dev/drives/$1"
				return
			fi
		done
		sleep 0.1
	done
	fail "the drive $1 has not appeared"
}

# Serves a file as the drive $1 from the kernel's own target, and connects with the further options $2.
add_tcp_drive() {
	local subsystem=$target/subsystems/nqn.2026-01.invalid.dstor:$1
	truncate -s 4M "$1.image"
	mkdir "$subsystem" "$subsystem/namespaces/7"
	echo 1 >"$subsystem/attr_allow_any_host"
	echo "$1" >"$subsystem/attr_serial"
	losetup --find --show "$1.image" >"$subsystem/namespaces/7/device_path"
	echo 1 >"$subsystem/namespaces/7/enable"
	ln -s "$subsystem" "$target/ports/1/subsystems"
	echo "transport=tcp,traddr=127.0.0.1,trsvcid=4420,nqn=${subsystem##*/}$2" >/dev/nvme-fabrics
	name_drive "$1"
}

mkdir /dev/drives
for name in small large vast failing reset metadata unpolled; do
	name_drive $name
done

# Its blocks have numbers of more than 32 bits, and the drive goes on after it.
addpart /dev/drives/vast 1 $(((1 << 32) + 2049)) 8193
ln -s "$(realpath /dev/drives/vast)p1" /dev/drives/partition

mount -t tracefs tracefs /sys/kernel/tracing
mount -t configfs configfs /sys/kernel/config
target=/sys/kernel/config/nvmet
mkdir $target/ports/1
for setting in trtype=tcp adrfam=ipv4 traddr=127.0.0.1 trsvcid=4420; do
	echo "${setting#*=}" >"$target/ports/1/addr_${setting%=*}"
done
add_tcp_drive tcp ,nr_poll_queues=1
ln -s /dev/loop0 /dev/drives/loop

"$BUILD_ROOT/tests/guest/test-nvme" --jobs=1 "$@"

echo "An archive that is written raw loads, for a daemon without privileges where the kernel allows that"
cd "$scratch"
chmod 777 .
cp "$BUILD_ROOT/daemon/dstord" .
"$BUILD_ROOT/pack/dspack" create --codec lz4 game.dspk "$SOURCE_ROOT/docs" >/dev/null
dd if=game.dspk of=/dev/drives/large bs=1M conv=fsync status=none
chmod a+r /dev/nvme*n* /dev/ng*
echo '{"exports": {"drive": {"path": "/dev/drives/large", "everyone": true, "io": "nvme"}}}' >config.json

start_daemon_with() {
	export DSTOR_SOCKET=$scratch/socket-$1 DSTOR_DAEMON_UID=54321
	setpriv --reuid=54321 --regid=54321 --clear-groups --inh-caps="$1" --ambient-caps="$1" \
		./dstord --socket "$DSTOR_SOCKET" --config config.json &
	until [ -S "$DSTOR_SOCKET" ]; do
		kill -0 $! || fail "dstord did not start"
		sleep 0.1
	done
}

start_daemon_with -all
if [[ $(uname -r) == 6.1.* ]]; then
	! "$BUILD_ROOT/pack/dspack" verify export:drive 2>error || fail "Linux 6.1 allows passthrough"
	grep CAP_SYS_ADMIN error || fail "the error does not name the cause: $(<error)"
	start_daemon_with +sys_admin
fi
"$BUILD_ROOT/bench/dsbench" load --socket "$DSTOR_SOCKET" export:drive
"$BUILD_ROOT/pack/dspack" extract export:drive -o out
diff -r "$SOURCE_ROOT/docs" out
