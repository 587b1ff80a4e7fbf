#include "bench/level/level.h"

#include "archive/cleanup.h"
#include "base/array.h"
#include "base/cli.h"
#include "base/error.h"
#include "base/io.h"
#include "base/parallel.h"
#include "base/units.h"
#include "base/util.h"
#include "base/version.h"
#include "base/walk.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum {
	PAGE = 4096,
	BLANK = 0xa5,
	ASSETS_MAX = 1 << 20,
	NAME_SIZE = 16 + NAME_MAX,
};

static const struct {
	const char *name;
	struct dstor_choice_options choice;
} packings[PACKING_COUNT] = {
	[PACKING_NONE] = {"none", {.codec = DSTOR_CODEC_NONE}},
	[PACKING_LZ4] = {"lz4", {.codec = DSTOR_CODEC_LZ4, .level = 9}},
	[PACKING_ZLIB] = {"zlib", {.codec = DSTOR_CODEC_ZLIB, .level = 12}},
	[PACKING_ZSTD] = {"zstd", {.codec = DSTOR_CODEC_ZSTD, .level = 19}},
	[PACKING_SIZE] = {"size", {.optimize = DSTOR_OPTIMIZE_SIZE}},
	[PACKING_SPEED] = {"speed", {.optimize = DSTOR_OPTIMIZE_SPEED}},
};

struct order_to_pack {
	const struct level *level;
	enum packing packing;
	uint32_t copies;
};

static int show_progress(const struct dstor_writer_totals *totals, void *context)
{
	const struct order_to_pack *order = context;

	dstor_cli_progress("packing the level as '%s': %s", packings[order->packing].name,
			   dstor_format_size(totals->done).text);
	return 0;
}

/* To @path, or if that is NULL, to @fd. */
static int pack(struct order_to_pack *order, const char *path, int fd)
{
	const struct level *level = order->level;
	size_t count = level->file_count * order->copies;
	DSTOR_CLEANUP(dstor_freep) struct dstor_source *sources = calloc(count, sizeof(*sources));
	DSTOR_CLEANUP(dstor_freep) char *names = calloc(count, NAME_SIZE);
	struct dstor_writer_options options = {.choice = packings[order->packing].choice,
					       .no_sharing = true,
					       .progress = show_progress,
					       .context = order};

	if (!sources || !names)
		return dstor_fail(ENOMEM, "out of memory");
	for (size_t i = 0; i < count; i++) {
		size_t first = i % level->file_count;
		char *name = names + i * NAME_SIZE;

		/* The extension says what is a texture. */
		snprintf(name, NAME_SIZE, "%zu/%s", i, basename(level->paths[first]));
		sources[i] = (struct dstor_source){.name = name,
						   .path = level->paths[first],
						   .repeats = i == first ? NULL : &sources[first]};
	}
	return path ? dstor_archive_write(path, sources, count, &options, NULL)
		    : dstor_archive_write_fd(fd, sources, count, &options, NULL);
}

static int add_file(void *context, const char *path, bool is_named)
{
	struct level *level = context;
	struct stat status;

	(void)is_named;
	if (stat(path, &status) < 0)
		return dstor_fail_errno("cannot read %s", path);
	if (DSTOR_RESERVE(level->paths, level->path_room, level->file_count + 1) < 0)
		return dstor_fail(ENOMEM, "out of memory");
	level->paths[level->file_count] = strdup(path);
	if (!level->paths[level->file_count++])
		return dstor_fail(ENOMEM, "out of memory");
	level->file_bytes += status.st_size;
	return level->file_bytes >= level->store->file_size;
}

static int place_assets(struct level *level, struct dstor_archive *archive)
{
	for (uint32_t i = 0; i < level->file_count; i++) {
		struct dstor_asset asset = {.struct_size = sizeof(asset)};
		int r = dstor_archive_asset(archive, i, &asset);

		if (r < 0)
			return r;
		level->places[i] = level->period;
		level->period += dstor_align_up(asset.size, PAGE);
		level->asset_bytes += asset.size;
	}
	return 0;
}

