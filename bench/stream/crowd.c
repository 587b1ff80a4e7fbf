/* Textures of 16384x16384 in BC7. Over some of them a viewer circles, who sees each of those whole. */
#include "bench/stream/stream.h"

#include "base/cleanup.h"
#include "base/cli.h"
#include "base/error.h"
#include "base/histogram.h"
#include "base/util.h"
#include "bench/clock.h"
#include "encode/writer.h"

#include <malloc.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>

enum {
	SIDE = 16384,
	MIPS = 15,
	REGIONS_ACROSS = 64,
	REGIONS = REGIONS_ACROSS * REGIONS_ACROSS,
	ASSETS_MAX = 100,
	SLOTS_EACH = 160, /* for a moving texture, which wants about 130 */
	STAGING_PAGES = 1024,
	WARM_UP_FRAMES = 60,
	DDS_HEADER_WORDS = 37,
};

/* In regions. Each doubling of the distance beyond NEAR wants a mip less. */
#define NEAR 2.0F
#define ORBIT 20.0F
#define SPEED 0.15F

struct crowd {
	struct crowd_result *result;
	struct dstor *ds;
	struct dstor_residency *residency;
	struct dstor_streamed **moving;
	uint8_t (*feedback)[REGIONS];
	uint64_t frame, steps;
	struct dstor_residency_stats warm;
	struct dstor_histogram all_ns, cpu_ns, update_ns;
	uint64_t changed_regions;
};

struct crowds {
	int fd;
	struct dstor *ds;
	struct dstor_archive *archive;
	struct crowd both[2];
};

static void crowds_deinit(struct crowds *crowds)
{
	for (size_t i = 0; i < DSTOR_COUNT_OF(crowds->both); i++) {
		dstor_residency_destroy(crowds->both[i].residency);
		free(crowds->both[i].moving);
		free(crowds->both[i].feedback);
	}
	dstor_archive_close(crowds->archive);
	dstor_disconnect(crowds->ds);
	dstor_closep(&crowds->fd);
}

static int read_blank_dds(const struct dstor_source *source, uint64_t offset, void *data, size_t size)
{
	/* The magic, size, flags and sides; the mips; a format of "DX10"; and BC7 in one 2D layer. */
	static const uint32_t header[DDS_HEADER_WORDS] = {
		0x20534444, 124,	0x21007,   SIDE, SIDE, [7] = MIPS, [19] = 32,
		4,	    0x30315844, [32] = 98, 3,	 0,    1};

	(void)source;
	memset(data, 0, size);
	if (offset < sizeof(header))
		memcpy(data, (const char *)header + offset, dstor_min(size, sizeof(header) - offset));
	return 0;
}

/* Its equal tiles are stored once, but each asset has an index of its own, as in a real archive. */
static int make_archive(struct crowds *crowds, uint32_t assets)
{
	const struct dstor_shape shape = {SIDE, SIDE, 1, 1, MIPS, 2, 4, 4, 16};
	const struct dstor_writer_options options = {.choice.codec = DSTOR_CODEC_LZ4};
	struct dstor_source sources[ASSETS_MAX];
	char names[ASSETS_MAX][16], path[32];
	uint64_t size = DDS_HEADER_WORDS * sizeof(uint32_t);

	for (uint32_t mip = 0; mip < MIPS; mip++)
		size += dstor_shape_mip_size(&shape, mip);
	for (uint32_t i = 0; i < assets; i++) {
		snprintf(names[i], sizeof(names[i]), "%u.dds", i);
		sources[i] = (struct dstor_source){.name = names[i],
						   .size = size,
						   .read = read_blank_dds,
						   .repeats = i ? sources : NULL};
	}
	crowds->fd = memfd_create("dsbench-stream", MFD_CLOEXEC);
	if (crowds->fd < 0)
		return dstor_fail_errno("cannot make a file in memory");
	snprintf(path, sizeof(path), "/proc/self/fd/%d", crowds->fd);

	int r = dstor_archive_write_fd(crowds->fd, sources, assets, &options, NULL);

	if (r >= 0)
		r = dstor_archive_open(crowds->ds, path, DSTOR_FILE_CACHED, &crowds->archive);
	return r < 0 ? r : dstor_archive_read_index(crowds->archive);
}

