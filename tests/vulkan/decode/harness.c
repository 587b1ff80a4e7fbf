#include "tests/vulkan/decode/harness.h"

#include "base/array.h"
#include "tests/support/extent.h"
#include "vulkan/memory.h"

#include <libdeflate.h>
#include <string.h>

enum {
	ALIGNMENT = 256,
	GUARD_BYTES = 64,
	MARKED = 0xff,
};

struct harness_entry {
	struct harness_stream stream;
	size_t source_offset, dest_offset, extent;
	int number; /* in the batch, or -ENOTSUP */
};

struct harness *harness_open(const struct dstor_gpu_decoder_options *options)
{
	struct harness *harness = test_alloc(sizeof(*harness));
	struct test_device *device = test_device_open(NULL);
	enum dstor_simd level;

	harness->device = device;
	harness->context = (struct dstor_vulkan){.physical = device->physical,
						 .device = device->device,
						 .queue_family = device->support.queue_family};
	assert_ok(dstor_vulkan_read_enabled(&harness->context, &device->info));
	assert_ok(dstor_gpu_decoder_new(&harness->context, options, &harness->decoder));
	assert_ok(dstor_gpu_batch_new(harness->decoder, &harness->batch));
	assert_ok(dstor_simd_choose(&level));
	assert_ok(dstor_decoder_new(level, &harness->reference));
	return harness;
}

void harness_close(struct harness *harness)
{
	cr_assert_eq(harness->count, 0, "streams were added but not run");
	dstor_decoder_free(harness->reference);
	dstor_gpu_batch_free(harness->batch);
	dstor_gpu_decoder_free(harness->decoder);
	test_device_close(harness->device);
	free(harness->entries);
	free(harness->output);
}

static void *copy_of(const void *bytes, size_t size)
{
	return size ? memcpy(test_alloc(size), bytes, size) : test_alloc(1);
}

size_t harness_add(struct harness *harness, struct harness_stream stream)
{
	struct dstor_pipeline *pipeline = &stream.pipeline;
	struct harness_entry *entry = test_alloc(sizeof(*entry));

	stream.name = stream.name ? test_format("%s", stream.name) : "unnamed";
	stream.source = copy_of(stream.source, pipeline->source_size);
	if (stream.changed_source)
		stream.changed_source = copy_of(stream.changed_source, pipeline->source_size);
	if (pipeline->check_source)
		pipeline->crc32 = libdeflate_crc32(0, stream.source, pipeline->source_size);
	if (pipeline->box_count) {
		int64_t kept = dstor_boxes_check(pipeline->boxes, pipeline->box_count, pipeline->output_size,
						 DSTOR_GIB);

		assert_ok(kept);
		pipeline->keep_size = (uint32_t)kept;
		pipeline->boxes = copy_of(pipeline->boxes, pipeline->box_count * sizeof(*pipeline->boxes));
	} else if (!pipeline->keep_size) {
		pipeline->keep_size = pipeline->output_size - pipeline->keep_offset;
	}
	assert_ok(dstor_pipeline_check(pipeline));

	entry->stream = stream;
	entry->extent = test_pipeline_extent(pipeline);
	entry->source_offset = dstor_align_up(harness->source_size, ALIGNMENT) + stream.source_skew;
	entry->dest_offset =
		stream.abuts ? harness->dest_size
			     : dstor_align_up(harness->dest_size + GUARD_BYTES, ALIGNMENT) + stream.dest_skew;
	harness->source_size = entry->source_offset + pipeline->source_size;
	harness->dest_size = entry->dest_offset + entry->extent;

	assert_ok(dstor_reserve(&harness->entries, &harness->capacity, harness->count + 1, sizeof(void *)));
	harness->entries[harness->count++] = entry;
	return entry->dest_offset;
}

static int run_on_cpu(struct harness *harness, const struct harness_stream *stream, uint8_t *dest)
{
	const struct dstor_pipeline *pipeline = &stream->pipeline;
	size_t scratch_size = dstor_align_up(dstor_pipeline_scratch_size(pipeline) + 1, ALIGNMENT);
	DSTOR_CLEANUP(dstor_freep) uint8_t *scratch = aligned_alloc(ALIGNMENT, scratch_size);
	struct dstor_pipeline_report report = {0};

	return dstor_pipeline_run(pipeline, harness->reference, stream->source, dest, scratch, &report);
}

/* Marks the bytes that the stream owns. Gives whether two of its boxes overlap. */
static bool mark_dest(struct harness *harness, const struct harness_entry *entry, uint8_t *marks)
{
	struct harness_stream plain = entry->stream;
	uint32_t size = plain.pipeline.output_size;
	DSTOR_CLEANUP(dstor_freep) uint8_t *source = malloc(size + 1UL);
	size_t marked = 0;

	plain.source = memset(source, MARKED, size);
	plain.pipeline.stages = (struct dstor_stages){0};
	plain.pipeline.source_size = size;
	plain.pipeline.swizzle_tiles = 0;
	plain.pipeline.check_source = false;
	run_on_cpu(harness, &plain, marks);
	for (size_t i = 0; i < entry->extent; i++)
		marked += marks[i] == MARKED;
	return marked < plain.pipeline.keep_size;
}

