#!/bin/bash
# Packs and loads with the programs on $PATH, and with the examples level and editor, built beside this script.
# $1 says whether dspack should know image files: images or no-images.
set -euxo pipefail
cd -- "$(dirname -- "$0")"

mkdir assets
seq 60000 >assets/numbers
./sample-texture 512 <assets/numbers >assets/wall.dds
dspack create --codec bcpack wall.dspk assets/wall.dds
dspack create game.dspk assets
dspack list --json wall.dspk | grep -c '"bcpack"'

dspack extract --host embedded game.dspk -o embedded
diff -r assets embedded

export DSTOR_SOCKET=socket
dstord --socket socket &
trap 'kill $!' EXIT
until dsctl stats >/dev/null 2>&1; do
	kill -0 $!
	sleep 0.1
done

./level game.dspk numbers | cmp - assets/numbers
dsctl stats | grep "\"bytes_written\": $(wc -c <assets/numbers),"
dspack extract --host daemon wall.dspk -o served
cmp assets/wall.dds served/wall.dds

[ "$(./editor | grep -c PSNR)" = 3 ]

if [ "$1" = images ]; then
	dspack export assets/wall.dds -o wall.png
	dspack encode wall.png -o again.dds --format bc1
	dspack compare wall.png again.dds
elif dspack export assets/wall.dds -o wall.png 2>refusal; then
	exit 1
else
	grep image_libraries refusal
fi

trap - EXIT
kill $!
wait $!
