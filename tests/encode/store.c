#include "encode/store.h"

#include "base/cleanup.h"
#include "base/io.h"
#include "base/util.h"
#include "tests/support/support.h"

#include <fcntl.h>

/* Every stream here has one hash, and lies past 4 GiB. */
Test(store, shares_by_bytes_and_never_by_hash)
{
	static const uint32_t sizes[] = {1, 100, (128 << 10) - 1, 128 << 10, 300000};
	const uint64_t start = 5 * DSTOR_GIB;
	DSTOR_CLEANUP(dstor_closep) int fd = open(test_write_file("store", "", 0), O_RDWR | O_CLOEXEC);
	DSTOR_CLEANUP(dstor_store_deinit) struct dstor_store store;

	assert_ok(dstor_store_init(&store, fd, start, 4 * DSTOR_COUNT_OF(sizes)));
	for (size_t i = 0; i < DSTOR_COUNT_OF(sizes); i++) {
		uint32_t size = sizes[i];
		uint8_t *bytes = test_alloc(size), *stored = test_alloc(size);
		uint64_t offsets[4];

		test_fill(bytes, size, i);
		for (size_t j = 0; j < 4; j++) {
			bytes[size - 1] = j % 2;
			assert_ok(dstor_store_put(&store, bytes, size, 42, 16, &offsets[j]));
		}
		cr_assert(offsets[0] >= start && offsets[1] >= offsets[0] + size, "size %u", size);
		cr_assert(offsets[2] == offsets[0] && offsets[3] == offsets[1], "size %u", size);
		assert_ok(dstor_store_flush(&store));
		assert_ok(dstor_pread_all(fd, stored, size, offsets[3]));
		cr_assert_arr_eq(stored, bytes, size);
	}
	cr_assert_eq(store.shared, 2 * DSTOR_COUNT_OF(sizes));
}

Test(store, does_not_share_a_place_that_lacks_the_alignment)
{
	DSTOR_CLEANUP(dstor_store_deinit) struct dstor_store store;
	uint64_t offset;

	assert_ok(dstor_store_init(&store, -1, 16, 2));
	assert_ok(dstor_store_put(&store, "same", 4, 1, 16, &offset));
	assert_ok(dstor_store_put(&store, "same", 4, 1, 4096, &offset));
	cr_assert_eq(offset, 4096);
}
