/* The program whose conversation is recorded. A release that adds to the protocol adds a use of that here. */
#include "tests/compat/conversation/recorder.h"

#include "codec/compress.h"
#include "tests/bcpack/paint.h"
#include "tests/support/process.h"
#include "tests/support/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum {
	TILE = 65536,
	NOISE_BYTES = 3 * TILE,
	BUFFER_BYTES = 48 * TILE,
	TEXT_BYTES = 1200,
	BATCH_MAX = 32,
};

static struct dstor *ds;
static struct dstor_file *direct, *cached, *exported;
static struct dstor_buffer *buffer;
static struct dstor_buffer *scrap; /* for requests that fail, whose bytes are not promised */
static struct dstor_queue *bulk, *urgent;
static struct dstor_fence *done, *gate;
static struct dstor_status *status;
static struct dstor_request bcpack_read;
static uint8_t text[TEXT_BYTES];

/* Each request has a part of the buffer to itself, with a margin that must stay as it is. */
static uint64_t part_ends[BATCH_MAX], parts_checked, parts_used;
static size_t part_count;

static uint64_t take_part(uint64_t size, uint64_t alignment)
{
	uint64_t offset = dstor_align_up(parts_used + 1, alignment);

	cr_assert_lt(part_count, BATCH_MAX);
	part_ends[part_count++] = parts_used = offset + size + 16;
	return offset;
}

static void check_parts(void)
{
	for (size_t i = 0; i < part_count; parts_checked = part_ends[i++])
		record_bytes(buffer, parts_checked, part_ends[i] - parts_checked);
	part_count = 0;
}

static struct dstor_request noise_read(uint64_t offset, uint32_t size)
{
	return (struct dstor_request){
		.file = direct, .source_offset = offset, .source_size = size, .dest_size = size};
}

static struct dstor_request stream_read(enum dstor_compression compression, const void *bytes, uint32_t size)
{
	DSTOR_CLEANUP(dstor_compressor_freep) struct dstor_compressor *compressor = NULL;
	struct dstor_request request = {
		.file = cached, .dest_size = size, .stages.compression = (uint8_t)compression};
	uint8_t stream[TILE];
	ssize_t stream_size = size;

	if (compression) {
		assert_ok(dstor_compressor_new(compression, 0, &compressor));
		stream_size = dstor_compressor_run(compressor, bytes, size, stream, sizeof(stream));
	}
	cr_assert_gt(stream_size, 0);
	request.source_size = (uint32_t)stream_size;
	request.source_offset = record_append("data", compression ? stream : bytes, request.source_size);
	return request;
}

static struct dstor_request with_crc(struct dstor_request request, const void *output)
{
	request.flags |= DSTOR_REQUEST_OUTPUT_CRC32;
	request.crc32 = (uint32_t)crc32_z(0, output, request.dest_size);
	return request;
}

/* @extent is what it spans there. */
static void enqueue_spanning(struct dstor_queue *queue, struct dstor_request request, uint64_t extent)
{
	request.dest_buffer = buffer;
	request.dest_offset = take_part(extent, 1);
	assert_ok(dstor_enqueue_read(queue, &request));
}

static void enqueue(struct dstor_queue *queue, struct dstor_request request)
{
	enqueue_spanning(queue, request, request.dest_size);
}

static void enqueue_tagged(struct dstor_queue *queue, uint64_t tag)
{
	struct dstor_request request = noise_read(tag, 100);

	request.tag = 0xa000000000000000 | tag;
	request.user_data = 0xb000000000000000 | tag;
	enqueue(queue, request);
}

static void enqueue_failing(struct dstor_queue *queue, struct dstor_request request)
{
	request.dest_buffer = scrap;
	request.dest_offset = queue->tail % 16 * 2048;
	assert_ok(dstor_enqueue_read(queue, &request));
}

static void submit_with_status(struct dstor_queue *queue)
{
	assert_ok(dstor_enqueue_status(queue, status, queue == urgent));
	assert_ok(dstor_enqueue_signal(queue, done, dstor_fence_value(done) + 1));
	assert_ok(dstor_submit(queue));
}

static void await_status(struct dstor_queue *queue, int result)
{
	struct dstor_error error = {0};

	record_ends(queue, 0);
	check_parts();
	assert_ok(dstor_queue_take_error(queue, &error));
	cr_assert_eq(dstor_status_result(status, queue == urgent), result, "%s", error.message);
	if (queue == urgent)
		assert_ok(dstor_queue_reap(queue, (struct dstor_completion[BATCH_MAX]){0}, BATCH_MAX, 0));
}

static void run(struct dstor_queue *queue, int result)
{
	submit_with_status(queue);
	await_status(queue, result);
}

static void hold(struct dstor_queue *queue)
{
	assert_ok(dstor_enqueue_wait(queue, gate, dstor_fence_value(gate) + 1));
}

