/*
 * An archive is opened, listed, loaded through an embedded engine in every form, and rebuilt as extract does
 * it. Its index gets valid CRCs first, since anybody can compute those.
 */
#include "base/error.h"
#include "base/io.h"
#include "encode/writer.h"
#include "pack/rebuild.h"
#include "tests/fuzz/fuzz.h"
#include "tests/texture/made.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

enum {
	ROOM = 512 << 10,
	GUARD = 256, /* on both sides of a load */
	STALE = 0xa5,
	ASSETS_MAX = 4,
};

static struct {
	struct dstor *ds;
	struct dstor_queue *queue;
	struct dstor_buffer *buffer;
	struct dstor_fence *fence;
	uint8_t *loaded;
	struct pack_rebuilder *rebuilder;
	int archive_fd, rebuilt_fd;
	char path[32];
} kept;

/* A seed that is refused would leave the fuzzer at the door. */
static bool making_seeds;

static void disconnect(void)
{
	dstor_disconnect(kept.ds);
	pack_rebuilder_free(kept.rebuilder);
}

static void connect_once(void)
{
	struct dstor_options options = {
		.struct_size = sizeof(options), .host = DSTOR_HOST_EMBEDDED, .workers = 1};
	/* Small, so that some loads pass through it in parts. */
	struct dstor_queue_options queue = {.struct_size = sizeof(queue), .capacity = 4};

	if (kept.ds)
		return;
	fuzz_assert(dstor_connect(&options, &kept.ds) == 0 && atexit(disconnect) == 0);
	fuzz_assert(dstor_queue_create(kept.ds, &queue, &kept.queue) == 0);
	fuzz_assert(dstor_buffer_create(kept.ds, GUARD + ROOM + GUARD, &kept.buffer) == 0);
	fuzz_assert(dstor_fence_create(kept.ds, 0, &kept.fence) == 0);
	fuzz_assert(pack_rebuilder_new(&kept.rebuilder) == 0);
	kept.loaded = (uint8_t *)dstor_buffer_data(kept.buffer) + GUARD;
	kept.archive_fd = memfd_create("archive", MFD_CLOEXEC);
	kept.rebuilt_fd = memfd_create("rebuilt", MFD_CLOEXEC);
	fuzz_assert(kept.archive_fd >= 0 && kept.rebuilt_fd >= 0);
	snprintf(kept.path, sizeof(kept.path), "/proc/self/fd/%d", kept.archive_fd);
}

/* Every call here is a right one, so only the archive can be at fault. */
static bool works(int result)
{
	fuzz_assert(result >= 0 || (!making_seeds && (result == -EBADMSG || result == -ENOTSUP)));
	return result >= 0;
}

/* The whole asset if @region is NULL. Nothing but the @size bytes may be written. */
static bool load(struct dstor_archive *archive, uint32_t asset, uint32_t flags,
		 const struct dstor_texture_region *region, uint64_t size)
{
	struct dstor_error error = {.struct_size = sizeof(error)};
	struct dstor_load load = {
		.struct_size = sizeof(load),
		.flags = flags | DSTOR_LOAD_SKIP_CRC,
		.asset = asset,
		.dest_buffer = kept.buffer,
		.dest_offset = GUARD,
		.fence = kept.fence,
		.fence_value = dstor_fence_value(kept.fence) + 1,
	};

	if (size > ROOM)
		return false;
	memset(kept.loaded - GUARD, STALE, GUARD + size + GUARD);
	if (!works(region ? dstor_archive_load_texture(archive, kept.queue, &load, region)
			  : dstor_archive_load(archive, kept.queue, &load)))
		return false;
	fuzz_assert(dstor_submit(kept.queue) == 0 && dstor_fence_wait(kept.fence, load.fence_value, -1) == 0);
	fuzz_assert(dstor_queue_take_error(kept.queue, &error) == 0);
	for (size_t i = 0; i < GUARD; i++)
		fuzz_assert((kept.loaded - GUARD)[i] == STALE && kept.loaded[size + i] == STALE);
	return works(error.failures ? error.code : 0);
}

static void rebuild(struct dstor_archive *archive, const struct dstor_asset *asset)
{
	struct dstor_origin origin;
	struct dstor_request stream;

	if (!works(dstor_archive_origin(archive, asset->index, &origin)))
		return;
	fuzz_assert(ftruncate(kept.rebuilt_fd, 0) == 0);
	fuzz_assert(pack_rebuild_begin(kept.rebuilder, &origin, kept.rebuilt_fd) == 0);
	for (uint32_t i = 0; i < asset->stream_count; i++)
		if (!works(dstor_archive_stream(archive, asset->index, i, &stream)) ||
		    !works(pack_rebuild_stream(kept.rebuilder, stream.dest_offset,
					       kept.loaded + stream.dest_offset, stream.dest_size)))
			return;
	fuzz_assert((uint64_t)lseek(kept.rebuilt_fd, 0, SEEK_END) <= origin.size);
	fuzz_assert(pack_rebuild_finish(kept.rebuilder) == 0);
}

static void load_regions(struct dstor_archive *archive, uint32_t asset)
{
	struct dstor_texture texture = {.struct_size = sizeof(texture)};
	uint64_t size;

	fuzz_assert(dstor_archive_texture(archive, asset, &texture) == 0);

	const struct dstor_texture_region regions[] = {
		{.form = DSTOR_FORM_LINEAR, .row_alignment = 32},
		{.first_layer = texture.layers - 1, .first_mip = texture.mips - 1},
		{.layer_count = 1, .tiles_across = 1},
		{.form = DSTOR_FORM_LINEAR, .tile_x = 1, .tiles_across = 1},
	};

	for (size_t i = 0; i < DSTOR_COUNT_OF(regions); i++)
		if (dstor_texture_size(&texture, &regions[i], &size) == 0)
			load(archive, asset, 0, &regions[i], size);
}

