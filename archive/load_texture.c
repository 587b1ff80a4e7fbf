/* A region of a texture, as requests. Its parts are visited in stored order, so each stream comes up once. */
#include "archive/loader.h"
#include "archive/region.h"
#include "archive/texture.h"

#include "base/cleanup.h"
#include "base/error.h"

struct walk {
	struct dstor_loader *loader;
	const struct dstor_geometry *geometry;
	struct dstor_arrangement arrangement;

	uint32_t stream;
	struct dstor_request request; /* the whole stream; of size 0 before the first */
	struct dstor_box last;	      /* its latest box, which may yet grow; without rows if there is none */
};

static bool is_one_run(const struct dstor_box *box)
{
	return box->rows == 1 && box->slices == 1;
}

/* Whether the request's own row and slice fields can say it, which spares the engine a list. */
static bool is_tight_in_output(const struct dstor_box *box)
{
	return box->output_row_pitch == box->row_bytes &&
	       (box->slices == 1 ||
		(box->output_slice_pitch == box->rows * box->row_bytes && box->rows <= UINT16_MAX));
}

static int finish_stream(struct walk *walk)
{
	struct dstor_request request = walk->request;
	struct dstor_box box = walk->last;

	if (!box.rows)
		return 0;
	walk->last.rows = 0;
	if (request.dest_box_count || !(is_one_run(&box) || is_tight_in_output(&box))) {
		int r = dstor_loader_add_box(walk->loader, &box);

		request.dest_offset = 0;
		request.dest_box_count++;
		return r < 0 ? r : dstor_loader_add(walk->loader, &request);
	}

	dstor_request_keep_part(&request, box.output_offset, box.row_bytes * box.rows * box.slices);
	request.dest_offset = box.dest_offset;
	if (!is_one_run(&box)) {
		request.dest_row_bytes = box.row_bytes;
		request.dest_row_pitch = box.dest_row_pitch;
	}
	if (box.slices > 1) {
		request.dest_slice_rows = (uint16_t)box.rows;
		request.dest_slice_pitch = box.dest_slice_pitch;
	}
	return dstor_loader_add(walk->loader, &request);
}

/* Moves on to the stream that holds @position, which is not before the present one. */
static int reach(struct walk *walk, uint64_t position)
{
	if (position < walk->request.dest_offset + walk->request.dest_size)
		return 0;

	int r = finish_stream(walk);

	if (r >= 0)
		r = dstor_loader_advance(walk->loader, position, &walk->stream, &walk->request);
	if (walk->arrangement.region.form == DSTOR_FORM_LINEAR)
		dstor_request_drop_swizzle(&walk->request);
	return r;
}

static int add_box(struct walk *walk, struct dstor_box box)
{
	struct dstor_box *last = &walk->last;

	if (last->rows && is_one_run(last) && is_one_run(&box) &&
	    last->output_offset + last->row_bytes == box.output_offset &&
	    last->dest_offset + last->row_bytes == box.dest_offset) {
		last->row_bytes += box.row_bytes;
		return 0;
	}

	if (last->rows) {
		int r = dstor_loader_add_box(walk->loader, last);

		if (r < 0)
			return r;
		walk->request.dest_box_count++;
	}
	*last = box;
	return 0;
}

/* The elements of @part that exist, at the footprint's pitches. */
static struct dstor_box box_of(const struct walk *walk, const struct dstor_part *part)
{
	const struct dstor_footprint *print = &walk->arrangement.mips[part->mip];
	const struct dstor_texture_region *region = &walk->arrangement.region;
	struct dstor_extent tile = walk->geometry->tile;
	uint32_t element_bytes = walk->geometry->shape.element_bytes;
	struct dstor_box box = {
		.row_bytes = part->used.columns * element_bytes,
		.rows = part->used.rows,
		.slices = part->used.slices,
		.output_row_pitch = part->stored.columns * element_bytes,
		.output_slice_pitch = part->stored.columns * element_bytes * part->stored.rows,
		.dest_row_pitch = (uint32_t)print->row_pitch,
		.dest_slice_pitch = part->used.slices > 1 ? (uint32_t)print->slice_pitch : 0,
		.dest_offset = (part->z - region->tile_z * tile.slices) * print->slice_pitch +
			       (part->y - region->tile_y * tile.rows) * print->row_pitch +
			       (part->x - region->tile_x * tile.columns) * element_bytes,
	};

	if (is_tight_in_output(&box) && box.dest_row_pitch == box.row_bytes &&
	    (box.slices == 1 || box.dest_slice_pitch == box.output_slice_pitch)) {
		box.row_bytes *= box.rows * box.slices;
		box.rows = box.slices = 1;
	}
	return box;
}