static void open_gate(void)
{
	assert_ok(dstor_fence_signal(gate, dstor_fence_value(gate) + 1));
}

static struct dstor_queue *new_queue(const char *name, uint32_t capacity, int32_t priority, uint32_t flags)
{
	struct dstor_queue_options options = {sizeof(options), capacity, priority,
					      flags | DSTOR_QUEUE_MANUAL_SUBMIT, name};
	struct dstor_queue *queue = NULL;

	assert_ok(dstor_queue_create(ds, &options, &queue));
	return queue;
}

static void set_up(void)
{
	struct dstor_message wrap = {.type = DSTOR_MESSAGE_ADD_WRAPPED, .body.wrapped.size = 4096};
	struct dstor_file *none = NULL;

	for (size_t i = 0; i < TEXT_BYTES; i++)
		text[i] = (uint8_t)('a' + i * i % 23 + i / 500);

	record_comment("Files, memory, fences and queues. The streams come to lie behind the noise.");
	record_noise("data", NOISE_BYTES);
	assert_ok(dstor_file_open(ds, "data", 0, &direct));
	assert_ok(dstor_file_open(ds, "data", DSTOR_FILE_CACHED, &cached));
	record_noise("asset", 5000);
	assert_ok(dstor_file_open(ds, "export:assets/asset", DSTOR_FILE_CACHED, &exported));
	buffer = record_buffer(BUFFER_BYTES);
	scrap = record_buffer(TILE);
	done = record_fence(0);
	gate = record_fence(0x100000000);
	status = record_status(2);
	bulk = new_queue("bulk", 100, DSTOR_PRIORITY_LOW, 0);
	urgent = new_queue("urgent", 7, DSTOR_PRIORITY_HIGH, DSTOR_QUEUE_COMPLETIONS);
	assert_ok(dstor_set_staging(ds, 1 << 20));

	record_comment(
		"Refusals leave the connection whole. The library itself sends ADD_WRAPPED to no daemon.");
	assert_fails(dstor_file_open(ds, "export:other", 0, &none), EACCES, "");
	assert_fails(dstor_file_open(ds, "export:assets/absent", 0, &none), ENOENT, "");
	assert_fails(dstor_handle_add(ds, &wrap, -1, NULL, &(uint64_t){0}), ENOTSUP, "");
}

static void read_plainly(void)
{
	struct dstor_request request = noise_read(4096, 2 * TILE);

	record_comment("Plain reads: aligned, unaligned, empty, cached, and of an export.");
	request.dest_buffer = buffer;
	request.dest_offset = take_part(request.dest_size, 4096);
	assert_ok(dstor_enqueue_read(bulk, &request));
	enqueue(bulk, noise_read(4099, 5001));
	enqueue(bulk, noise_read(7, 0));
	enqueue(bulk, (struct dstor_request){
			      .file = cached, .source_offset = 5, .source_size = 300, .dest_size = 300});
	enqueue(bulk, (struct dstor_request){
			      .file = exported, .source_offset = 1, .source_size = 4999, .dest_size = 4999});
	run(bulk, 0);
	record_notice();
}

static void decode(void)
{
	record_comment("Each compression.");
	for (int compression = DSTOR_COMPRESSION_ZLIB; compression <= DSTOR_COMPRESSION_GDEFLATE;
	     compression++)
		enqueue(bulk, with_crc(stream_read(compression, text, TEXT_BYTES), text));
	run(bulk, 0);

	record_comment("bcpack for each format, the last behind zstd.");
	for (int format = DSTOR_BLOCK_BC1; format <= DSTOR_BLOCK_BC7; format++) {
		struct dstor_bcpack_surface surface = {8, 4, 1};
		uint8_t blocks[8 * 4 * 16];
		size_t size;

		paint_surfaces((struct paint){.format = format, .seed = 1}, &surface, 1, blocks);

		const uint8_t *stream = paint_encode(format, &surface, 1, blocks, &size);
		struct dstor_request request = stream_read(
			format == DSTOR_BLOCK_BC7 ? DSTOR_COMPRESSION_ZSTD : 0, stream, (uint32_t)size);

		request.intermediate_size = request.stages.compression ? (uint32_t)size : 0;
		request.dest_size = (uint32_t)paint_size(format, &surface, 1);
		request.stages.bcpack = 1;
		request.stages.block_format = (uint8_t)format;
		enqueue(bulk, with_crc(request, blocks));
		if (format == DSTOR_BLOCK_BC1)
			bcpack_read = request;
	}
	run(bulk, 0);
}