static void visit_asset(struct dstor_archive *archive, uint32_t index)
{
	struct dstor_asset asset = {.struct_size = sizeof(asset)}, found = asset;

	if (!works(dstor_archive_asset(archive, index, &asset)))
		return;

	int r = dstor_archive_find(archive, asset.name, &found);

	if (works(r == -ENOENT ? -EBADMSG : r))
		fuzz_assert(strcmp(found.name, asset.name) == 0);

	bool is_loaded = load(archive, index, DSTOR_LOAD_SKIP_SWIZZLE, NULL, asset.size);

	if (asset.kind != DSTOR_ASSET_TEXTURE)
		return;
	if (is_loaded)
		rebuild(archive, &asset);
	load_regions(archive, index);
}

static void seal(uint8_t *bytes, size_t size)
{
	struct dstor_pack_header header;

	memcpy(&header, bytes, sizeof(header));

	uint64_t blocks = dstor_pack_block_count(header.index_size);

	if (header.index_size < size &&
	    dstor_range_fits(header.index_offset, header.index_size + blocks * sizeof(uint32_t), size)) {
		uint8_t *index = bytes + header.index_offset, *crcs = index + header.index_size;

		for (uint64_t block = 0; block < blocks; block++)
			memcpy(crcs + block * sizeof(uint32_t),
			       &(uint32_t){dstor_pack_block_crc(index, header.index_size, block)},
			       sizeof(uint32_t));
		header.block_crcs_crc32 = libdeflate_crc32(0, crcs, blocks * sizeof(uint32_t));
	}
	header.crc32 = dstor_pack_header_crc(&header);
	memcpy(bytes, &header, sizeof(header));
}

void fuzz_one(const uint8_t *data, size_t size)
{
	uint8_t *bytes = memcpy(fuzz_buffer(size, 0), data, size);
	struct dstor_archive *archive;

	connect_once();
	/* A bit that readers ignore lets an input keep its wrong CRCs. */
	if (size >= sizeof(struct dstor_pack_header) &&
	    bytes[offsetof(struct dstor_pack_header, reserved)] % 2 == 0)
		seal(bytes, size);
	fuzz_assert(dstor_pwrite_all(kept.archive_fd, bytes, size, 0) == 0 &&
		    ftruncate(kept.archive_fd, (off_t)size) == 0);
	if (!works(dstor_archive_open(kept.ds, kept.path, DSTOR_FILE_CACHED, &archive)))
		return;
	for (uint32_t i = 0; i < dstor_min(dstor_archive_asset_count(archive), ASSETS_MAX); i++)
		visit_asset(archive, i);
	dstor_archive_close(archive);
}

static void add_seed(const struct dstor_source *sources, size_t count, struct dstor_writer_options options)
{
	static uint8_t bytes[64 << 10];
	char path[] = P_tmpdir "/dstor-fuzz-XXXXXX";
	struct dstor_writer_totals totals;

	fuzz_assert(close(mkstemp(path)) == 0);
	fuzz_assert(dstor_archive_write(path, sources, count, &options, &totals) == 0);

	DSTOR_CLEANUP(dstor_closep) int fd = open(path, O_RDONLY | O_CLOEXEC);

	fuzz_assert(unlink(path) == 0 && totals.archive_size <= sizeof(bytes));
	fuzz_assert(dstor_pread_all(fd, bytes, totals.archive_size, 0) == 0);
	fuzz_seed(bytes, totals.archive_size);
}

static void add_texture_seed(struct recipe recipe, struct dstor_writer_options options)
{
	struct made file = made_file(&recipe);

	/* Pixels that compress to almost nothing leave the index as most of the seed. */
	for (size_t i = 4 * DDS_WORDS; i < file.size; i++)
		file.bytes[i] = (uint8_t)(i % 3 + 1);
	add_seed(&(struct dstor_source){.name = "t.dds", .data = file.bytes, .size = file.size}, 1, options);
}

void fuzz_make_seeds(void)
{
	static uint8_t text[600];
	const struct dstor_source files[] = {
		{.name = "a", .data = text, .size = sizeof(text)},
		{.name = "folder/b", .data = text, .size = 20},
		{.name = "empty", .data = text},
	};
	struct dstor_writer_options options = {.stream_size = 256};

	making_seeds = true;
	fuzz_fill(text, sizeof(text), 1);
	for (enum dstor_pack_codec codec = DSTOR_CODEC_NONE; codec <= DSTOR_CODEC_LZ4; codec++) {
		options.choice.codec = codec;
		add_seed(files, DSTOR_COUNT_OF(files), options);
	}
	options = (struct dstor_writer_options){.choice.codec = DSTOR_CODEC_NONE};
	add_texture_seed((struct recipe){"R8_UNORM", 5, 3, .depth = 2}, options);
	options.choice.codec = DSTOR_CODEC_BCPACK;
	add_texture_seed((struct recipe){"BC1_UNORM", 16, 16, .layers = 6, .is_cube = true}, options);
	options.choice.codec = DSTOR_CODEC_ZSTD;
	add_texture_seed((struct recipe){"BC7_UNORM", 260, .height = 256}, options);
	add_texture_seed((struct recipe){"R8_UNORM", 9, .extra = 70000}, options);
	options.layout = DSTOR_LAYOUT_SWIZZLE;
	options.cut.limits_mips = true;
	add_texture_seed((struct recipe){"R8_UNORM", 65, 32, 32, .mips = 2}, options);
	making_seeds = false;
}
