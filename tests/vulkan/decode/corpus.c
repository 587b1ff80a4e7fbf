/*
 * Runs what the fuzz targets decode through the shaders too: their seeds, whole and damaged, or else the
 * corpus in $DSTOR_TEST_CORPUS, which has a folder for each target.
 */
#include "base/util.h"
#include "tests/fuzz/fuzz.h"
#include "tests/vulkan/decode/harness.h"

#include <glob.h>
#include <string.h>

enum {
	BATCH_BYTES = 32 * 1024 * 1024,
	BATCH_STREAMS = 1000, /* the decoder declines many more, if they are tiny */
	DAMAGES = 3,	      /* of each seed */
};

/* Meson gives each target's two functions its name. */
#define TARGETS(each) each(bcpack) each(gdeflate) each(pipeline)
#define DECLARE(name)                         \
	__typeof__(fuzz_one) fuzz_one_##name; \
	__typeof__(fuzz_make_seeds) fuzz_make_seeds_##name;
#define DESCRIBE(name) {#name, fuzz_one_##name, fuzz_make_seeds_##name},

TARGETS(DECLARE)

static const struct target {
	const char *name;
	__typeof__(fuzz_one) *one;
	__typeof__(fuzz_make_seeds) *make_seeds;
} targets[] = {TARGETS(DESCRIBE)}, *target;

static struct harness *harness;
static struct harness_tally total;
static const char *input_path; /* NULL for a seed */
static uint64_t state;

void fuzz_one(const uint8_t *data, size_t size)
{
	target->one(data, size);
}

void fuzz_make_seeds(void)
{
	target->make_seeds();
}

static void run_batch(void)
{
	struct harness_tally tally = harness_run(harness);

	total.decoded += tally.decoded;
	total.rejected += tally.rejected;
	total.declined += tally.declined;
}

/* Leaves @stream with the stages that the GPU has, as its callers do. False if the CPU's part fails. */
static bool decompress_first(struct harness_stream *stream, void **decompressed)
{
	struct dstor_pipeline *rest = &stream->pipeline;
	uint32_t size = rest->stages.bcpack ? rest->intermediate_size : rest->output_size;
	struct dstor_pipeline first = {.stages.compression = rest->stages.compression,
				       .source_size = rest->source_size,
				       .output_size = size,
				       .keep_size = size};
	const uint8_t *source = stream->source;

	if (!first.stages.compression ||
	    (first.stages.compression == DSTOR_COMPRESSION_GDEFLATE && !rest->stages.bcpack))
		return true;
	stream->source = *decompressed = malloc(size + 1UL);
	rest->stages.compression = DSTOR_COMPRESSION_NONE;
	rest->source_size = size;
	rest->intermediate_size = 0;
	return dstor_pipeline_run(&first, harness->reference, source, *decompressed, NULL,
				  &(struct dstor_pipeline_report){0}) == 0;
}

/* The last damage comes after the host has read the framing. */
static void add_damaged(struct harness_stream stream)
{
	uint32_t size = stream.pipeline.source_size;
	DSTOR_CLEANUP(dstor_freep) uint8_t *damaged = malloc(size);
	struct harness_stream changing = stream;

	stream.source = changing.changed_source = damaged;
	for (unsigned i = 0; i < DAMAGES; i++) {
		memcpy(damaged, changing.source, size);
		for (unsigned flips = 1U << 2 * i; flips; flips--)
			damaged[test_random_below(&state, i == 1 ? dstor_min(size, 200) : size)] ^=
				(uint8_t)(1 << test_random_below(&state, 8));
		harness_add(harness, i + 1 < DAMAGES ? stream : changing);
	}
}

static void observe(const struct dstor_pipeline *pipeline, const uint8_t *source)
{
	DSTOR_CLEANUP(dstor_freep) void *decompressed = NULL;
	uint64_t choices = test_random(&state);
	struct harness_stream stream = {.name = input_path ? input_path : target->name,
					.pipeline = *pipeline,
					.source = source,
					.source_skew = (uint8_t)choices,
					.dest_skew = choices >> 8 & 3 ? 0 : (uint8_t)(choices >> 16),
					.abuts = !(choices >> 24 & 7),
					.is_in_host_memory = choices >> 32 & 1};

	/* The CRCs are the CPU's. */
	stream.pipeline.check_source = stream.pipeline.check_output = false;
	if (!decompress_first(&stream, &decompressed))
		return;
	harness_add(harness, stream);
	if (!input_path && stream.pipeline.source_size && dstor_stages_decode(&stream.pipeline.stages))
		add_damaged(stream);
	if (harness->source_size + harness->dest_size > BATCH_BYTES || harness->count > BATCH_STREAMS)
		run_batch();
}

static void replay(const char *folder)
{
	glob_t files;

	cr_assert_eq(glob(test_format("%s/%s/*", folder, target->name), 0, NULL, &files), 0,
		     "%s has no corpus of %s", folder, target->name);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		size_t size;
		const uint8_t *data = test_read_file(files.gl_pathv[i], &size);

		input_path = files.gl_pathv[i];
		LLVMFuzzerTestOneInput(data, size);
	}
	globfree(&files);
}

/* The bits of llvmpipe's vectors set the size of its subgroups. */
static void check_subgroups(void)
{
	const char *width = getenv("LP_NATIVE_VECTOR_WIDTH");
	VkPhysicalDeviceSubgroupProperties subgroups = {
		.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
	VkPhysicalDeviceProperties2 properties = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
						  .pNext = &subgroups};

	vkGetPhysicalDeviceProperties2(harness->device->physical, &properties);
	if (width)
		cr_assert_str_eq(test_format("%u", 32 * subgroups.subgroupSize), width);
}

Test(corpus, the_shaders_agree_with_the_cpu)
{
	const char *folder = getenv("DSTOR_TEST_CORPUS");

	harness = harness_open(NULL);
	check_subgroups();
	state = test_seed();
	fuzz_observer = observe;
	for (target = targets; target < targets + DSTOR_COUNT_OF(targets); target++) {
		total = (struct harness_tally){0};
		if (folder)
			replay(folder);
		else
			LLVMFuzzerInitialize(NULL, NULL);
		run_batch();
		cr_log_info("%s: %u decoded, %u rejected, %u declined", target->name, total.decoded,
			    total.rejected, total.declined);
		/* A fuzzer may find a stream that is too slow for any batch. */
		cr_expect(total.decoded && (folder || (total.rejected && !total.declined)));
	}
	harness_close(harness);
}
