/* Plain reads: every offset, size and way of meeting a neighbour. */
#include "tests/client/fixture.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void check_read(struct dstor_request request)
{
	uint8_t *dest = the.dest + request.dest_offset;
	uint32_t size = request.dest_size;

	cr_assert(run_request(request) == 0 && memcmp(dest, the.bytes + request.source_offset, size) == 0 &&
			  is_untouched(the.dest, request.dest_offset) && is_untouched(dest + size, 8192),
		  "%u bytes at %ju to %ju", size, (uintmax_t)request.source_offset,
		  (uintmax_t)request.dest_offset);
	memset(dest, UNTOUCHED, size);
}

static void check_boundaries(struct dstor_request model)
{
	static const uint32_t sizes[] = {1, 512, 4096, 512 * 1024, 1024 * 1024};
	static const uint32_t places[][2] = {{0, 0}, {16, 16}, {4095, 0}, {4096, 1}, {4097, 4097}};

	for (size_t i = 0; i < DSTOR_COUNT_OF(sizes); i++) {
		for (uint32_t size = sizes[i] - 1; size <= sizes[i] + 1; size++) {
			model.source_size = model.dest_size = size;
			for (size_t j = 0; j < DSTOR_COUNT_OF(places); j++) {
				model.source_offset = places[j][0];
				model.dest_offset = places[j][1];
				check_read(model);
			}
			model.source_offset = FILE_SIZE - size;
			check_read(model);
		}
	}
}

Test(reads, direct_at_each_side_of_every_boundary, .init = fixture_start)
{
	check_boundaries(plain_read(0, 0, 0));
	fixture_end();
}

Test(reads, cached_at_each_side_of_every_boundary, .init = fixture_start)
{
	the.file = new_file(the.bytes, FILE_SIZE, DSTOR_FILE_CACHED);
	check_boundaries(plain_read(0, 0, 0));
	fixture_end();
}

Test(reads, from_memory_at_each_side_of_every_boundary, .init = fixture_start)
{
	struct dstor_request model = {.source_buffer = new_buffer(FILE_SIZE), .dest_buffer = the.buffer};

	memcpy(dstor_buffer_data(model.source_buffer), the.bytes, FILE_SIZE);
	check_boundaries(model);
	fixture_end();
}

Test(reads, through_the_smallest_staging)
{
	fixture_start_with(&(struct dstor_options){.staging_bytes = 64 << 10});
	check_boundaries(plain_read(0, 0, 0));
	fixture_end();
}

Test(reads, neighbours_in_any_order_get_their_own_bytes, .init = fixture_start)
{
	enum {
		COUNT = 300,
		SLOT = 12288
	};
	static const uint32_t units[] = {4096, 512, 16, 1};
	uint64_t random = test_seed();

	for (int round = 0; round < 24; round++) {
		struct dstor_request requests[COUNT];
		uint32_t unit = units[round % DSTOR_COUNT_OF(units)];
		uint64_t offset = 0;

		/* Most touch; some overlap or leave a gap. Odd rounds scatter their destinations. */
		for (size_t i = 0; i < COUNT; i++) {
			uint32_t size = unit * (uint32_t)test_random_below(&random, 8192 / unit + 1);

			requests[i] = plain_read(offset, size, (round & 4 ? COUNT - 1 - i : i) * SLOT);
			offset += test_random_below(&random, 8) ? size : unit * test_random_below(&random, 3);
		}
		for (size_t i = 1; round >= 8 && i < COUNT; i++) {
			size_t other = round >= 16 ? test_random_below(&random, i + 1) : COUNT - 1 - i / 2;
			struct dstor_request moved = requests[i];

			requests[i] = requests[other];
			requests[other] = moved;
		}

		memset(the.dest, UNTOUCHED, BUFFER_SIZE);
		assert_ok(dstor_enqueue_reads(the.queue, requests, COUNT, NULL, 0));
		assert_ok(test_drain(the.ds, the.queue));
		for (size_t i = 0; i < COUNT; i++) {
			const uint8_t *dest = the.dest + requests[i].dest_offset;
			uint32_t size = requests[i].dest_size;

			if (memcmp(dest, the.bytes + requests[i].source_offset, size) != 0 ||
			    !is_untouched(dest + size, SLOT - size))
				cr_assert_fail("round %d, request %zu", round, i);
		}
	}
	fixture_end();
}

