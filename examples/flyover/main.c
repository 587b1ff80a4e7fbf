/*
 * Flies over a landscape whose textures are far larger than the pool that they stream through, and then
 * checks that the frame at rest is the one that whole textures give.
 */
#include "examples/flyover/fail.h"
#include "examples/flyover/options.h"
#include "examples/flyover/renderer.h"
#include "examples/flyover/world.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <png.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define WORLD "world.dspk"

/* At the edges of tiles the atlas is filtered by the shader, which rounds differently from a sampler. */
enum {
	ATLAS_TOLERANCE = 3
};

static uint64_t stream_asset(struct dstor_streamer *streamer, struct dstor_archive *archive, const char *name,
			     uint32_t flags)
{
	struct dstor_asset asset = {.struct_size = sizeof(asset)};
	uint32_t id;

	TRY(dstor_archive_find(archive, name, &asset));

	struct dstor_streamer_texture_options options = {sizeof(options), flags, .asset = asset.index};

	TRY_GPU(dstor_streamer_add(streamer, archive, &options, &id));
	return asset.size;
}

/* A streamer numbers its textures from 0, so the shader knows them by this order. */
static void stream_world(struct dstor_streamer *streamer, struct dstor_archive *archive, uint32_t patch_count)
{
	uint64_t size = 0;
	char name[24];

	for (uint32_t i = 0; i < patch_count; i++) {
		snprintf(name, sizeof(name), PATCH_NAME, i);
		size += stream_asset(streamer, archive, name, DSTOR_STREAMER_TEXTURE_REPEAT);
	}
	size += stream_asset(streamer, archive, "cloud", 0);
	printf("Streaming %.2f GiB in %u textures, through %s\n", (double)size / (1 << 30), patch_count + 1,
	       dstor_streamer_get_backend(streamer) == DSTOR_STREAMER_SPARSE ? "sparse images" : "an atlas");
}

/* Up the fjord and across the world, slowing down, and gaining on the cloud. @progress goes from 0 to 1. */
static struct view view_at(const struct options *options, float progress)
{
	float left = (1 - progress) * (1 - progress);
	float z = (float)options->patches * (1 - left) - 1.02f;

	return (struct view){
		.eye = {land_fjord(z), 0.08f - 0.04f * left, z},
		.heading = 0.5f * (land_fjord(z + 0.25f) - land_fjord(z)) + 0.03f,
		.cloud_corner = {-0.3f, 0.15f, z + 1.8f + 3 * left},
		.width = options->width,
		.height = options->height,
		.patches_across = options->patches,
	};
}

static void save(const struct renderer *renderer, const struct view *view, const char *name)
{
	png_image image = {.version = PNG_IMAGE_VERSION,
			   .width = view->width,
			   .height = view->height,
			   .format = PNG_FORMAT_RGBA};

	if (!png_image_write_to_file(&image, name, 0, renderer->pixels, 0, NULL))
		errx(1, "cannot write %s: %s", name, image.message);
}

/* At most 60 a second, as on a display. */
static struct dstor_streamer_stats show_frame(struct renderer *renderer, const struct view *view)
{
	struct dstor_streamer_stats stats = {.struct_size = sizeof(stats)};
	struct timespec next;

	clock_gettime(CLOCK_MONOTONIC, &next);
	next.tv_nsec += 1000000000 / 60;
	next = (struct timespec){next.tv_sec + next.tv_nsec / 1000000000, next.tv_nsec % 1000000000};
	renderer_draw(renderer, view);
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
	TRY_GPU(dstor_streamer_get_stats(renderer->streamer, &stats));
	return stats;
}

static void save_with_stats(const struct renderer *renderer, const struct view *view, const char *name,
			    const struct dstor_streamer_stats *stats)
{
	save(renderer, view, name);
	printf("%s: %" PRIu64 " tiles wanted, %" PRIu64 " missing; %" PRIu64 " MiB resident; %" PRIu64
	       " loaded, %" PRIu64 " evicted, %" PRIu64 " failed\n",
	       name, stats->wanted_tiles, stats->missing_tiles, stats->resident_bytes >> 20,
	       stats->loaded_tiles, stats->evicted_tiles, stats->failed_tiles);
}

