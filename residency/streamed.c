/* A texture's life in a residency. */
#include "residency/state.h"

#include "archive/region.h"
#include "archive/texture.h"
#include "base/cleanup.h"
#include "base/error.h"
#include "base/versioned.h"

#include <inttypes.h>
#include <string.h>

enum {
	OPTIONS_FIRST_SIZE = DSTOR_SIZE_UP_TO(struct dstor_streamed_options, user_data),
	INFO_FIRST_SIZE = DSTOR_SIZE_UP_TO(struct dstor_streamed_info, min_mips),
	REPEATS = DSTOR_STREAMED_REPEAT_X | DSTOR_STREAMED_REPEAT_Y | DSTOR_STREAMED_REPEAT_Z,
	FLAGS = REPEATS | DSTOR_STREAMED_NO_BORDER | DSTOR_STREAMED_OWN_TAIL,
	BORDER_MAX = 64,
	FLAT_BORDER = 18,
	VOLUME_BORDER = 2,
	TAIL_MAX = 128 << 20,
	/* A copy from a buffer to an image begins at a multiple of the element, and of 4. */
	TAIL_MIP_ALIGNMENT = 16,
};

#define TILES_MAX ((uint64_t)1 << 31)

_Static_assert(sizeof(struct dstor_change) == 64, "part of the ABI");

void dstor_streamed_free(struct dstor_streamed *texture)
{
	struct dstor_residency *residency = texture->residency;

	dstor_list_remove(&texture->link);
	dstor_grid_put(&residency->grids, texture->grid);
	residency->texture_count--;
	residency->texture_bytes -= texture->bytes;
	free(texture);
}

DSTOR_DEFINE_CLEANUP(struct dstor_streamed *, dstor_streamed_free)

static int read_options(const struct dstor_residency *residency, const struct dstor_streamed_options *theirs,
			struct dstor_streamed_options *options)
{
	int r = dstor_versioned_read(options, sizeof(*options), OPTIONS_FIRST_SIZE, theirs);

	if (r < 0)
		return r;
	if (options->flags & ~FLAGS)
		return dstor_fail(EINVAL, "the texture's options set an unknown flag");
	if (options->border > (options->flags & DSTOR_STREAMED_NO_BORDER ? 0 : BORDER_MAX))
		return dstor_fail(EINVAL,
				  "a border of %u texels passes %d, or comes with DSTOR_STREAMED_NO_BORDER",
				  options->border, BORDER_MAX);
	if ((options->flags & DSTOR_STREAMED_OWN_TAIL) &&
	    (options->tail_slots || !residency->options.staging_pages))
		return dstor_fail(EINVAL, "DSTOR_STREAMED_OWN_TAIL needs staging, and no tail_slots");
	return 0;
}

static struct dstor_grid_key key_of(const struct dstor_geometry *geometry,
				    const struct dstor_streamed_options *options)
{
	const struct dstor_shape *shape = &geometry->shape;
	uint32_t tail_mips = (uint32_t)dstor_min(dstor_max(options->tail_mips, 1), shape->mips);
	struct dstor_grid_key key = {
		.texels = {shape->width, shape->height, shape->depth},
		.tile_texels = {geometry->tile.columns * shape->block_width,
				geometry->tile.rows * shape->block_height, geometry->tile.slices},
		.mip_count = (uint32_t)dstor_min(geometry->tiled_mips, shape->mips - tail_mips),
		.border = options->border,
		.repeats = options->flags & REPEATS,
	};

	if (!key.border && !(options->flags & DSTOR_STREAMED_NO_BORDER))
		key.border = shape->dimensions == 3 ? VOLUME_BORDER : FLAT_BORDER;
	return key;
}

static int check_size(const struct dstor_entry *entry, uint32_t tail_mip)
{
	const struct dstor_geometry *geometry = &entry->geometry;
	uint64_t tail_size = dstor_geometry_layer_size(geometry) - geometry->mip_positions[tail_mip];

	if (tail_size > TAIL_MAX)
		return dstor_fail(E2BIG,
				  "the tail of '%s', from mip %u on, has %" PRIu64
				  " bytes, which passes 128 MiB: give it more mips",
				  entry->name, tail_mip, tail_size);
	if (dstor_geometry_size(geometry) / DSTOR_TILE_SIZE > TILES_MAX)
		return dstor_fail(E2BIG, "'%s' has more than 2^31 tiles", entry->name);
	return 0;
}