Test(reads, past_the_end_fail_alone, .init = fixture_start)
{
	const uint64_t last_block = dstor_align_down(FILE_SIZE, 4096);
	const struct dstor_request bad[] = {
		plain_read(FILE_SIZE - 100, 101, 8192), plain_read(last_block, 4096, 8192),
		plain_read(FILE_SIZE, 1, 8192),		plain_read((uint64_t)1 << 62, 4096, 8192),
		plain_read(1 << 20, 3 << 20, 8192),	plain_read(1, FILE_SIZE, 8192),
	};

	for (size_t i = 0; i < DSTOR_COUNT_OF(bad); i++) {
		memset(the.dest, UNTOUCHED, BUFFER_SIZE);
		enqueue(the.queue, plain_read(last_block - 4096, 4096, 0));
		enqueue(the.queue, bad[i]);
		enqueue(the.queue, plain_read(FILE_SIZE - 200, 200, 4096));
		cr_assert_eq(test_drain(the.ds, the.queue), -ENODATA, "case %zu", i);

		struct dstor_error error = take_error(the.queue);

		cr_assert_eq(error.failures, 1, "case %zu", i);
		cr_assert(strstr(error.message, "数据.bin") && strstr(error.message, "past the end"), "%s",
			  error.message);
		cr_assert_arr_eq(the.dest, the.bytes + last_block - 4096, 4096);
		cr_assert_arr_eq(the.dest + 4096, the.bytes + FILE_SIZE - 200, 200);
		cr_assert(is_untouched(the.dest + 8192 + bad[i].dest_size, 8192), "case %zu", i);
	}
	fixture_end();
}

Test(reads, the_length_is_judged_when_the_request_runs, .init = fixture_start)
{
	cr_assert_eq(truncate(the.path, FILE_SIZE + 5000), 0);
	assert_ok(run_request(plain_read(FILE_SIZE, 5000, 0)));
	cr_assert_arr_eq(the.dest, test_alloc(5000), 5000);
	cr_assert_eq(dstor_file_size(the.file), FILE_SIZE);

	cr_assert_eq(truncate(the.path, 1000), 0);
	cr_assert_eq(run_request(plain_read(0, 1001, 0)), -ENODATA);
	fixture_end();
}

Test(reads, an_empty_file_fills_an_empty_buffer, .init = fixture_start)
{
	struct dstor_request request = {.file = new_file("", 0, 0), .dest_buffer = new_buffer(0)};

	cr_assert_eq(dstor_file_size(request.file), 0);
	request.flags = DSTOR_REQUEST_OUTPUT_CRC32;
	assert_ok(run_request(request));
	request.crc32 = 1;
	cr_assert_eq(run_request(request), -EBADMSG);
	fixture_end();
}

Test(reads, past_4_gib_in_the_file, .init = fixture_start)
{
	const uint64_t far = 5 * DSTOR_GIB + 48;
	int fd = open(the.path, O_WRONLY | O_CLOEXEC);

	cr_assert_eq(pwrite(fd, the.bytes, 1 << 20, (off_t)far), 1 << 20);
	close(fd);
	assert_ok(dstor_file_open(the.ds, the.path, 0, &the.file));
	cr_assert_eq(dstor_file_size(the.file), far + (1 << 20));
	assert_ok(run_request(plain_read(far, 1 << 20, 0)));
	cr_assert_arr_eq(the.dest, the.bytes, 1 << 20);
	fixture_end();
}

Test(reads, a_crc_covers_all_the_pieces, .init = fixture_start)
{
	for (uint32_t flags = 1; flags <= 3; flags++) {
		struct dstor_request request = plain_read(flags - 1, FILE_SIZE - 2, 0);

		request.flags = flags;
		request.crc32 = libdeflate_crc32(0, the.bytes + request.source_offset, request.source_size);
		assert_ok(run_request(request));
		request.crc32 ^= 1;
		cr_assert_eq(run_request(request), -EBADMSG);
		cr_assert(
			strstr(take_error(the.queue).message, test_format("CRC is %08x", request.crc32 ^ 1)));
	}
	fixture_end();
}

Test(reads, only_files_and_devices_open, .init = fixture_start)
{
	struct dstor_file *file = NULL;

	cr_assert_eq(mkfifo(test_path("fifo"), 0600), 0);
	assert_fails(dstor_file_open(the.ds, test_path("fifo"), 0, &file), EINVAL, "neither a regular file");
	assert_fails(dstor_file_open(the.ds, test_path("."), 0, &file), EISDIR, "is a folder");
	assert_fails(dstor_file_open(the.ds, test_path("missing"), 0, &file), ENOENT, "missing");
	assert_fails(dstor_file_open(the.ds, the.path, 3, &file), EINVAL, "flags");
	assert_fails(dstor_file_open(the.ds, "/proc/version", DSTOR_FILE_DIRECT, &file), EINVAL,
		     "no direct reads");
	cr_assert_null(file);

	assert_ok(dstor_file_open(the.ds, "/proc/version", 0, &the.file));
	assert_ok(run_request(plain_read(0, 5, 0)));
	cr_assert_arr_eq(the.dest, "Linux", 5);
	fixture_end();
}
