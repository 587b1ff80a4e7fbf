/* The frozen streams hold what this paints, so that must never change. It uses only integers. */
#include "tests/bcpack/paint.h"

#include "base/util.h"
#include "codec/bcpack/layouts.h"

#include <stdlib.h>
#include <string.h>

/* BC2, BC3 and BC5 are two halves, each like a format of its own. */
static const struct half {
	const struct dstor_bc_mode *modes;
	unsigned mode_count, bytes;
} halves[DSTOR_BLOCK_BC7 + 1][2] = {
	[DSTOR_BLOCK_BC1] = {{&dstor_bc1_mode, 1, 8}},
	[DSTOR_BLOCK_BC2] = {{&dstor_bc2_alpha_mode, 1, 8}, {&dstor_bc1_mode, 1, 8}},
	[DSTOR_BLOCK_BC3] = {{&dstor_bc4_mode, 1, 8}, {&dstor_bc1_mode, 1, 8}},
	[DSTOR_BLOCK_BC4] = {{&dstor_bc4_mode, 1, 8}},
	[DSTOR_BLOCK_BC5] = {{&dstor_bc4_mode, 1, 8}, {&dstor_bc4_mode, 1, 8}},
	[DSTOR_BLOCK_BC6H] = {{dstor_bc6h_modes, DSTOR_COUNT_OF(dstor_bc6h_modes), 16}},
	[DSTOR_BLOCK_BC7] = {{dstor_bc7_modes, DSTOR_COUNT_OF(dstor_bc7_modes), 16}},
};

struct brush {
	const struct half *half;
	uint64_t random;
	unsigned modes;
	bool is_signed;
	unsigned phase;
	unsigned uses[DSTOR_BC_MODES_MAX];
};

struct writer {
	uint8_t *bytes;
	unsigned count;
};

uint64_t paint_random(uint64_t *state)
{
	*state = *state * 6364136223846793005 + 1442695040888963407;
	return *state >> 33;
}

static unsigned below(struct brush *brush, unsigned limit)
{
	return (unsigned)(paint_random(&brush->random) % limit);
}

unsigned paint_mode_count(enum dstor_block_format format)
{
	return halves[format][0].mode_count;
}

size_t paint_size(enum dstor_block_format format, const struct dstor_bcpack_surface *surfaces, size_t count)
{
	size_t blocks = 0;

	for (size_t i = 0; i < count; i++)
		blocks += (size_t)surfaces[i].columns * surfaces[i].rows * surfaces[i].slices;
	return blocks * dstor_bcpack_block_bytes(format);
}

static void put(struct writer *writer, unsigned value, unsigned count)
{
	for (unsigned i = 0; i < count; i++, writer->count++)
		writer->bytes[writer->count / 8] |= (uint8_t)((value >> i & 1) << writer->count % 8);
}

/* Rises from 0 to 255 and falls again, every 512. */
static unsigned zigzag(unsigned position)
{
	return position & 256 ? ~position & 255 : position & 255;
}

static void choose_endpoints(struct brush *brush, const struct dstor_bc_mode *mode, unsigned x, unsigned y,
			     unsigned *fields)
{
	unsigned light = 16384 + 96 * zigzag(brush->phase + 3 * x + 2 * y);
	bool reversed = zigzag(23 * x + 9 * y) > 200;
	unsigned contrast = 1 + below(brush, 3);

	for (unsigned field = 0; field < DSTOR_BC_FIELD_SHAPE; field++) {
		unsigned channel = field % DSTOR_BC_CHANNELS, endpoint = field / DSTOR_BC_CHANNELS;
		unsigned value = light + channel * 2048 + endpoint / 2 * 1024;

		fields[field] = (value >> (16 - mode->bits[channel])) +
				(endpoint % 2 == reversed) * contrast + !below(brush, 4);
		if (brush->is_signed)
			fields[field] = (fields[field] + x % 5 * (endpoint % 2 == reversed)) % 32 - 16;
	}
	for (unsigned field = DSTOR_BC_CHANNELS; mode->deltas && field < DSTOR_BC_FIELD_SHAPE; field++)
		fields[field] -= fields[field % DSTOR_BC_CHANNELS];
}

static bool is_anchor(const struct dstor_bc_mode *mode, unsigned shape, unsigned pixel)
{
	unsigned partition = mode->subsets == 3 ? 64 + shape : shape;

	return !pixel || (mode->subsets > 1 && pixel == dstor_bc_anchors[0][partition]) ||
	       (mode->subsets > 2 && pixel == dstor_bc_anchors[1][partition]);
}

