/* A tile's rows lie far apart in the file, so neighbouring tiles are gathered and written as one. */
#include "pack/rebuild.h"

#include "base/error.h"
#include "base/io.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	HOLE_MIN = 64 << 10,
	BAND_TILES_MAX = 128,
	PENDING_MAX = 256 << 10,
};

struct pack_rebuilder {
	struct dstor_origin origin;
	int fd;

	struct dstor_part band; /* its first tile, with the used columns of all */
	uint32_t band_tiles;
	uint8_t tiles[BAND_TILES_MAX][DSTOR_TILE_SIZE];

	struct dstor_range pending;
	uint8_t pending_bytes[PENDING_MAX];

	uint32_t next_gap;
	struct dstor_range gap; /* what is left of the one that the streams are at */
};

static int cannot_write(int code)
{
	return dstor_fail(code, "cannot write it: %s", strerror(code));
}

int pack_write_sparse(int fd, const uint8_t *bytes, size_t size, uint64_t offset)
{
	if (size >= HOLE_MIN && bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0)
		return 0;

	int r = dstor_pwrite_all(fd, bytes, size, offset);

	return r < 0 ? cannot_write(-r) : 0;
}

int pack_set_size(int fd, uint64_t size)
{
	return size >= HOLE_MIN && ftruncate(fd, (off_t)size) < 0 ? cannot_write(errno) : 0;
}

int pack_rebuilder_new(struct pack_rebuilder **out)
{
	*out = malloc(sizeof(**out));
	return *out ? 0 : dstor_fail(ENOMEM, "no memory to extract textures");
}

void pack_rebuilder_free(struct pack_rebuilder *rebuilder)
{
	free(rebuilder);
}

int pack_rebuild_begin(struct pack_rebuilder *rebuilder, const struct dstor_origin *origin, int fd)
{
	const uint8_t *frame = origin->frame;
	int r = 0;

	rebuilder->origin = *origin;
	rebuilder->fd = fd;
	rebuilder->band_tiles = rebuilder->next_gap = 0;
	rebuilder->pending = rebuilder->gap = (struct dstor_range){0};
	for (uint32_t i = 0; i < origin->gap_count && r >= 0; i++) {
		struct dstor_range gap = dstor_origin_gap(origin, i);

		if (gap.size <= DSTOR_PACK_INDEXED_GAP_MAX) {
			r = pack_write_sparse(fd, frame, gap.size, gap.offset);
			frame += gap.size;
		}
	}
	return r;
}

static int write_pending(struct pack_rebuilder *rebuilder)
{
	struct dstor_range pending = rebuilder->pending;

	rebuilder->pending.size = 0;
	return pack_write_sparse(rebuilder->fd, rebuilder->pending_bytes, pending.size, pending.offset);
}

static int put_row(struct pack_rebuilder *rebuilder, uint64_t offset, size_t start, size_t size)
{
	struct dstor_range *pending = &rebuilder->pending;
	size_t tile_row =
		(size_t)rebuilder->band.stored.columns * rebuilder->origin.geometry.shape.element_bytes;

	if (offset != pending->offset + pending->size || pending->size + size > PENDING_MAX) {
		int r = write_pending(rebuilder);

		if (r < 0)
			return r;
		pending->offset = offset;
	}
	for (size_t tile = 0, done = 0; done < size; tile++, done += tile_row)
		memcpy(rebuilder->pending_bytes + pending->size + done, rebuilder->tiles[tile] + start,
		       dstor_min(tile_row, size - done));
	pending->size += size;
	return 0;
}

static int write_band(struct pack_rebuilder *rebuilder)
{
	const struct dstor_shape *shape = &rebuilder->origin.geometry.shape;
	const struct dstor_part *band = &rebuilder->band;
	struct dstor_extent extent = dstor_shape_extent(shape, band->mip);
	uint64_t offset = dstor_part_file_offset(band, shape, rebuilder->origin.places);
	size_t element_bytes = shape->element_bytes;
	int r = 0;

	rebuilder->band_tiles = 0;
	for (size_t z = 0; z < band->used.slices && r >= 0; z++)
		for (size_t y = 0; y < band->used.rows && r >= 0; y++)
			r = put_row(rebuilder,
				    offset + (z * extent.rows + y) * extent.columns * element_bytes,
				    (z * band->stored.rows + y) * band->stored.columns * element_bytes,
				    band->used.columns * element_bytes);
	return r;
}

static int take_tile(struct pack_rebuilder *rebuilder, const struct dstor_part *tile, const uint8_t *bytes)
{
	uint32_t columns = dstor_shape_extent(&rebuilder->origin.geometry.shape, tile->mip).columns;

	if (rebuilder->band_tiles == 0)
		rebuilder->band = *tile;
	else
		rebuilder->band.used.columns += tile->used.columns;
	memcpy(rebuilder->tiles[rebuilder->band_tiles++], bytes, DSTOR_TILE_SIZE);
	if (tile->x + tile->used.columns == columns || rebuilder->band_tiles == BAND_TILES_MAX)
		return write_band(rebuilder);
	return 0;
}

/* These two take what they can of @size bytes, and say how many that was. */
static int take_part(struct pack_rebuilder *rebuilder, uint64_t position, const uint8_t *bytes, uint32_t size)
{
	const struct dstor_origin *origin = &rebuilder->origin;
	struct dstor_part part;

	if (!dstor_geometry_part(&origin->geometry, position, size, &part))
		return dstor_fail(EBADMSG, "one of its streams ends within a row");

	int r = part.mip < origin->geometry.tiled_mips
			? take_tile(rebuilder, &part, bytes)
			: pack_write_sparse(
				  rebuilder->fd, bytes, part.size,
				  dstor_part_file_offset(&part, &origin->geometry.shape, origin->places));

	return r < 0 ? r : (int)part.size;
}

/* The origin's gaps have room for all that follows the tiled form. */
static int take_frame(struct pack_rebuilder *rebuilder, const uint8_t *bytes, uint32_t size)
{
	struct dstor_range *gap = &rebuilder->gap;

	while (!gap->size) {
		*gap = dstor_origin_gap(&rebuilder->origin, rebuilder->next_gap++);
		if (gap->size <= DSTOR_PACK_INDEXED_GAP_MAX)
			gap->size = 0;
	}
	size = (uint32_t)dstor_min(size, gap->size);

	int r = pack_write_sparse(rebuilder->fd, bytes, size, gap->offset);

	*gap = (struct dstor_range){gap->offset + size, gap->size - size};
	return r < 0 ? r : (int)size;
}

int pack_rebuild_stream(struct pack_rebuilder *rebuilder, uint64_t position, const uint8_t *bytes,
			uint32_t size)
{
	for (uint32_t done = 0; done < size;) {
		int taken = position + done < dstor_geometry_size(&rebuilder->origin.geometry)
				    ? take_part(rebuilder, position + done, bytes + done, size - done)
				    : take_frame(rebuilder, bytes + done, size - done);

		if (taken < 0)
			return taken;
		done += taken;
	}
	return 0;
}

int pack_rebuild_finish(struct pack_rebuilder *rebuilder)
{
	int r = write_pending(rebuilder);

	return r < 0 ? r : pack_set_size(rebuilder->fd, rebuilder->origin.size);
}
