/* Calls that are refused at once. */
#include "tests/client/fixture.h"

#define assert_refused(change, code, words)                                         \
	do {                                                                        \
		struct dstor_request request = plain_read(0, 4096, 0);              \
		change;                                                             \
		assert_fails(dstor_enqueue_read(the.queue, &request), code, words); \
	} while (0)

static void check_nothing_ran(void)
{
	assert_ok(test_drain(the.ds, the.queue));
	cr_assert(is_untouched(the.dest, BUFFER_SIZE));
	fixture_end();
}

Test(refusals, a_malformed_request, .init = fixture_start)
{
	assert_refused(request.file = NULL, EINVAL, "either a file or a source_buffer");
	assert_refused(request.source_buffer = the.buffer, EINVAL, "either a file or a source_buffer");
	assert_refused(request.dest_buffer = NULL, EINVAL, "dest_buffer is NULL");
	assert_refused(request.dest_offset = BUFFER_SIZE - 4095, EINVAL, "outside a buffer");
	assert_refused(request.dest_offset = UINT64_MAX - 100, EINVAL, "outside a buffer");
	assert_refused(request.source_offset = UINT64_MAX - 100, EINVAL, "source_offset");
	assert_refused(request.source_size = 4095, EINVAL, "4095");
	assert_refused(request.flags = 8, EINVAL, "flags");
	assert_refused(request.reserved0 = 1, EINVAL, "reserved");
	assert_refused(request.reserved[0] = 1, EINVAL, "reserved");
	assert_refused(request.stages.reserved[1] = 1, EINVAL, "reserved");
	assert_refused(request.stages.compression = 99, EINVAL, "99");
	assert_refused(request.output_offset = 1, EINVAL, "");
	assert_refused(request.output_size = 4097, EINVAL, "4097");
	assert_refused(request.intermediate_size = 1, EINVAL, "intermediate_size");
	assert_refused(request.stages.compression = DSTOR_COMPRESSION_CUSTOM, ENOTSUP, "128");
	assert_fails(dstor_enqueue_read(the.queue, NULL), EINVAL, "NULL");
	check_nothing_ran();
}

#define WITH_ROWS(pitch) request.dest_row_bytes = 64, request.dest_row_pitch = (pitch)
#define WITH_BOX request.dest_boxes = &box, request.dest_box_count = 1

Test(refusals, a_bad_placement, .init = fixture_start)
{
	const struct dstor_box box = {.row_bytes = 4096, .rows = 1, .slices = 1, .dest_offset = 1};

	assert_refused(request.dest_row_pitch = 64, EINVAL, "needs dest_row_bytes");
	assert_refused(request.dest_row_bytes = 64, EINVAL, "dest_row_pitch");
	assert_refused(request.dest_slice_rows = 2, EINVAL, "dest_row_bytes");
	assert_refused(request.dest_slice_pitch = 64, EINVAL, "dest_");
	assert_refused((WITH_ROWS(63)), EINVAL, "dest_row_pitch is 63");
	assert_refused((WITH_ROWS(UINT32_MAX)), EINVAL, "outside a buffer");
	assert_refused((WITH_ROWS(65), request.dest_offset = BUFFER_SIZE - 4158), EINVAL, "4159 bytes");
	assert_refused((WITH_ROWS(64), request.dest_slice_pitch = 64), EINVAL, "needs dest_slice_rows");
	assert_refused((WITH_ROWS(70), request.dest_slice_rows = 2, request.dest_slice_pitch = 133), EINVAL,
		       "spans 134");
	assert_refused((WITH_ROWS(128), request.file = NULL, request.source_buffer = the.buffer,
			request.source_offset = 8000),
		       EINVAL, "overlap");
	assert_refused(request.dest_box_count = 1, EINVAL, "dest_boxes is NULL");
	assert_refused((WITH_BOX, WITH_ROWS(64)), EINVAL, "neither");
	assert_refused((WITH_BOX, request.output_size = 4096), EINVAL, "output_size is 0");
	assert_refused((WITH_BOX, request.dest_offset = BUFFER_SIZE - 4096), EINVAL, "box 0: ");
	assert_refused((WITH_BOX, request.dest_offset = BUFFER_SIZE + 1), EINVAL, "outside a buffer");
	assert_refused((WITH_BOX, request.dest_box_count = DSTOR_BOXES_MAX + 1), E2BIG, "4096");
	assert_refused(request.swizzle_tiles = 1, EINVAL, "needs a swizzle");
	assert_refused((request.stages.swizzle = request.stages.element_bytes = 1, request.swizzle_tiles = 1),
		       EINVAL, "swizzle_tiles is 1");
	check_nothing_ran();
}

