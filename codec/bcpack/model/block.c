#include "codec/bcpack/model/block.h"

#include <string.h>

struct bcpack_form dstor_bcpack_form(const struct bcpack_pass *pass, unsigned mode, unsigned shape)
{
	static const uint8_t rotated[4] = {DSTOR_BC_ALPHA, DSTOR_BC_RED, DSTOR_BC_GREEN, DSTOR_BC_BLUE};
	struct bcpack_form form = {.mode = &pass->modes[mode], .stored_channel = {0, 1, 2, 3}};

	if (form.mode->subsets > 1) {
		unsigned partition = form.mode->subsets == 3 ? 64 + shape : shape;

		form.partition = dstor_bc_partitions[partition];
		form.anchors[1] = dstor_bc_anchors[0][partition];
		form.anchors[2] = dstor_bc_anchors[1][partition];
	}
	if (form.mode->index_bits[1]) {
		uint8_t lone = rotated[shape & 3];

		form.stored_channel[DSTOR_BC_ALPHA] = lone;
		form.stored_channel[lone] = DSTOR_BC_ALPHA;
		for (unsigned channel = 0; channel < DSTOR_BC_CHANNELS; channel++)
			form.set_of_channel[channel] = (channel == lone) != (lone == DSTOR_BC_GREEN);
		form.stored_set_0 = (shape >= 4) != (lone == DSTOR_BC_GREEN);
	}
	for (unsigned channel = 0; channel < DSTOR_BC_CHANNELS; channel++)
		form.bits[channel] = form.mode->bits[form.stored_channel[channel]];
	return form;
}

static uint64_t stored_order(const uint16_t *endpoint)
{
	return (uint64_t)endpoint[DSTOR_BC_RED] << 32 | (uint64_t)endpoint[DSTOR_BC_GREEN] << 16 |
	       endpoint[DSTOR_BC_BLUE];
}

bool dstor_bcpack_high_is_first(const struct bcpack_line *line)
{
	return (stored_order(line->high) > stored_order(line->low)) != line->parity;
}

/* A block's values as its format's specification names them. */
struct stored {
	unsigned fields[DSTOR_BC_FIELDS];
	uint8_t indices[2][DSTOR_BC_PIXELS];
};

static void store_line(struct stored *stored, const struct bcpack_pass *pass, const struct bcpack_form *form,
		       unsigned subset, const struct bcpack_line *line, const bool *high_is_first)
{
	for (unsigned channel = 0; channel < pass->channels; channel++) {
		unsigned *first =
			&stored->fields[2 * subset * DSTOR_BC_CHANNELS + form->stored_channel[channel]];
		unsigned shift = pass->scale_bits - form->bits[channel];
		bool swap = high_is_first[form->set_of_channel[channel]];

		first[0] = (swap ? line->high : line->low)[channel] >> shift;
		first[DSTOR_BC_CHANNELS] = (swap ? line->low : line->high)[channel] >> shift;
	}

	unsigned parity = high_is_first[0] ? line->parity >> 1 | (line->parity & 1) << 1 : line->parity;

	stored->fields[DSTOR_BC_FIELD_PARITY] |= parity << 2 * subset;
}

/* BC1 and BC4 choose their palette by the order of the endpoints. */
static void store_ordered(struct stored *stored, const struct bcpack_pass *pass,
			  const struct bcpack_form *form, const struct bcpack_block *block)
{
	const struct bcpack_line *line = &block->lines[0];
	bool swap = dstor_bcpack_high_is_first(line);

	store_line(stored, pass, form, 0, line, &swap);
	for (unsigned pixel = 0; pixel < DSTOR_BC_PIXELS; pixel++)
		stored->indices[0][pixel] = pass->stored_index[line->parity][swap][block->ranks[0][pixel]];
}

/* BC6H and BC7 order the endpoints so that each anchor's index lies in the lower half. */
static void store_anchored(struct stored *stored, const struct bcpack_pass *pass,
			   const struct bcpack_form *form, const struct bcpack_block *block)
{
	bool swap[DSTOR_BC_SUBSETS_MAX][2] = {0};

	for (unsigned set = 0; set < 2 && bcpack_rank_bits(form, set); set++) {
		unsigned top = (1U << bcpack_rank_bits(form, set)) - 1;
		const uint8_t *ranks = block->ranks[set];

		for (unsigned subset = 0; subset < form->mode->subsets; subset++)
			swap[subset][set] = ranks[form->anchors[subset]] > top / 2;
		for (unsigned pixel = 0; pixel < DSTOR_BC_PIXELS; pixel++)
			stored->indices[set ^ form->stored_set_0][pixel] =
				(uint8_t)(swap[bcpack_subset(form, pixel)][set] ? top - ranks[pixel]
										: ranks[pixel]);
	}
	for (unsigned subset = 0; subset < form->mode->subsets; subset++)
		store_line(stored, pass, form, subset, &block->lines[subset], swap[subset]);
	if (form->mode->deltas)
		for (unsigned field = DSTOR_BC_CHANNELS; field < DSTOR_BC_FIELD_SHAPE; field++)
			stored->fields[field] -= stored->fields[field % DSTOR_BC_CHANNELS];
	stored->fields[DSTOR_BC_FIELD_SHAPE] = block->shape;
}

struct writer {
	unsigned __int128 bits;
	unsigned count;
};

static void put(struct writer *writer, unsigned value, unsigned count)
{
	writer->bits |= (unsigned __int128)(value & ((1U << count) - 1)) << writer->count;
	writer->count += count;
}

struct bcpack_bits dstor_bcpack_join(const struct bcpack_pass *pass, bool is_signed,
				     const struct bcpack_block *block)
{
	struct bcpack_form form = dstor_bcpack_form(pass, block->mode, block->shape);
	const struct dstor_bc_mode *mode = form.mode;
	struct stored stored = {0};
	struct writer writer = {0};
	bool anchored = pass->mode_count > 1;

	if (anchored)
		store_anchored(&stored, pass, &form, block);
	else if (mode->parity == DSTOR_BC_PARITY_ORDER)
		store_ordered(&stored, pass, &form, block);
	else
		memcpy(stored.indices, block->ranks, sizeof(stored.indices));

	put(&writer, mode->prefix, mode->prefix_bits);
	for (const struct dstor_bc_run *run = mode->layout; run->count; run++)
		put(&writer, stored.fields[run->field] >> run->first, run->count);
	for (unsigned set = 0; set < 2 && mode->index_bits[set]; set++) {
		for (unsigned pixel = 0; pixel < DSTOR_BC_PIXELS; pixel++) {
			bool is_anchor = anchored && pixel == form.anchors[bcpack_subset(&form, pixel)];

			put(&writer, stored.indices[set][pixel], mode->index_bits[set] - is_anchor);
		}
	}
	if (is_signed)
		writer.bits ^= 0x8080;
	return (struct bcpack_bits){{(uint64_t)writer.bits, (uint64_t)(writer.bits >> 64)}};
}
