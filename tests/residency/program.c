#include "tests/residency/program.h"

#include "base/util.h"
#include "codec/swizzle.h"
#include "tests/residency/carrier.h"

#include <string.h>

enum {
	PAGE = DSTOR_PAGE_BYTES,
	ASSETS_MAX = 16,
};

struct program program;

static struct asset assets[ASSETS_MAX];
static size_t asset_count;

/* The changes whose bytes must stay, by their first page in the buffer. */
static struct kept {
	struct dstor_change change;
	uint64_t frame;	  /* that was handed them; 0 if they may go */
	uint64_t checked; /* a pool's bytes, after this frame had ended */
} kept[PROGRAM_SLOTS_MAX];

struct asset *asset_pack(struct recipe recipe, struct dstor_writer_options options)
{
	struct asset *asset = &assets[asset_count++];
	struct made file = made_file(&recipe);
	struct dstor_source source = {.name = "t.dds", .data = file.bytes, file.size};

	*asset = (struct asset){recipe, test_path(test_format("%zu.dspk", asset_count)),
				.texture.struct_size = sizeof(asset->texture), .tiled = made_tiled(&recipe)};
	options.choice.codec = options.choice.codec ? options.choice.codec : DSTOR_CODEC_NONE;
	assert_ok(dstor_archive_write(asset->path, &source, 1, &options, NULL));
	asset->archive = sample_open(asset->path);
	assert_ok(dstor_archive_texture(asset->archive, 0, &asset->texture));
	return asset;
}

void program_stop(void)
{
	dstor_residency_destroy(program.residency);
	dstor_buffer_destroy(program.options.buffer);
	memset(&program, 0, sizeof(program));
	memset(kept, 0, sizeof(kept));
}

void program_start(struct dstor_residency_options options)
{
	uint64_t pages = options.staging_pages ? options.staging_pages : 2 * options.slots;

	program_stop();
	cr_assert(pages <= PROGRAM_SLOTS_MAX && options.slots <= PROGRAM_SLOTS_MAX);
	options.struct_size = sizeof(options);
	assert_ok(dstor_buffer_create(client.ds, options.buffer_offset + pages * PAGE, &options.buffer));
	program.options = options;
	program.lag = 2;
	if (options.carrier)
		options.buffer = NULL;
	assert_ok(dstor_residency_create(client.ds, &options, &program.residency));
}

void program_finish(void)
{
	program_stop();
	while (asset_count)
		dstor_archive_close(assets[--asset_count].archive);
	sample_disconnect();
}

/* The tiles with a texel within the border of a coordinate in @region. */
static uint64_t reach_of(const struct shown *shown, uint32_t mip, int axis, int64_t region)
{
	const struct dstor_texture *texture = &shown->asset->texture;
	int64_t finest = (uint32_t[]){texture->width, texture->height, texture->depth}[axis];
	int64_t tile = (uint32_t[]){texture->tile_width, texture->tile_height, texture->tile_depth}[axis];
	int64_t side = finest > (int64_t)1 << mip ? finest >> mip : 1, border = shown->info.border;
	/* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): every side has a texel */
	int64_t last = ((int64_t)dstor_min((region + 1) * tile, finest) * side - 1) / finest + border;
	uint64_t tiles = 0;

	for (int64_t texel = region * tile * side / finest - border; texel <= last; texel++) {
		if (shown->flags & DSTOR_STREAMED_REPEAT_X << axis)
			tiles |= (uint64_t)1 << (texel % side + side) % side / tile;
		else if (texel >= 0 && texel < side)
			tiles |= (uint64_t)1 << texel / tile;
	}
	return tiles;
}