/* Where any bytes will do, it expects those that came. */
static void expect(struct harness *harness, const struct harness_entry *entry, uint8_t *expected)
{
	const struct harness_stream *stream = &entry->stream;
	const struct dstor_pipeline *pipeline = &stream->pipeline;
	int verdict = dstor_gpu_batch_verdict(harness->batch, entry->number);
	int reference = stream->changed_source ? verdict : run_on_cpu(harness, stream, expected);
	/* What a failed codec leaves in scratch must stay there. */
	bool needs_scratch = pipeline->stages.shuffle || pipeline->stages.swizzle ||
			     pipeline->keep_size < pipeline->output_size;

	if (verdict != reference)
		cr_assert_fail("stream %d (%s): the GPU gives %d, and the CPU %d", entry->number,
			       stream->name, verdict, reference);
	if (verdict < 0 ? needs_scratch : pipeline->box_count < 2 && !stream->changed_source)
		return;

	DSTOR_CLEANUP(dstor_freep) uint8_t *marks = calloc(entry->extent + 1, 1);

	if (mark_dest(harness, entry, marks) || verdict < 0 || stream->changed_source)
		for (size_t i = 0; i < entry->extent; i++)
			if (marks[i])
				expected[i] = harness->output[entry->dest_offset + i];
}

static void explain(const struct harness *harness, const uint8_t *expected)
{
	size_t at = 0, nearest = 0;

	while (harness->output[at] == expected[at])
		at++;
	while (nearest + 1 < harness->count && at >= harness->entries[nearest]->dest_offset +
							       harness->entries[nearest]->extent +
							       GUARD_BYTES / 2)
		nearest++;

	const struct harness_entry *entry = harness->entries[nearest];

	cr_assert_fail("stream %d (%s): byte %zd of its %zu is %#x, not %#x", entry->number,
		       entry->stream.name, (ssize_t)(at - entry->dest_offset), entry->extent,
		       harness->output[at], expected[at]);
}

static struct harness_tally judge(struct harness *harness, size_t size)
{
	DSTOR_CLEANUP(dstor_freep) uint8_t *expected = malloc(size);
	struct harness_tally tally = {0};

	memset(expected, HARNESS_UNTOUCHED, size);
	for (size_t i = 0; i < harness->count; i++) {
		const struct harness_entry *entry = harness->entries[i];

		if (entry->number < 0) {
			tally.declined++;
			continue;
		}
		expect(harness, entry, expected + entry->dest_offset);
		if (dstor_gpu_batch_verdict(harness->batch, entry->number) == 0)
			tally.decoded++;
		else
			tally.rejected++;
	}
	if (memcmp(harness->output, expected, size) != 0)
		explain(harness, expected);
	return tally;
}

static void add_to_batch(struct harness *harness, struct harness_entry *entry,
			 struct dstor_vulkan_buffer source, struct dstor_vulkan_buffer dest)
{
	const struct harness_stream *ours = &entry->stream;
	struct dstor_gpu_stream stream = {.pipeline = &ours->pipeline,
					  .bytes = ours->source,
					  .source = source.address + entry->source_offset,
					  .dest = dest.address + entry->dest_offset,
					  .is_in_host_memory = ours->is_in_host_memory};

	memcpy(source.bytes + entry->source_offset,
	       ours->changed_source ? ours->changed_source : ours->source, ours->pipeline.source_size);
	if (dstor_gpu_decoder_ask(harness->decoder, stream.pipeline) == -EAGAIN)
		dstor_gpu_decoder_wait(harness->decoder);
	entry->number = dstor_gpu_batch_add(harness->batch, &stream);
	if (entry->number != -ENOTSUP)
		assert_ok(entry->number);
	else if (strstr(dstor_error_text(), "cannot run"))
		cr_assert_fail("%s", dstor_error_text());
}

struct harness_tally harness_run(struct harness *harness)
{
	VkBufferUsageFlags usage =
		VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
	size_t source_size = dstor_align_up(harness->source_size + 1, ALIGNMENT);
	size_t dest_size = harness->dest_size + DSTOR_PAGE_BYTES;
	struct dstor_vulkan_buffer source = {0}, dest = {0};

	assert_ok(dstor_vulkan_buffer_init(&source, &harness->context, source_size, usage, true));
	assert_ok(dstor_vulkan_buffer_init(&dest, &harness->context, dest_size, usage, true));
	test_fill(source.bytes, source_size, test_seed());
	memset(dest.bytes, HARNESS_UNTOUCHED, dest_size);

	dstor_gpu_batch_reset(harness->batch);
	for (size_t i = 0; i < harness->count; i++)
		add_to_batch(harness, harness->entries[i], source, dest);
	assert_ok(dstor_gpu_batch_record(harness->batch, test_device_begin(harness->device)));
	test_device_finish(harness->device);

	free(harness->output);
	harness->output = memcpy(malloc(dest_size), dest.bytes, dest_size);
	dstor_vulkan_buffer_deinit(&source, &harness->context);
	dstor_vulkan_buffer_deinit(&dest, &harness->context);

	struct harness_tally tally = judge(harness, dest_size);

	harness->count = harness->source_size = harness->dest_size = 0;
	return tally;
}