Test(refusals, a_source_outside_its_buffer_or_over_the_destination, .init = fixture_start)
{
	struct dstor_request request = {.source_buffer = the.buffer,
					.source_size = 100,
					.dest_buffer = the.buffer,
					.dest_offset = 1000,
					.dest_size = 100};

	request.source_offset = BUFFER_SIZE - 99;
	assert_fails(dstor_enqueue_read(the.queue, &request), EINVAL, "outside a buffer");
	for (request.source_offset = 900; request.source_offset <= 1100; request.source_offset++)
		cr_assert_eq(dstor_enqueue_read(the.queue, &request),
			     request.source_offset % 200 == 100 ? 0 : -EINVAL);
	check_nothing_ran();
}

Test(refusals, a_request_past_1_gib, .init = fixture_start)
{
	assert_refused(request.source_size = request.dest_size = DSTOR_GIB + 1, E2BIG, "1 GiB");
	assert_refused(
		(request.stages.compression = DSTOR_COMPRESSION_ZLIB, request.source_size = DSTOR_GIB - 4095),
		E2BIG, "1 GiB");
	assert_refused((request.stages = (struct dstor_stages){DSTOR_COMPRESSION_ZLIB, 1,
							       .block_format = DSTOR_BLOCK_BC1},
			request.intermediate_size = DSTOR_GIB - 4095),
		       E2BIG, "1 GiB");
	check_nothing_ran();
}

Test(refusals, a_batch_goes_in_whole_or_not_at_all, .init = fixture_start)
{
	struct dstor_request requests[] = {plain_read(0, 10, 0), plain_read(0, 10, 10),
					   plain_read(0, 10, BUFFER_SIZE)};
	struct dstor_queue *small = new_queue(2, 0);
	struct dstor_fence *fence = new_fence();

	assert_fails(dstor_enqueue_reads(the.queue, requests, 3, fence, 1), EINVAL, "request 2: ");
	assert_fails(dstor_enqueue_reads(small, requests, 2, fence, 1), E2BIG, "capacity 2");
	assert_fails(dstor_enqueue_reads(small, requests, SIZE_MAX, fence, 1), E2BIG, "capacity 2");
	assert_ok(test_drain(the.ds, small));
	assert_ok(test_drain(the.ds, the.queue));
	cr_assert_eq(dstor_fence_value(fence), 0);
	check_nothing_ran();
}

Test(refusals, handles_of_another_connection, .init = fixture_start)
{
	struct dstor_options options = {.struct_size = sizeof(options), .host = DSTOR_HOST_EMBEDDED};
	struct dstor_status *status = NULL;
	struct dstor_fence *fence = NULL;
	struct dstor *other = NULL;

	assert_ok(dstor_connect(&options, &other));
	assert_ok(dstor_fence_create(other, 0, &fence));
	assert_ok(dstor_status_create(other, 1, &status));
	assert_refused(dstor_file_open(other, the.path, 0, &request.file), EINVAL, "another connection");
	assert_refused(dstor_buffer_create(other, 4096, &request.dest_buffer), EINVAL, "another connection");
	assert_fails(dstor_enqueue_signal(the.queue, fence, 1), EINVAL, "another connection");
	assert_fails(dstor_enqueue_status(the.queue, status, 0), EINVAL, "another connection");
	dstor_disconnect(other);
	check_nothing_ran();
}

Test(refusals, options_and_sizes_out_of_range, .init = fixture_start)
{
	struct dstor_completion completion;
	struct dstor_status *status = NULL;
	struct dstor_buffer *buffer = NULL;
	struct dstor_queue *queue = NULL;

	assert_fails(
		dstor_queue_create(the.ds, &(struct dstor_queue_options){.capacity = (1 << 20) + 1}, &queue),
		EINVAL, "capacity");
	assert_fails(dstor_queue_create(the.ds, &(struct dstor_queue_options){.priority = 3}, &queue), EINVAL,
		     "priority");
	assert_fails(dstor_queue_create(the.ds, &(struct dstor_queue_options){.flags = 8}, &queue), EINVAL,
		     "flags");
	assert_fails(dstor_queue_reap(the.queue, &completion, 1, 0), EINVAL, "DSTOR_QUEUE_COMPLETIONS");
	assert_fails(dstor_status_create(the.ds, 0, &status), EINVAL, "slots");
	assert_fails(dstor_enqueue_status(the.queue, new_status(3), 3), EINVAL, "no slot 3");
	assert_fails(dstor_status_result(new_status(3), 3), EINVAL, "no slot 3");
	assert_fails(dstor_buffer_create(the.ds, UINT64_MAX, &buffer), ENOMEM, "more memory");
	cr_assert(!queue && !status && !buffer);
	check_nothing_ran();
}