static void survey(struct shown *shown)
{
	const struct dstor_streamed_info *info = &shown->info;
	const uint32_t regions[] = {info->regions_across, info->regions_down, info->regions_deep};

	for (uint32_t mip = 0; mip < info->tail_mip; mip++) {
		struct dstor_footprint print = {.struct_size = sizeof(print)};

		assert_ok(dstor_texture_footprint(&shown->asset->texture, NULL, 0, mip, &print));
		memcpy(shown->tiles[mip],
		       (uint32_t[]){print.tiles_across, print.tiles_down, print.tiles_deep},
		       sizeof(shown->tiles[mip]));
		shown->first_tiles[mip + 1] = shown->first_tiles[mip] + (uint32_t)(print.size / PAGE);
		for (int axis = 0; axis < 3; axis++) {
			cr_assert(regions[axis] == shown->tiles[0][axis] && regions[axis] <= 64);
			shown->reach[mip][axis] = test_alloc(regions[axis] * sizeof(uint64_t));
			for (uint32_t region = 0; region < regions[axis]; region++)
				shown->reach[mip][axis][region] = reach_of(shown, mip, axis, region);
		}
	}
	shown->layer_regions = regions[0] * regions[1] * regions[2];
	shown->layer_mappings = shown->first_tiles[info->tail_mip] + 1;

	size_t size = (size_t)shown->layer_regions * info->layers;

	shown->mappings = test_alloc(sizeof(struct mapping) * shown->layer_mappings * info->layers);
	shown->feedback = memset(test_alloc(size), DSTOR_MIP_NONE, size);
	shown->min_mips = memset(test_alloc(size), DSTOR_MIP_NONE, size);
}

int program_try_add(const struct asset *asset, struct dstor_streamed_options options, struct shown **out)
{
	struct shown *shown = program.textures;

	while (shown->handle)
		cr_assert_lt(++shown, program.textures + PROGRAM_TEXTURES_MAX);
	*shown = (struct shown){
		.asset = asset, .flags = options.flags, .info.struct_size = sizeof(shown->info)};
	options.struct_size = sizeof(options);
	options.user_data = (uint64_t)(shown - program.textures);

	int r = dstor_residency_add(program.residency, asset->archive, &options, &shown->handle);

	if (r < 0)
		return r;
	assert_ok(dstor_streamed_get_info(shown->handle, &shown->info));
	survey(shown);
	*out = shown;
	return 0;
}

struct shown *program_add(const struct asset *asset, struct dstor_streamed_options options)
{
	struct shown *shown = NULL;

	assert_ok(program_try_add(asset, options, &shown));
	return shown;
}

void program_remove(struct shown *shown)
{
	dstor_residency_remove(shown->handle);
	shown->is_removed = true;
	if (program.options.carrier)
		cr_assert_eq(carrier_count_wanted((uint64_t)(shown - program.textures)), 0);
}

int program_set_budget(uint32_t slots)
{
	int r = dstor_residency_set_budget(program.residency, slots);

	if (r == 0)
		program.options.slots = slots;
	return r;
}

void program_want(struct shown *shown, uint32_t layer, const uint32_t first[3], const uint32_t count[3],
		  uint8_t mip)
{
	uint8_t *feedback = shown->feedback + (size_t)layer * shown->layer_regions;
	uint32_t across = shown->info.regions_across, down = shown->info.regions_down;

	for (uint32_t i = 0; i < shown->layer_regions; i++)
		if (i % across - first[0] < count[0] && i / across % down - first[1] < count[1] &&
		    i / across / down - first[2] < count[2])
			feedback[i] = mip;
	assert_ok(dstor_streamed_feedback(shown->handle, layer, feedback));
}

void program_want_all(struct shown *shown, uint8_t mip)
{
	memset(shown->feedback, mip, (size_t)shown->layer_regions * shown->info.layers);
	for (uint32_t layer = 0; layer < shown->info.layers; layer++)
		assert_ok(dstor_streamed_feedback(shown->handle, layer,
						  mip == DSTOR_MIP_NONE ? NULL : shown->feedback));
}

void program_want_region(struct shown *shown, uint32_t x, uint32_t y, uint8_t mip)
{
	program_want(shown, 0, (uint32_t[]){x, y, 0}, (uint32_t[]){1, 1, 1}, mip);
}