/* One block holds it all. Every byte is written here, so that no frame meets a page fault. */
static struct dstor_streamed *texture_new(struct dstor_residency *residency, const struct dstor_entry *entry,
					  const struct dstor_grid_key *key)
{
	struct dstor_grid *grid = dstor_grid_get(&residency->grids, key);

	if (!grid)
		return NULL;

	size_t layers = entry->geometry.shape.layers, tiles = layers * grid->layer_tiles;
	size_t regions = layers * grid->layer_regions;
	size_t head = sizeof(struct dstor_streamed) + (key->mip_count + 1) * sizeof(struct dstor_backlog);
	size_t bytes = head + layers * (sizeof(uint32_t) + 1) + 2 * tiles + regions + DSTOR_GRID_STEP;
	struct dstor_streamed *texture = malloc(bytes);

	if (!texture) {
		dstor_grid_put(&residency->grids, grid);
		return NULL;
	}
	memset(texture, DSTOR_MIP_NONE, bytes);
	*texture = (struct dstor_streamed){
		.residency = residency,
		.grid = grid,
		.layers = (uint32_t)layers,
		.tile_count = (uint32_t)tiles,
		.tail_places = (void *)((char *)texture + head),
		.bytes = bytes,
		.entry = *entry,
	};
	memset(texture->tail_places, 0, layers * sizeof(uint32_t));
	texture->finest = (uint8_t *)(texture->tail_places + layers);
	texture->states = memset(texture->finest + tiles, 0, tiles + layers);
	texture->min_mips = texture->states + tiles + layers;
	for (uint32_t rank = 0; rank <= key->mip_count; rank++)
		texture->backlogs[rank] = (struct dstor_backlog){.texture = texture};
	dstor_list_init(&texture->failing_link);
	dstor_list_append(&residency->live, &texture->link);
	residency->texture_count++;
	residency->texture_bytes += bytes;
	return texture;
}

static int describe_tails(struct dstor_streamed *texture, const struct dstor_streamed_options *options)
{
	const struct dstor_geometry *geometry = &texture->entry.geometry;
	uint32_t staging_pages = texture->residency->options.staging_pages;
	uint32_t tail_mip = texture->grid->key.mip_count;
	struct dstor_arrangement arrangement;

	texture->tail_region = (struct dstor_texture_region){
		.struct_size = sizeof(texture->tail_region),
		.form = DSTOR_FORM_LINEAR,
		.layer_count = 1,
		.first_mip = tail_mip,
		.mip_alignment = TAIL_MIP_ALIGNMENT,
	};

	int r = dstor_arrange(&arrangement, geometry, &texture->tail_region);

	if (r < 0)
		return r;

	uint32_t pages = (uint32_t)((arrangement.size + DSTOR_PAGE_BYTES - 1) / DSTOR_PAGE_BYTES);
	uint64_t stored = dstor_geometry_layer_size(geometry) - geometry->mip_positions[tail_mip];

	texture->tail_size = (uint32_t)arrangement.size;
	texture->tail_requests = (uint32_t)(stored / DSTOR_TILE_SIZE) + geometry->shape.mips;
	if (!(options->flags & DSTOR_STREAMED_OWN_TAIL))
		texture->tail_slots = options->tail_slots ? options->tail_slots : pages;
	if (staging_pages && pages > staging_pages)
		return dstor_fail(E2BIG, "a tail of '%s' needs %u pages of staging, and there are %u",
				  texture->entry.name, pages, staging_pages);
	if (!staging_pages && pages > texture->tail_slots)
		return dstor_fail(EINVAL, "a tail of '%s' needs %u slots, not %u", texture->entry.name, pages,
				  texture->tail_slots);
	return 0;
}

/* All of them, or none. */
static int place_tails(struct dstor_streamed *texture)
{
	struct dstor_pool *pool = &texture->residency->pool;

	for (uint32_t layer = 0; texture->tail_slots && layer < texture->layers; layer++) {
		size_t first;

		if (!dstor_bitmap_take(&pool->tails, texture->tail_slots, &first)) {
			while (layer--)
				dstor_bitmap_give_back(&pool->tails, texture->tail_places[layer],
						       texture->tail_slots);
			return dstor_fail(ENOSPC,
					  "no room for the %u tails of '%s', of %u neighbouring slots each: "
					  "other tails have %zu of the budget's %u",
					  texture->layers, texture->entry.name, texture->tail_slots,
					  pool->tails.used, pool->budget);
		}
		texture->tail_places[layer] = (uint32_t)first;
	}
	for (uint32_t layer = 0; layer < texture->layers; layer++) {
		dstor_pool_reserve_tail(pool, texture->tail_places[layer], texture->tail_slots);
		dstor_backlog_add(texture, texture->tile_count + layer, DSTOR_RANK_TAIL);
	}
	texture->tails_kept = texture->layers;
	texture->residency->loads.need_steering = true;
	return 0;
}