static int read_asset(struct level *level, struct dstor_archive *archive, int fd, uint32_t index)
{
	struct dstor_asset asset = {.struct_size = sizeof(asset)};
	int r = dstor_archive_asset(archive, index, &asset);

	for (uint32_t i = 0; r >= 0 && i < asset.stream_count; i++) {
		struct dstor_request stream;

		r = dstor_archive_stream(archive, index, i, &stream);
		if (r >= 0 && dstor_pread_all(fd, level->expected + level->places[index] + stream.dest_offset,
					      stream.dest_size, stream.source_offset) < 0)
			return dstor_fail(EIO, "cannot read back %s", asset.name);
	}
	return r;
}

/* From an archive without compression, so that no decoder has a say in what is right. */
static int read_expected(struct level *level)
{
	DSTOR_CLEANUP(dstor_archive_closep) struct dstor_archive *archive = NULL;
	struct order_to_pack order = {level, PACKING_NONE, 1};
	DSTOR_CLEANUP(dstor_closep) int fd = memfd_create("dsbench-level", MFD_CLOEXEC);
	char path[32];

	if (fd < 0)
		return dstor_fail_errno("cannot make a file in memory");
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);

	int r = pack(&order, NULL, fd);

	if (r >= 0)
		r = dstor_archive_open(NULL, path, 0, &archive);
	if (r >= 0)
		r = place_assets(level, archive);
	if (r < 0)
		return r;
	level->expected = malloc(level->period);
	if (!level->expected)
		return dstor_fail(ENOMEM, "out of memory");
	memset(level->expected, BLANK, level->period);
	for (uint32_t i = 0; r >= 0 && i < level->file_count; i++)
		r = read_asset(level, archive, fd, i);
	return r;
}

int level_init(struct level *level, char **paths, struct data_store *store)
{
	*level = (struct level){.store = store};

	int r = dstor_walk_files(paths, add_file, level);

	if (r < 0)
		return r;

	uint64_t copies = level->file_bytes ? (store->file_size - 1) / level->file_bytes + 1 : UINT64_MAX;

	if (copies > ASSETS_MAX / dstor_max(level->file_count, 1))
		return dstor_fail(EINVAL, "the textures are too small to fill %s with at most %d assets",
				  dstor_format_size(store->file_size).text, ASSETS_MAX);
	level->copies = (uint32_t)copies;
	level->places = calloc(level->file_count, sizeof(*level->places));
	return level->places ? read_expected(level) : dstor_fail(ENOMEM, "out of memory");
}

void level_deinit(struct level *level)
{
	while (level->file_count)
		free(level->paths[--level->file_count]);
	free(level->paths);
	free(level->places);
	free(level->expected);
}

static int write_archive(void *order, const char *path)
{
	return pack(order, path, -1);
}

int level_archive(const struct level *level, enum packing packing, const char **path)
{
	struct order_to_pack order = {level, packing, level->copies};
	char name[DATA_NAME_MAX];

	snprintf(name, sizeof(name), "level-" DSTOR_VERSION "-%08x-%" PRIu32 "-%s.dspk",
		 libdeflate_crc32(0, level->expected, level->period), level->copies, packings[packing].name);
	return data_store_make(level->store, name, write_archive, &order, path);
}

uint64_t level_place(const struct level *level, uint32_t asset)
{
	return asset / level->file_count * level->period + level->places[asset % level->file_count];
}

int level_buffer(const struct level *level, struct dstor *ds, struct dstor_buffer **out)
{
	int r = dstor_buffer_create(ds, level->copies * level->period, out);

	if (r >= 0)
		memset(dstor_buffer_data(*out), BLANK, level->copies * level->period);
	return r;
}

struct loaded {
	const struct level *level;
	uint8_t *memory;
};

static int check_copy(void *context, size_t copy)
{
	const struct loaded *loaded = context;
	const struct level *level = loaded->level;
	uint8_t *bytes = loaded->memory + copy * level->period;

	if (memcmp(bytes, level->expected, level->period) != 0)
		return dstor_fail(EBADMSG, "wrong bytes arrived in copy %zu of the textures", copy);
	memset(bytes, BLANK, level->period);
	return 0;
}

int level_check(const struct level *level, struct dstor_buffer *buffer, uint32_t copies)
{
	struct loaded loaded = {level, dstor_buffer_data(buffer)};

	return dstor_parallel(0, copies, check_copy, &loaded);
}