static double heap_bytes(void)
{
	struct mallinfo2 heap = mallinfo2();

	return (double)(heap.uordblks + heap.hblkhd);
}

static int settle(struct crowd *crowd)
{
	int r = 0;

	while (r >= 0 && dstor_residency_get_state(crowd->residency) == DSTOR_RESIDENCY_BUSY) {
		const struct dstor_change *changes;

		r = stream_update(crowd->residency, &crowd->frame, &changes);
		if (r >= 0)
			r = dstor_residency_wait(crowd->residency, -1);
	}
	return r;
}

static void look(struct crowd *crowd, uint32_t texture)
{
	float angle = (float)texture + (float)crowd->steps * SPEED / ORBIT;
	float viewer_x = REGIONS_ACROSS / 2.0F + ORBIT * cosf(angle);
	float viewer_y = REGIONS_ACROSS / 2.0F + ORBIT * sinf(angle);
	uint8_t *feedback = crowd->feedback[texture];

	for (int y = 0; y < REGIONS_ACROSS; y++) {
		for (int x = 0; x < REGIONS_ACROSS; x++, feedback++) {
			float across = (float)x - viewer_x, down = (float)y - viewer_y;
			uint32_t squared = (uint32_t)((across * across + down * down) / (NEAR * NEAR));
			uint8_t mip = (uint8_t)(squared ? (33 - __builtin_clz(squared)) / 2 : 0);

			crowd->changed_regions += *feedback != mip;
			*feedback = mip;
		}
	}
}

/* The time is that of giving all the new feedback, and of the update. Then the frame's loads end. */
static int make_frame(struct crowd *crowd, uint64_t *ns)
{
	const struct dstor_change *changes;
	struct dstor_counters counters = {.struct_size = sizeof(counters)};
	uint32_t moving = crowd->result->moving;

	crowd->steps++;
	for (uint32_t i = 0; i < moving; i++)
		look(crowd, i);

	uint64_t start_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID), start_ns = dstor_now_ns();

	for (uint32_t i = 0; i < moving; i++)
		dstor_streamed_feedback(crowd->moving[i], 0, crowd->feedback[i]);

	uint64_t feedback_ns = dstor_now_ns() - start_ns;
	int r = stream_update(crowd->residency, &crowd->frame, &changes);

	*ns = dstor_now_ns() - start_ns;
	dstor_histogram_record(&crowd->cpu_ns, clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_cpu_ns);
	dstor_histogram_record(&crowd->update_ns, *ns - feedback_ns);
	while (r >= 0 && (r = dstor_get_counters(crowd->ds, &counters)) >= 0 && counters.depth)
		usleep(1000);
	return r;
}

/* The moving ones are spread among the others. */
static int add_textures(struct crowds *crowds, struct crowd *crowd)
{
	uint32_t spacing = crowd->result->textures / crowd->result->moving;
	int r = 0;

	for (uint32_t i = 0; r >= 0 && i < crowd->result->textures; i++) {
		struct dstor_streamed_options options = {
			.struct_size = sizeof(options),
			.flags = DSTOR_STREAMED_OWN_TAIL,
			.asset = i / spacing % dstor_archive_asset_count(crowds->archive),
		};
		struct dstor_streamed *texture;

		r = dstor_residency_add(crowd->residency, crowds->archive, &options, &texture);
		if (r >= 0 && i % spacing == 0 && i / spacing < crowd->result->moving)
			crowd->moving[i / spacing] = texture;
	}
	return r < 0 ? r : settle(crowd);
}

