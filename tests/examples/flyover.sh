#!/bin/bash
# A small flight evicts tiles, comes to rest on the resident frame, and gives the validation layers no
# cause to speak. Without the tiles that it samples, or with another patch's, the example's check fails.
# shellcheck source=tests/examples/common.sh
. "$SOURCE_ROOT/tests/examples/common.sh"

if [ "$SANITIZER" = thread ] && [ "$DSTOR_TEST_VULKAN" = sparse ]; then
	echo "ThreadSanitizer reports races in this lavapipe's LLVM, which is not instrumented"
	exit 77
fi
if [ ! -e /usr/share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json ]; then
	echo "the validation layers are not installed"
	[ "${DSTOR_TEST_NEED_VULKAN-}" != 1 ] || exit 1
	exit 77
fi
export VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation
export VK_LAYER_ENABLES=VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT
# Lavapipe leaks, and is unloaded before a suppression could name it. The layers report our own objects.
export ASAN_OPTIONS=${ASAN_OPTIONS-}:detect_leaks=0
# The runs compile one shader.
export MESA_SHADER_CACHE_DISABLE=false MESA_SHADER_CACHE_DIR=$scratch/shaders

small=(--patches 4 --texels 1024 --width 192)
# The pool holds each view, but not all of them. Sparse images need more of it for their tails.
backend="an atlas" pool=7
[ "$DSTOR_TEST_VULKAN" != sparse ] || backend="sparse images" pool=12

says() {
	grep -qE -e "$1" log || fail "no '$1' in:" "$(cat log)"
}

# Each host with one side.
side=gpu decoded='[1-9][0-9]+ tiles on the GPU, and [0-9] on the CPU'
[ "$1" = daemon ] || side=cpu decoded='0 tiles on the GPU'

VK_LOADER_DEBUG=layer "$example" "${small[@]}" --pool "$pool" --decode "$side" --sharp --frames 8 --every 4 flight >log 2>errors ||
	fail "$(cat log errors)"
grep -q "Insert instance layer.*$VK_INSTANCE_LAYERS" errors || fail "the layers were not loaded"
! grep -E 'Validation|VUID|SYNC-' log || fail "the validation layers have complained"
says "in 17 textures, through $backend"
says '^rest.png: [1-9][0-9]* tiles wanted, 0 missing; .* [1-9][0-9]* evicted, 0 failed'
says "^Decoded $decoded"

cd flight
same "written files" "$(ls)" "expected ones" "$(printf '%s\n' {frame-000{4,8},mips,resident,rest}.png world.dspk)"
[ "$backend" = "an atlas" ] || cmp rest.png resident.png
! cmp -s rest.png mips.png || fail "mips.png has no other colours"
! cmp -s rest.png frame-0004.png || fail "the camera does not move"
cd ..

# The rest does not depend on the host.
[ "$1" = embedded ] || exit 0

! "$example" "${small[@]}" --frames 1 --rest 1 hasty >log 2>&1 || fail "it passes without its tiles"
says "tiles are still missing"
says "the frame at rest is not the resident one"

! WRONG_PATCH=12 "$example" "${small[@]}" --frames 1 wrong >log 2>&1 || fail "it passes with a wrong patch"
says '^rest.png: .* 0 missing'
says "the frame at rest is not the resident one"

refuses "--texels takes a power of two" --texels 1000 flight
refuses "--pool takes a number" --pool 8M flight
refuses "--decode takes" --decode both flight
refuses "name one folder"