struct mapping *program_mapping(const struct shown *shown, uint32_t layer, uint32_t mip, uint32_t x,
				uint32_t y, uint32_t z)
{
	const uint32_t *tiles = shown->tiles[mip];

	return &shown->mappings[layer * shown->layer_mappings + shown->first_tiles[mip] +
				(z * tiles[1] + y) * tiles[0] + x];
}

struct dstor_residency_stats program_stats(void)
{
	struct dstor_residency_stats stats = {.struct_size = sizeof(stats)};

	assert_ok(dstor_residency_get_stats(program.residency, &stats));
	return stats;
}

/* ---- Bytes ---- */

static void check_tail(const struct shown *shown, const struct dstor_change *change, const uint8_t *bytes)
{
	static uint8_t row[1 << 16];
	const struct asset *asset = shown->asset;
	struct dstor_footprint print = {.struct_size = sizeof(print)};

	for (uint32_t mip = change->mip; mip < asset->texture.mips; mip++) {
		assert_ok(dstor_texture_footprint(&asset->texture, shown->info.tail_region, 0, mip, &print));
		for (uint32_t i = 0; i < print.rows * print.slices; i++) {
			made_row(&asset->recipe, change->layer, mip, 0, i % print.rows, i / print.rows,
				 print.columns, row);
			if (memcmp(bytes + print.offset + i * print.row_pitch, row, print.row_pitch) != 0)
				cr_assert_fail("row %u of mip %u in the tail of layer %u", i, mip,
					       change->layer);
		}
	}
	cr_assert_eq(change->size, print.offset + print.size);
}

static void check_bytes(const struct dstor_change *change)
{
	static uint8_t swizzled[PAGE];
	const struct shown *shown = &program.textures[change->user_data];
	const struct dstor_texture *texture = &shown->asset->texture;
	const uint8_t *bytes = (const uint8_t *)dstor_buffer_data(program.options.buffer) + change->offset;

	if (change->mip == shown->info.tail_mip) {
		check_tail(shown, change, bytes);
		return;
	}

	ptrdiff_t tile =
		program_mapping(shown, 0, change->mip, change->x, change->y, change->z) - shown->mappings;
	const uint8_t *expected = shown->asset->tiled.bytes +
				  shown->asset->tiled.size / texture->layers * change->layer + tile * PAGE;

	if (texture->layout == DSTOR_LAYOUT_SWIZZLE &&
	    !(program.options.load_flags & DSTOR_LOAD_SKIP_SWIZZLE)) {
		dstor_swizzle_apply(DSTOR_SIMD_SCALAR,
				    texture->dimensions == 3 ? DSTOR_SWIZZLE_3D_FROM_ROWS
							     : DSTOR_SWIZZLE_2D_FROM_ROWS,
				    texture->element_bytes, expected, swizzled, PAGE);
		expected = swizzled;
	}
	if (change->size != PAGE || memcmp(bytes, expected, PAGE) != 0)
		cr_assert_fail("tile %u,%u,%u of mip %u, layer %u", change->x, change->y, change->z,
			       change->mip, change->layer);
}

/* Whether the next update is the first that may reuse its pages, as far as we can tell by now. */
static bool is_last_moment(const struct kept *entry)
{
	const struct dstor_change *change = &entry->change;

	if (program.options.staging_pages)
		return entry->frame <= program.ended;

	const struct mapping *mapping = program_mapping(&program.textures[change->user_data], change->layer,
							change->mip, change->x, change->y, change->z);

	return mapping->last_read <= program.ended && mapping->last_read > entry->checked;
}

/* Bytes are checked when they come, and again at the last moment that they must be there. */
static void check_kept_bytes(bool all)
{
	for (struct kept *entry = kept; entry < kept + PROGRAM_SLOTS_MAX; entry++) {
		if (!entry->frame || !(all || is_last_moment(entry)))
			continue;
		check_bytes(&entry->change);
		entry->checked = program.lag ? program.ended : UINT64_MAX;
		if (program.options.staging_pages && entry->frame <= program.ended)
			entry->frame = 0;
	}
}