int dstor_residency_add(struct dstor_residency *residency, struct dstor_archive *archive,
			const struct dstor_streamed_options *options, struct dstor_streamed **out)
{
	struct dstor_streamed_options ours;
	struct dstor_entry entry;
	int r = read_options(residency, options, &ours);

	if (r < 0)
		return r;
	if (!archive->file)
		return dstor_fail(EINVAL, "%s was opened without a connection", archive->index.path);
	r = ours.name ? dstor_entry_find(archive, ours.name, &entry)
		      : dstor_entry_at(archive, ours.asset, &entry);
	if (r >= 0)
		r = dstor_entry_require_texture(&entry);
	if (r < 0)
		return r;

	struct dstor_grid_key key = key_of(&entry.geometry, &ours);

	r = check_size(&entry, key.mip_count);
	if (r < 0)
		return r;

	DSTOR_CLEANUP(dstor_streamed_freep)
	struct dstor_streamed *texture = texture_new(residency, &entry, &key);

	if (!texture)
		return dstor_fail(ENOMEM, "no memory to keep track of the tiles of '%s'", entry.name);
	texture->archive = archive;
	texture->user_data = ours.user_data;
	r = describe_tails(texture, &ours);
	if (r >= 0)
		r = place_tails(texture);
	if (r < 0)
		return r;
	residency->counts.textures++;
	residency->wanted[0] += texture->tile_count;
	*out = DSTOR_TAKE(texture);
	return 0;
}

void dstor_residency_remove(struct dstor_streamed *texture)
{
	if (!texture)
		return;

	struct dstor_residency *residency = texture->residency;

	for (uint32_t layer = 0; layer < texture->layers; layer++) {
		uint32_t tail = texture->tile_count + layer;

		dstor_streamed_feedback(texture, layer, NULL);
		if (texture->states[tail] == DSTOR_RANK_TAIL)
			dstor_backlog_remove(texture, tail);
		residency->counts.failed -= texture->states[tail] == DSTOR_TILE_FAILED;
	}
	for (uint32_t tile = 0; tile < texture->tile_count; tile++)
		if (texture->states[tile] == DSTOR_TILE_RESIDENT)
			dstor_pool_displace(&residency->pool,
					    dstor_pool_find(&residency->pool, texture, tile));
	texture->is_removed = true;
	texture->last_frame = residency->frame;
	dstor_list_remove(&texture->failing_link);
	dstor_list_move(&residency->removed, &texture->link);
	dstor_loads_cancel(texture);
	residency->counts.textures--;
	residency->wanted[0] -= texture->tile_count;
}

/* False if this update has no room for more unmaps. */
static bool release_tails(struct dstor_streamed *texture)
{
	struct dstor_residency *residency = texture->residency;

	for (; texture->tails_kept && residency->first_change; texture->tails_kept--) {
		uint32_t layer = texture->tails_kept - 1, tail = texture->tile_count + layer;

		if (texture->states[tail] == DSTOR_TILE_RESIDENT)
			residency->changes[--residency->first_change] = dstor_tile_change(
				texture, tail, texture->tail_places[layer], DSTOR_CHANGE_UNMAP);
		dstor_pool_release_tail(&residency->pool, texture->tail_places[layer], texture->tail_slots);
	}
	return !texture->tails_kept;
}

void dstor_streamed_finish_removals(struct dstor_residency *residency, uint64_t ended)
{
	DSTOR_LIST_FOR_EACH(struct dstor_streamed, texture, &residency->removed, link) {
		if (texture->last_frame > ended)
			break;
		if (texture->held || !release_tails(texture))
			continue;
		*dstor_change_append(residency) = (struct dstor_change){
			.texture = texture, .user_data = texture->user_data, .kind = DSTOR_CHANGE_REMOVED};
		/* Freed by the next update, lest a new texture get its address while the list is read. */
		dstor_list_move(&residency->gone, &texture->link);
	}
}

struct dstor_change dstor_tile_change(struct dstor_streamed *texture, uint32_t tile, uint32_t slot,
				      enum dstor_change_kind kind)
{
	bool is_tail = dstor_tile_is_tail(texture, tile);
	struct dstor_tile_place place =
		is_tail ? (struct dstor_tile_place){.layer = tile - texture->tile_count,
						    .mip = texture->grid->key.mip_count}
			: dstor_grid_place(texture->grid, tile);

	return (struct dstor_change){
		.texture = texture,
		.user_data = texture->user_data,
		.kind = kind,
		.layer = place.layer,
		.mip = place.mip,
		.x = place.at[0],
		.y = place.at[1],
		.z = place.at[2],
		.slot = slot,
		.slot_count = is_tail ? texture->tail_slots : 1,
	};
}

int dstor_streamed_get_info(const struct dstor_streamed *texture, struct dstor_streamed_info *out)
{
	const struct dstor_grid *grid = texture->grid;
	struct dstor_streamed_info info = {
		.layers = texture->layers,
		.regions_across = grid->regions[0],
		.regions_down = grid->regions[1],
		.regions_deep = grid->regions[2],
		.border = grid->key.border,
		.tail_mip = grid->key.mip_count,
		.tail_slots = texture->tail_slots,
		.tail_region = &texture->tail_region,
		.min_mips = texture->min_mips,
	};

	return dstor_versioned_write(out, &info, sizeof(info), INFO_FIRST_SIZE);
}