static int gather(struct crowds *crowds, struct crowd *crowd)
{
	struct crowd_result *result = crowd->result;
	struct dstor_residency_options options = {.struct_size = sizeof(options),
						  .slots = SLOTS_EACH * result->moving,
						  .staging_pages = STAGING_PAGES};
	uint64_t ns;

	crowd->ds = crowds->ds;
	crowd->moving = calloc(result->moving, sizeof(struct dstor_streamed *));
	crowd->feedback = calloc(result->moving, sizeof(*crowd->feedback));
	if (!crowd->moving || !crowd->feedback)
		return dstor_fail(ENOMEM, "out of memory");

	int r = dstor_buffer_create(crowds->ds, (uint64_t)STAGING_PAGES * DSTOR_PAGE_BYTES, &options.buffer);
	uint32_t slots = options.slots;

	options.slots = 1;

	double empty = heap_bytes();

	if (r >= 0)
		r = dstor_residency_create(crowds->ds, &options, &crowd->residency);
	if (r >= 0)
		r = add_textures(crowds, crowd);
	if (r < 0)
		return r;

	double with_textures = heap_bytes();

	r = dstor_residency_set_budget(crowd->residency, slots);
	for (int i = 0; r >= 0 && i < WARM_UP_FRAMES; i++) {
		r = make_frame(crowd, &ns);
		if (r >= 0 && i == 0)
			r = settle(crowd);
	}
	crowd->warm = stream_stats(crowd->residency);
	crowd->changed_regions = 0;
	crowd->cpu_ns = crowd->update_ns = (struct dstor_histogram){0};
	result->tile_bytes = (with_textures - empty) / (double)crowd->warm.virtual_tiles;
	result->slot_bytes =
		(heap_bytes() - with_textures) / (double)dstor_max(crowd->warm.resident_tiles, 1);
	return r;
}

static int run_round(struct crowd *crowd, uint64_t duration_ns, double *median_ns)
{
	struct dstor_histogram round_ns = {0};
	uint64_t start_ns = dstor_now_ns(), ns;

	do {
		int r = make_frame(crowd, &ns);

		if (r < 0)
			return r;
		dstor_histogram_record(&round_ns, ns);
		dstor_histogram_record(&crowd->all_ns, ns);
	} while (dstor_now_ns() - start_ns < duration_ns);
	*median_ns = (double)dstor_histogram_percentile(&round_ns, 50);
	return stream_check_loads(crowd->residency);
}

static void summarise(const struct crowd *crowd, unsigned rounds)
{
	struct dstor_residency_stats stats = stream_stats(crowd->residency);
	struct crowd_result *result = crowd->result;
	double frames = (double)crowd->all_ns.count;

	series_summarise(&result->median_ns, rounds);
	result->p99_ns = dstor_histogram_percentile(&crowd->all_ns, 99);
	result->cpu_ns = dstor_histogram_percentile(&crowd->cpu_ns, 50);
	result->update_ns = dstor_histogram_percentile(&crowd->update_ns, 50);
	result->changed_regions = (double)crowd->changed_regions / frames;
	result->loads = (double)(stats.loads - crowd->warm.loads) / frames;
	result->evictions = (double)(stats.evictions - crowd->warm.evictions) / frames;
}

int crowds_measure(const struct stream_settings *settings, const struct host *host,
		   struct crowd_result results[2])
{
	DSTOR_CLEANUP(crowds_deinit) struct crowds crowds = {.fd = -1};
	uint32_t moving = settings->textures / 10;
	int r = host_connect(host, &crowds.ds);

	dstor_cli_progress("the frame's call: adding textures");
	if (r >= 0)
		r = make_archive(&crowds, (uint32_t)dstor_min(moving, ASSETS_MAX));
	for (unsigned i = 0; r >= 0 && i < 2; i++) {
		results[i] = (struct crowd_result){.textures = settings->textures * (i ? 10 : 1),
						   .moving = moving};
		crowds.both[i].result = &results[i];
		r = gather(&crowds, &crowds.both[i]);
	}
	for (unsigned turn = 0; r >= 0 && turn < 2 * settings->rounds; turn++) {
		unsigned round = turn / 2, i = (turn + round) % 2;

		dstor_cli_progress("the frame's call: round %u of %u", round + 1, settings->rounds);
		r = run_round(&crowds.both[i], settings->duration_ns, &results[i].median_ns.values[round]);
	}
	for (unsigned i = 0; r >= 0 && i < 2; i++)
		summarise(&crowds.both[i], settings->rounds);
	return r;
}