static void keep_bytes(const struct dstor_change *change)
{
	uint64_t page = (change->offset - program.options.buffer_offset) / PAGE;

	check_bytes(change);
	cr_assert(program.options.staging_pages || page == change->slot);
	cr_assert_eq(kept[page].frame, 0, "page %d is reused too soon", (int)page);
	kept[page] = (struct kept){*change, program.frame, 0};
}

/* ---- A frame ---- */

static void apply_mapping(struct shown *shown, const struct dstor_change *change)
{
	struct mapping *mapping =
		program_mapping(shown, change->layer, change->mip, change->x, change->y, change->z);
	bool maps = change->kind == DSTOR_CHANGE_MAP, is_tail = change->mip == shown->info.tail_mip;

	cr_assert(mapping->is_mapped != maps && change->slot_count == (is_tail ? shown->info.tail_slots : 1));
	for (uint32_t slot = change->slot; slot < change->slot + change->slot_count; slot++) {
		if (program.taken[slot] == maps || (maps && slot >= program.options.slots))
			cr_assert_fail("slot %u is not what change %u takes it for", slot, change->kind);
		program.taken[slot] = maps;
	}
	if (maps) {
		cr_assert_not(shown->is_removed);
		*mapping = (struct mapping){true, change->slot, program.frame};
		program.log[program.log_count++ % PROGRAM_LOG_MAX] = *change;
		keep_bytes(change);
		return;
	}
	cr_assert(mapping->slot == change->slot && (!is_tail || shown->is_removed));
	cr_assert_leq(mapping->last_read, program.ended, "unmapped while a frame reads it");
	mapping->is_mapped = false;
	if (!program.options.staging_pages)
		kept[change->slot].frame = 0;
}

static void apply(const struct dstor_change *change)
{
	struct shown *shown = &program.textures[change->user_data];

	cr_assert_eq(change->texture, shown->handle);
	if (change->kind == DSTOR_CHANGE_MIN_MIPS) {
		cr_assert(!shown->is_removed && change->size &&
			  change->offset + change->size <=
				  (uint64_t)shown->layer_regions * shown->info.layers);
		memcpy(shown->min_mips + change->offset, shown->info.min_mips + change->offset, change->size);
	} else if (change->kind == DSTOR_CHANGE_REMOVED) {
		cr_assert(shown->is_removed);
		for (uint32_t i = 0; i < shown->layer_mappings * shown->info.layers; i++)
			if (shown->mappings[i].is_mapped)
				cr_assert_fail("a removed texture keeps tile %u", i);
		shown->handle = NULL;
	} else {
		apply_mapping(shown, change);
	}
}

static void read_with_ancestors(const struct shown *shown, uint32_t layer, uint32_t mip, uint32_t x,
				uint32_t y, uint32_t z)
{
	for (; mip <= shown->info.tail_mip; mip++, x /= 2, y /= 2, z /= 2) {
		const uint32_t *tiles = shown->tiles[mip];

		x = (uint32_t)dstor_min(x, dstor_max(tiles[0], 1) - 1);
		y = (uint32_t)dstor_min(y, dstor_max(tiles[1], 1) - 1);
		z = (uint32_t)dstor_min(z, dstor_max(tiles[2], 1) - 1);

		struct mapping *mapping = program_mapping(shown, layer, mip, x, y, z);

		if (!mapping->is_mapped)
			cr_assert_fail("the map names tile %u,%u,%u of mip %u, which is not mapped", x, y, z,
				       mip);
		mapping->last_read = program.frame;
	}
}