/* Adds the part at @position, and gives its size. As tiles, it is number @tile of its mip in the buffer. */
static int add_part(struct walk *walk, uint64_t position, uint64_t tile)
{
	const struct dstor_arrangement *arrangement = &walk->arrangement;
	const struct dstor_request *stream = &walk->request;
	struct dstor_part part;
	int r = reach(walk, position);

	if (r < 0)
		return r;
	if (!dstor_geometry_part(walk->geometry, position,
				 (uint32_t)(stream->dest_offset + stream->dest_size - position), &part))
		return dstor_index_damaged(&walk->loader->archive->index,
					   "stream %u of '%s' ends within a row", walk->stream,
					   walk->loader->entry.name);

	struct dstor_box box = {
		.row_bytes = part.size, .rows = 1, .slices = 1, .dest_offset = tile * DSTOR_TILE_SIZE};

	if (arrangement->region.form == DSTOR_FORM_LINEAR || part.mip >= walk->geometry->tiled_mips)
		box = box_of(walk, &part);
	box.output_offset = (uint32_t)(position - stream->dest_offset);
	box.dest_offset += (part.layer - arrangement->region.first_layer) * arrangement->layer_pitch +
			   arrangement->mips[part.mip].offset;
	r = add_box(walk, box);
	return r < 0 ? r : (int)part.size;
}

static int add_tiles(struct walk *walk, uint64_t start, uint32_t mip)
{
	const struct dstor_texture_region *region = &walk->arrangement.region;
	const struct dstor_footprint *print = &walk->arrangement.mips[mip];
	struct dstor_extent tiles = dstor_geometry_tiles(walk->geometry, mip);
	uint64_t added = 0;
	int r = 0;

	for (uint64_t z = region->tile_z; z < region->tile_z + print->tiles_deep && r >= 0; z++)
		for (uint64_t y = region->tile_y; y < region->tile_y + print->tiles_down && r >= 0; y++)
			for (uint64_t x = region->tile_x; x < region->tile_x + print->tiles_across && r >= 0;
			     x++)
				r = add_part(walk,
					     start + ((z * tiles.rows + y) * tiles.columns + x) *
							     DSTOR_TILE_SIZE,
					     added++);
	return r;
}

static int add_mip(struct walk *walk, uint32_t layer, uint32_t mip)
{
	const struct dstor_geometry *geometry = walk->geometry;
	uint64_t layer_start = layer * dstor_geometry_layer_size(geometry);
	uint64_t position = layer_start + geometry->mip_positions[mip];
	int size = 0;

	if (mip < geometry->tiled_mips)
		return add_tiles(walk, position, mip);
	for (; size >= 0 && position < layer_start + geometry->mip_positions[mip + 1]; position += size)
		size = add_part(walk, position, 0);
	return size;
}

static int walk_region(struct dstor_loader *loader, void *context)
{
	struct walk *walk = context;
	const struct dstor_texture_region *region = &walk->arrangement.region;
	int r = 0;

	walk->loader = loader;
	walk->geometry = &loader->entry.geometry;
	walk->request = (struct dstor_request){0};
	walk->last.rows = 0;
	for (uint32_t layer = 0; layer < region->layer_count && r >= 0; layer++)
		for (uint32_t mip = 0; mip < region->mip_count && r >= 0; mip++)
			r = add_mip(walk, region->first_layer + layer, region->first_mip + mip);
	return r < 0 ? r : finish_stream(walk);
}

static int enqueue_region(struct dstor_loader *loader, const struct dstor_texture_region *region)
{
	struct walk walk;
	int r = dstor_entry_require_texture(&loader->entry);

	if (r < 0)
		return r;
	r = dstor_arrange(&walk.arrangement, &loader->entry.geometry, region);
	if (r < 0)
		return dstor_fail(-r, "cannot load that of '%s': %s", loader->entry.name, dstor_error_text());
	r = dstor_loader_require_room(loader, walk.arrangement.size);
	return r < 0 ? r : dstor_loader_run(loader, walk_region, &walk);
}

int dstor_archive_load_texture(struct dstor_archive *archive, struct dstor_queue *queue,
			       const struct dstor_load *load, const struct dstor_texture_region *region)
{
	DSTOR_CLEANUP(dstor_loader_deinit) struct dstor_loader loader;
	int r = dstor_loader_init(&loader, archive, queue, load);

	return dstor_archive_report(archive, __func__, r < 0 ? r : enqueue_region(&loader, region));
}