static void rearrange(void)
{
	static const uint8_t formats[] = {DSTOR_BLOCK_BC1, DSTOR_BLOCK_BC3, DSTOR_BLOCK_BC4, DSTOR_BLOCK_BC5};
	struct dstor_request request = noise_read(16, TILE / 2);

	record_comment("Each shuffle of each format.");
	for (int shuffle = DSTOR_SHUFFLE_FIELDS; shuffle <= DSTOR_SHUFFLE_XBOX_STRIPES; shuffle++) {
		for (size_t i = 0; i < DSTOR_COUNT_OF(formats); i++) {
			request.stages = (struct dstor_stages){.shuffle = (uint8_t)shuffle,
							       .block_format = formats[i]};
			enqueue(bulk, request);
		}
	}
	run(bulk, 0);

	record_comment(
		"Each swizzle of each element size. Then one of the first tile alone, after a shuffle.");
	request = noise_read(32, TILE);
	for (int swizzle = DSTOR_SWIZZLE_2D_TO_ROWS; swizzle <= DSTOR_SWIZZLE_3D_FROM_ROWS; swizzle++) {
		for (uint8_t bytes = 1; bytes <= 16; bytes *= 2) {
			request.stages =
				(struct dstor_stages){.swizzle = (uint8_t)swizzle, .element_bytes = bytes};
			enqueue(bulk, request);
		}
	}
	request = noise_read(48, TILE + 800);
	request.stages = (struct dstor_stages){.shuffle = DSTOR_SHUFFLE_FIELDS,
					       .swizzle = DSTOR_SWIZZLE_2D_TO_ROWS,
					       .block_format = DSTOR_BLOCK_BC1,
					       .element_bytes = 8};
	request.swizzle_tiles = 1;
	enqueue(bulk, request);
	run(bulk, 0);
}

static void place(void)
{
	static const struct dstor_box boxes[] = {{10, 3, 2, 7, 20, 100, 16, 64, 5},
						 {50, 1, 1, 900, .dest_offset = 200}};

	record_comment("Placements: a part, rows, slices, boxes and pages.");

	const struct dstor_request whole = stream_read(DSTOR_COMPRESSION_LZ4, text, TEXT_BYTES);
	struct dstor_request request = with_crc(whole, text);

	request.output_size = TEXT_BYTES;
	request.output_offset = 490;
	request.dest_size = 77;
	enqueue(bulk, request);

	request = noise_read(9, 600);
	request.dest_row_bytes = 50;
	request.dest_row_pitch = 70;
	enqueue_spanning(bulk, request, 1000);
	request.dest_slice_rows = 4;
	request.dest_slice_pitch = 333;
	enqueue_spanning(bulk, request, 1000);

	request = whole;
	request.dest_boxes = boxes;
	request.dest_box_count = DSTOR_COUNT_OF(boxes);
	enqueue(bulk, request);

	uint32_t page = (uint32_t)(take_part(3 * TILE, TILE) / TILE);

	request = noise_read(11, TILE);
	request.flags = DSTOR_REQUEST_DEST_PAGES;
	request.dest_pages = (const uint32_t[]){page + 2, page};
	request.dest_buffer = buffer;
	request.dest_offset = 1000;
	assert_ok(dstor_enqueue_read(bulk, &request));
	run(bulk, 0);
}

static void fail(void)
{
	record_comment("Failures. The status has the first, and the request after them still runs.");

	const struct dstor_request good = stream_read(DSTOR_COMPRESSION_ZLIB, text, TEXT_BYTES);
	struct dstor_request bad[] = {
		noise_read(1 << 30, 10), good, good, good, good, good, good, bcpack_read};

	bad[1].flags = DSTOR_REQUEST_SOURCE_CRC32;
	bad[2].flags = DSTOR_REQUEST_OUTPUT_CRC32;
	bad[3].dest_size++;
	bad[4].dest_size--;
	bad[5].source_size += 3;
	record_append("data", "end", 3);
	bad[6].source_offset++;
	bad[7].source_size--;
	for (size_t i = 0; i < DSTOR_COUNT_OF(bad); i++)
		enqueue_failing(bulk, bad[i]);
	enqueue(bulk, good);
	run(bulk, -ENODATA);
}

static void chain(void)
{
	record_comment("One queue waits for another's signal, and decodes from memory what that has read.");

	struct dstor_request stream = stream_read(DSTOR_COMPRESSION_DEFLATE, text, TEXT_BYTES),
			     fetch = stream;
	uint64_t fetched = dstor_fence_value(gate) + 1;

	fetch.stages.compression = DSTOR_COMPRESSION_NONE;
	fetch.dest_size = fetch.source_size;
	fetch.dest_buffer = stream.source_buffer = buffer;
	fetch.dest_offset = stream.source_offset = take_part(fetch.dest_size, 1);
	stream.file = NULL;

	hold(urgent);
	enqueue(urgent, with_crc(stream, text));
	submit_with_status(urgent);
	assert_ok(dstor_enqueue_reads(bulk, &fetch, 1, gate, fetched));
	assert_ok(dstor_submit(bulk));
	await_status(urgent, 0);
}