/* Draws @view, as first in frame @arrival, until the streamer says that no sample lacks its mips. */
static struct dstor_streamer_stats stay(struct renderer *renderer, const struct view *view, uint64_t arrival,
					uint32_t most_frames)
{
	struct dstor_streamer_stats stats;

	do
		stats = show_frame(renderer, view);
	while (stats.complete_frame < arrival && stats.frame < arrival + most_frames);
	return stats;
}

/* Gives the number of its last frame. */
static uint64_t fly(struct renderer *renderer, const struct options *options)
{
	struct dstor_streamer_stats stats = {0};
	char name[32];

	for (uint32_t frame = 1; frame <= options->frames; frame++) {
		struct view view = view_at(options, (float)frame / (float)options->frames);

		stats = stay(renderer, &view, stats.frame + 1, options->sharp ? options->rest : 0);
		snprintf(name, sizeof(name), "frame-%04u.png", frame);
		if (frame % options->every == 0)
			save_with_stats(renderer, &view, name, &stats);
	}
	return stats.frame;
}

/* Gives whether all its tiles came. */
static bool rest(struct renderer *renderer, const struct view *view, uint64_t arrival, uint32_t most_frames)
{
	struct dstor_streamer_stats stats = stay(renderer, view, arrival, most_frames);

	printf("Rested for %" PRIu64 " frames\n", stats.frame - arrival);
	save_with_stats(renderer, view, "rest.png", &stats);
	printf("Decoded %" PRIu64 " tiles on the GPU, and %" PRIu64 " on the CPU\n", stats.gpu_tiles,
	       stats.loaded_tiles - stats.gpu_tiles);
	return stats.complete_frame >= arrival;
}

/* Draws the latest frame again from ordinary images. No feedback, map or pool has a part in that one. */
static bool equals_resident(struct renderer *renderer, struct view view, size_t size)
{
	int allowed =
		dstor_streamer_get_backend(renderer->streamer) == DSTOR_STREAMER_ATLAS ? ATLAS_TOLERANCE : 0;
	uint8_t *streamed = memcpy(allocate(size), renderer->pixels, size), *resident = renderer->pixels;
	int largest = 0;

	view.mode = VIEW_RESIDENT;
	renderer_draw(renderer, &view);
	save(renderer, &view, "resident.png");
	for (size_t i = 0; i < size; i++)
		if (abs(streamed[i] - resident[i]) > largest)
			largest = abs(streamed[i] - resident[i]);
	free(streamed);
	printf("rest.png is within %d/255 of resident.png, where %d is allowed\n", largest, allowed);
	return largest <= allowed;
}

int main(int argc, char **argv)
{
	struct options options = options_parse(argc, argv);
	struct dstor_streamer_options pool = {sizeof(pool), .pool_bytes = (uint64_t)options.pool_mib << 20,
					      .backend = options.atlas ? DSTOR_STREAMER_ATLAS
								       : DSTOR_STREAMER_AUTO,
					      .decode = options.decode};
	size_t frame_bytes = (size_t)4 * options.width * options.height;
	struct dstor *ds;
	struct dstor_archive *archive;
	struct dstor_streamer *streamer;
	struct renderer renderer;
	struct gpu gpu;

	setlinebuf(stdout);
	TRY(dstor_connect(NULL, &ds));
	gpu_init(&gpu, ds);
	if ((mkdir(options.folder, 0777) < 0 && errno != EEXIST) || chdir(options.folder) < 0)
		err(1, "cannot use the folder %s", options.folder);

	world_make(WORLD, options.patches, options.texels, options.bcpack);

	TRY(dstor_archive_open(ds, WORLD, 0, &archive));
	TRY_GPU(dstor_streamer_create(gpu.context, &pool, &streamer));
	stream_world(streamer, archive, options.patches * options.patches);
	renderer_init(&renderer, &gpu, streamer, archive, frame_bytes);

	struct view view = view_at(&options, 1);
	bool is_complete = rest(&renderer, &view, fly(&renderer, &options), options.rest);
	bool is_equal = equals_resident(&renderer, view, frame_bytes);

	view.mode = VIEW_MIPS;
	renderer_draw(&renderer, &view);
	save(&renderer, &view, "mips.png");

	renderer_deinit(&renderer);
	dstor_streamer_destroy(streamer);
	dstor_archive_close(archive);
	gpu_deinit(&gpu);
	dstor_disconnect(ds);
	if (!is_complete)
		warnx("tiles are still missing: try a larger --pool or --rest");
	if (!is_equal)
		warnx("the frame at rest is not the resident one");
	return !is_complete || !is_equal;
}
