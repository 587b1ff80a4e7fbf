/* Lays surfaces out as sheets, and writes each patch coded or stored. */
#include "base/error.h"
#include "codec/bcpack/bcpack.h"
#include "codec/bcpack/encoder/patch.h"
#include "codec/bcpack/model/sheet.h"

enum {
	/* A smaller surface gains less from its own rows than its own tables cost. */
	SHEET_BLOCKS_MIN = 1024
};

int dstor_bcpack_encoder_new(struct dstor_bcpack_encoder **out)
{
	struct dstor_bcpack_encoder *encoder = calloc(1, sizeof(*encoder));

	if (!encoder)
		return dstor_fail(ENOMEM, "out of memory for a bcpack encoder");
	dstor_bcpack_prices_init(&encoder->prices, dstor_bcpack_books);
	*out = encoder;
	return 0;
}

void dstor_bcpack_encoder_free(struct dstor_bcpack_encoder *encoder)
{
	free(encoder);
}

static uint32_t blocks_of(const struct dstor_bcpack_surface *surface)
{
	return surface->columns * surface->rows * surface->slices;
}

/* Takes surfaces from @next on. The sheet has no blocks once they have run out. */
static struct bcpack_sheet next_sheet(const struct dstor_bcpack_surface *surfaces, size_t count, size_t *next)
{
	struct bcpack_sheet sheet = {0};

	for (; *next < count; ++*next) {
		const struct dstor_bcpack_surface *surface = &surfaces[*next];

		if (!sheet.blocks)
			sheet.columns = surface->columns > UINT16_MAX ? BCPACK_LANES : surface->columns;
		else if (blocks_of(surface) >= SHEET_BLOCKS_MIN &&
			 (surface->columns != sheet.columns || sheet.blocks % sheet.columns))
			break;
		sheet.blocks += blocks_of(surface);
	}
	return sheet;
}

size_t dstor_bcpack_bound(enum dstor_block_format format, const struct dstor_bcpack_surface *surfaces,
			  size_t count)
{
	size_t size = 1, next = 0;

	for (struct bcpack_sheet sheet; (sheet = next_sheet(surfaces, count, &next)).blocks;) {
		size += BCPACK_SHEET_HEADER_BYTES;
		for (struct bcpack_patch patch = {0}; bcpack_next_patch(sheet, &patch);)
			size += BCPACK_PATCH_SIZE_BYTES + BCPACK_PATCH_HEADER_BYTES +
				(size_t)patch.columns * patch.rows * dstor_bcpack_formats[format].block_bytes;
	}
	return size;
}

/* Leaves out the columns at the right and the rows at the bottom that hold only zeros. */
static struct bcpack_patch used_part(struct bcpack_sheet sheet, struct bcpack_patch patch,
				     const uint8_t *source, size_t block_bytes)
{
	static const uint8_t zeros[16];
	struct bcpack_patch used = {patch.x, patch.y, 0, 0};

	for (unsigned row = 0; row < patch.rows; row++) {
		for (unsigned column = patch.columns; column--;) {
			ssize_t number = bcpack_block_number(sheet, &patch, column, row);

			if (number >= 0 && memcmp(source + number * block_bytes, zeros, block_bytes) != 0) {
				used.columns = column < used.columns ? used.columns : column + 1;
				used.rows = row + 1;
				break;
			}
		}
	}
	return used;
}

static void write_patch(struct dstor_bcpack_encoder *encoder, const struct bcpack_format *format,
			struct bcpack_sheet sheet, struct bcpack_patch patch, const uint8_t *source,
			struct bcpack_output *output)
{
	struct bcpack_patch used = used_part(sheet, patch, source, format->block_bytes);
	struct bcpack_output stored = {encoder->blocks, 0, sizeof(encoder->blocks)};
	const uint8_t *block = source;

	/* Past the sheet's end, the last block is repeated. */
	for (unsigned row = 0; row < used.rows; row++) {
		for (unsigned column = 0; column < used.columns; column++) {
			ssize_t number = bcpack_block_number(sheet, &used, column, row);

			block = number < 0 ? block : source + number * format->block_bytes;
			bcpack_put_bytes(&stored, block, format->block_bytes);
		}
	}

	struct bcpack_output coded = {encoder->coded, 0, stored.size};
	bool shrinks = used.rows &&
		       dstor_bcpack_code_patch(encoder, format, used.columns, used.rows, &coded) &&
		       coded.size < stored.size;
	const struct bcpack_output *body = shrinks ? &coded : &stored;

	bcpack_put_number(output, BCPACK_PATCH_HEADER_BYTES + body->size, BCPACK_PATCH_SIZE_BYTES);
	bcpack_put_number(output, shrinks ? BCPACK_CODED : BCPACK_STORED, 1);
	bcpack_put_number(output, used.columns, 1);
	bcpack_put_number(output, used.rows, 2);
	bcpack_put_bytes(output, body->bytes, body->size);
}

ssize_t dstor_bcpack_encode(struct dstor_bcpack_encoder *encoder, enum dstor_block_format format,
			    const struct dstor_bcpack_surface *surfaces, size_t count, const uint8_t *source,
			    uint8_t *dest, size_t capacity)
{
	struct bcpack_output output = {dest, 0, capacity};
	size_t next = 0;

	bcpack_put_number(&output, BCPACK_VERSION << 4 | format, 1);
	for (struct bcpack_sheet sheet; (sheet = next_sheet(surfaces, count, &next)).blocks;) {
		bcpack_put_number(&output, sheet.columns, 2);
		bcpack_put_number(&output, sheet.blocks, 4);
		for (struct bcpack_patch patch = {0};
		     output.size <= capacity && bcpack_next_patch(sheet, &patch);)
			write_patch(encoder, &dstor_bcpack_formats[format], sheet, patch, source, &output);
		source += (size_t)sheet.blocks * dstor_bcpack_formats[format].block_bytes;
	}
	return output.size > capacity ? -ENOSPC : (ssize_t)output.size;
}