static void sample(const struct shown *shown, uint32_t layer, uint32_t region)
{
	uint32_t across = shown->info.regions_across, down = shown->info.regions_down;
	uint32_t named = shown->min_mips[layer * shown->layer_regions + region];

	if (named == DSTOR_MIP_NONE)
		return;
	read_with_ancestors(shown, layer, shown->info.tail_mip, 0, 0, 0);
	for (uint32_t mip = named; mip < shown->info.tail_mip; mip++)
		for (uint64_t z = shown->reach[mip][2][region / across / down]; z; z &= z - 1)
			for (uint64_t y = shown->reach[mip][1][region / across % down]; y; y &= y - 1)
				for (uint64_t x = shown->reach[mip][0][region % across]; x; x &= x - 1)
					read_with_ancestors(shown, layer, mip, __builtin_ctzll(x),
							    __builtin_ctzll(y), __builtin_ctzll(z));
}

static void draw(const struct shown *shown)
{
	cr_assert(memcmp(shown->min_mips, shown->info.min_mips,
			 (size_t)shown->layer_regions * shown->info.layers) == 0,
		  "the map changed without a word");
	for (uint32_t layer = 0; layer < shown->info.layers; layer++)
		for (uint32_t region = 0; region < shown->layer_regions; region++)
			sample(shown, layer, region);
}

static void draw_all(void)
{
	for (const struct shown *shown = program.textures; shown < program.textures + PROGRAM_TEXTURES_MAX;
	     shown++)
		if (shown->handle && !shown->is_removed)
			draw(shown);
}

void program_frame_without_update(void)
{
	program.frame++;
	draw_all();
}

void program_wait(void)
{
	if (program.options.carrier)
		carrier_end_some();
	else
		assert_ok(dstor_residency_wait(program.residency, -1));
}

int program_frame(void)
{
	const struct dstor_change *changes;

	if (program.frame > program.lag)
		program.ended = dstor_max(program.ended, program.frame - program.lag);
	check_kept_bytes(false);

	int count = dstor_residency_update(program.residency, ++program.frame, program.ended, &changes);

	assert_ok(count);
	for (int i = 0; i < count; i++) {
		cr_assert(i == 0 || changes[i - 1].kind <= changes[i].kind);
		apply(&changes[i]);
	}
	draw_all();
	return count;
}

void program_blur(const struct shown *shown, int *least, int *most)
{
	for (uint32_t i = 0; i < shown->layer_regions * shown->info.layers; i++) {
		int blur = shown->min_mips[i] - (int)dstor_min(shown->feedback[i], shown->info.tail_mip);

		*most = blur > *most ? blur : *most;
		if (shown->feedback[i] < shown->info.tail_mip && blur < *least)
			*least = blur;
	}
}

enum dstor_residency_state program_settle(void)
{
	enum dstor_residency_state state;
	uint32_t taken = 0;
	int least = 0, most = 0;

	for (int frames = 0; (state = dstor_residency_get_state(program.residency)) == DSTOR_RESIDENCY_BUSY;
	     frames++) {
		cr_assert_lt(frames, 20000, "it never comes to rest");
		program_frame();
		program_wait();
	}

	struct dstor_residency_stats stats = program_stats();

	for (const struct shown *shown = program.textures; shown < program.textures + PROGRAM_TEXTURES_MAX;
	     shown++) {
		cr_assert_not(shown->handle && shown->is_removed);
		if (shown->handle)
			program_blur(shown, &least, &most);
	}
	for (uint32_t slot = 0; slot < PROGRAM_SLOTS_MAX; slot++)
		taken += program.taken[slot];
	check_kept_bytes(true);
	cr_assert(!stats.loading && !stats.retiring_tiles && !stats.slots_over_budget);
	cr_assert_eq(state == DSTOR_RESIDENCY_COMPLETE, !stats.failed && !stats.blur);
	if (!stats.failed) {
		cr_assert_eq(taken, stats.resident_tiles + stats.tail_slots);
		cr_assert_leq(most, (int)stats.blur, "a region is %d mips too blurry, not %u", most,
			      stats.blur);
	}
	return state;
}