/* Returns the number of bits before the indices. */
static unsigned paint_block(struct brush *brush, unsigned x, unsigned y, uint8_t *bytes)
{
	const struct half *half = brush->half;
	struct writer writer = {memset(bytes, 0, half->bytes), 0};
	unsigned fields[DSTOR_BC_FIELDS];
	unsigned number = (x / 4 + y / 2 * 5 + !below(brush, 8)) % half->mode_count;

	while (brush->modes && !(brush->modes >> number & 1))
		number = (number + 1) % half->mode_count;

	const struct dstor_bc_mode *mode = &half->modes[number];
	unsigned shape = brush->uses[number]++ % (1U << mode->shape_bits);

	choose_endpoints(brush, mode, x, y, fields);
	fields[DSTOR_BC_FIELD_SHAPE] = shape;
	fields[DSTOR_BC_FIELD_PARITY] = below(brush, 64);
	put(&writer, mode->prefix, mode->prefix_bits);
	for (const struct dstor_bc_run *run = mode->layout; run->count; run++)
		put(&writer, fields[run->field] >> run->first, run->count);

	unsigned head_bits = writer.count;

	for (unsigned set = 0; set < 2 && mode->index_bits[set]; set++) {
		for (unsigned pixel = 0; pixel < DSTOR_BC_PIXELS; pixel++) {
			unsigned bits = mode->index_bits[set];
			unsigned slope = zigzag(7 * (4 * x + pixel % 4) + (5 + set) * (4 * y + pixel / 4));
			unsigned level = slope * 5 / 8 + below(brush, 96);

			put(&writer, level >> (8 - bits),
			    bits - (half->mode_count > 1 && is_anchor(mode, shape, pixel)));
		}
	}
	return head_bits;
}

static void add_event(struct brush *brush, unsigned x, unsigned y, size_t left, size_t up, unsigned head_bits,
		      uint8_t *bytes)
{
	size_t size = brush->half->bytes;
	unsigned event = below(brush, 32);

	if (x >= 3 && y >= 5 && (x / 4 + y / 4) % 5 == 0) {
		memcpy(bytes, bytes - 3 * left - 5 * up, size);
	} else if (event < 4 && x && y) {
		memcpy(bytes, bytes - (event % 2 ? left : up), size);
	} else if (event < 8 && x && y) {
		memcpy(bytes, bytes - (event % 2 ? left : up), (head_bits + 7) / 8);
	} else if (event == 8) {
		size_t columns_back = below(brush, x + 1), rows_back = below(brush, y + 1);

		memmove(bytes, bytes - columns_back * left - rows_back * up, size);
	} else if (event < 11) {
		for (size_t i = 0; i < size; i++)
			bytes[i] = (uint8_t)below(brush, 256);
		/* No mode of BC7 starts with 0, and none of BC6H with 19. */
		if (event == 10)
			bytes[0] = brush->half->modes == dstor_bc7_modes ? 0 : 19;
	}
}

void paint_surfaces(struct paint paint, const struct dstor_bcpack_surface *surfaces, size_t count,
		    uint8_t *blocks)
{
	size_t block_bytes = dstor_bcpack_block_bytes(paint.format);

	for (unsigned i = 0; i < 2 && halves[paint.format][i].modes; i++) {
		struct brush brush = {.half = &halves[paint.format][i],
				      .random = paint.seed + i,
				      .modes = paint.modes,
				      .is_signed = paint.signed_halves >> i & 1};
		uint8_t *bytes = blocks + 8 * (size_t)i;

		brush.phase = below(&brush, 512);
		for (const struct dstor_bcpack_surface *s = surfaces; s < surfaces + count; s++) {
			for (unsigned n = 0; n < s->columns * s->rows * s->slices;
			     n++, bytes += block_bytes) {
				unsigned x = n % s->columns, y = n / s->columns;
				unsigned head_bits = paint_block(&brush, x, y, bytes);

				if (paint.eventful)
					add_event(&brush, x, y, block_bytes, s->columns * block_bytes,
						  head_bits, bytes);
			}
		}
	}
}

void paint_overhang(enum dstor_block_format format, struct dstor_bcpack_surface whole,
		    struct dstor_bcpack_surface used, uint8_t *blocks)
{
	size_t block_bytes = dstor_bcpack_block_bytes(format);

	for (size_t row = 0; row < (size_t)whole.rows * whole.slices; row++) {
		size_t kept =
			row % whole.rows < used.rows && row / whole.rows < used.slices ? used.columns : 0;

		memset(blocks + (row * whole.columns + kept) * block_bytes, 0,
		       (whole.columns - kept) * block_bytes);
	}
}

const uint8_t *paint_encode(enum dstor_block_format format, const struct dstor_bcpack_surface *surfaces,
			    size_t count, const uint8_t *blocks, size_t *stream_size)
{
	static struct dstor_bcpack_encoder *encoder;
	static uint8_t *stream;
	size_t bound = dstor_bcpack_bound(format, surfaces, count);

	free(stream);
	stream = malloc(bound);
	if (!stream || (!encoder && dstor_bcpack_encoder_new(&encoder) < 0))
		abort();

	ssize_t size = dstor_bcpack_encode(encoder, format, surfaces, count, blocks, stream, bound);

	if (size <= 0)
		abort();
	*stream_size = (size_t)size;
	return stream;
}