static void steer(void)
{
	record_comment("Behind a wait: one request is cancelled before it is submitted, and one after. Three "
		       "are promoted.");
	hold(bulk);
	for (uint64_t tag = 1; tag <= 6; tag++)
		enqueue_tagged(bulk, tag);
	assert_ok(dstor_cancel(bulk, 0xff, 1));
	submit_with_status(bulk);
	record_ends(bulk, 5);
	assert_ok(dstor_cancel(bulk, 0xff, 2));
	for (int32_t priority = DSTOR_PRIORITY_NORMAL; priority <= DSTOR_PRIORITY_REALTIME; priority++)
		assert_ok(dstor_promote(bulk, 0xff, 3 + (uint64_t)priority, priority));
	record_ends(bulk, 4);
	record_bytes(buffer, parts_checked, parts_used - parts_checked);
	assert_ok(dstor_queue_get_counters(bulk, &(struct dstor_counters){0}));

	record_comment("The client raises the fence.");
	open_gate();
	await_status(bulk, -ECANCELED);
}

static void release(void)
{
	record_comment("A queue that is destroyed behind a wait cancels its request, and fires its status "
		       "and signal.");
	hold(bulk);
	enqueue_tagged(bulk, 7);
	assert_ok(dstor_enqueue_status(bulk, status, 0));
	assert_ok(dstor_enqueue_signal(bulk, done, dstor_fence_value(done) + 1));
	dstor_queue_destroy(bulk);
	check_parts();
	cr_assert_eq(dstor_status_result(status, 0), -ECANCELED);

	record_comment("An index returns with a new generation.");
	dstor_file_close(cached);
	dstor_file_close(direct);
	assert_ok(dstor_file_open(ds, "data", 0, &direct));
	for (uint64_t tag = 8; tag <= 11; tag++)
		enqueue_tagged(urgent, tag);
	run(urgent, 0);
	assert_ok(dstor_get_counters(ds, &(struct dstor_counters){0}));
}

static void change_daemons(void)
{
	record_comment(
		"A failure retires with no status after it. Then three requests wait, and one is cancelled.");
	enqueue_failing(urgent, noise_read(1 << 30, 10));
	assert_ok(dstor_submit(urgent));
	record_ends(urgent, 0);
	hold(urgent);
	enqueue_tagged(urgent, 12);
	enqueue_tagged(urgent, 13);
	enqueue(urgent, (struct dstor_request){.file = exported, .source_size = 100, .dest_size = 100});
	submit_with_status(urgent);
	assert_ok(dstor_cancel(urgent, 0xff, 12));
	record_ends(urgent, 2);

	record_comment("The daemon dies. The next takes the ring over as this release left it.");
	record_restart();
	open_gate();
	await_status(urgent, -ENODATA);
}

/* Last, since from here on the library's own thread stores to the rings too. */
static void be_told(void)
{
	record_comment("An event loop asks for a notice instead of waiting. The queue is realtime.");

	struct dstor_queue *queue = new_queue("realtime", 3, DSTOR_PRIORITY_REALTIME, 0);

	enqueue_tagged(queue, 14);
	run(queue, 0);
	record_notice();
	assert_ok(dstor_poll_arm_fence(done, dstor_fence_value(done) + 1));
	enqueue_tagged(queue, 15);
	run(queue, 0);
	record_notice();
}

static struct test_result replay(const char *path)
{
	return test_run(TEST_ARGS("tests/compat/conversation/replay", DSTORD_PATH, path));
}

/* With $DSTOR_RECORDING, an absolute path that does not exist yet, the recording stays there. */
Test(conversation, of_this_library_is_recorded_and_replays)
{
	const char *named = getenv("DSTOR_RECORDING"), *path = named ? named : test_path("recording");

	ds = record_start(path, (struct dstor_options){.staging_bytes = 8 << 20});
	set_up();
	read_plainly();
	decode();
	rearrange();
	place();
	fail();
	chain();
	steer();
	release();
	change_daemons();
	be_told();
	record_comment("Nothing else was written. The end.");
	record_bytes(buffer, 0, BUFFER_BYTES);
	record_finish();

	struct test_result result = replay(path);

	cr_assert_eq(result.status, 0, "%s", result.err);

	/* The replayer notices a request that does something else. */
	char *recording = test_read_file(path, NULL), *pitch = strstr(recording, "dest_row_pitch=70");

	cr_assert(pitch);
	pitch[strlen("dest_row_pitch=7")] = '1';
	result = replay(test_write_file("changed", recording, strlen(recording)));
	cr_assert(result.status == 1 && strstr(result.err, "differ"), "%s", result.err);
}
