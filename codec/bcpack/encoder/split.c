#include "codec/bcpack/encoder/split.h"

static unsigned take(unsigned __int128 *bits, unsigned count)
{
	unsigned value = (unsigned)*bits & ((1U << count) - 1);

	*bits >>= count;
	return value;
}

static unsigned find_mode(const struct bcpack_pass *pass, uint64_t bits)
{
	unsigned mode = 0;

	while (mode < pass->mode_count &&
	       (bits & ((1U << pass->modes[mode].prefix_bits) - 1)) != pass->modes[mode].prefix)
		mode++;
	return mode;
}

static void take_fields(unsigned __int128 *bits, const struct dstor_bc_mode *mode, unsigned *fields)
{
	uint8_t widths[DSTOR_BC_FIELDS] = {0};

	for (const struct dstor_bc_run *run = mode->layout; run->count; run++) {
		fields[run->field] |= take(bits, run->count) << run->first;
		widths[run->field] += run->count;
	}
	for (unsigned field = DSTOR_BC_CHANNELS; mode->deltas && field < DSTOR_BC_FIELD_SHAPE; field++) {
		unsigned sign = 1U << widths[field] >> 1;
		unsigned sum = fields[field % DSTOR_BC_CHANNELS] + (fields[field] ^ sign) - sign;

		fields[field] = sum & ((1U << mode->bits[0]) - 1);
	}
	if (mode->parity == DSTOR_BC_PARITY_SHARED)
		fields[DSTOR_BC_FIELD_PARITY] *= 3;
}

/* The format leaves the choice of the low endpoint to us. Neighbours agree best on green, then on the sum. */
static bool is_descending(const struct bcpack_line *line, const struct bcpack_form *form, unsigned set)
{
	int parity = (line->parity >> 1) - (line->parity & 1);
	int green = 0, sum = 0;

	for (unsigned channel = 0; channel < DSTOR_BC_CHANNELS; channel++) {
		if (form->set_of_channel[channel] != set)
			continue;
		sum += line->high[channel] - line->low[channel];
		if (channel == DSTOR_BC_GREEN)
			green = sum;
	}
	return (green ? green : sum ? sum : parity) < 0;
}

static void swap_endpoints(struct bcpack_line *line, const struct bcpack_form *form, unsigned set)
{
	for (unsigned channel = 0; channel < DSTOR_BC_CHANNELS; channel++) {
		if (form->set_of_channel[channel] == set) {
			uint16_t low = line->low[channel];

			line->low[channel] = line->high[channel];
			line->high[channel] = low;
		}
	}
	line->parity = (uint8_t)(line->parity >> 1 | (line->parity & 1) << 1);
}

static void rank_ordered(struct bcpack_block *block, const struct bcpack_pass *pass,
			 const struct bcpack_form *form)
{
	struct bcpack_line *line = &block->lines[0];
	struct bcpack_line reversed = *line;
	uint8_t rank_of[8] = {0};

	swap_endpoints(&reversed, form, 0);

	bool first_is_greater = dstor_bcpack_high_is_first(&reversed);

	if (is_descending(line, form, 0))
		*line = reversed;
	line->parity = !first_is_greater;

	const uint8_t *stored_index = pass->stored_index[line->parity][dstor_bcpack_high_is_first(line)];

	for (uint8_t rank = 0; rank < 1 << form->mode->index_bits[0]; rank++)
		rank_of[stored_index[rank]] = rank;
	for (unsigned pixel = 0; pixel < DSTOR_BC_PIXELS; pixel++)
		block->ranks[0][pixel] = rank_of[block->ranks[0][pixel]];
}

static void rank_anchored(struct bcpack_block *block, const struct bcpack_form *form)
{
	for (unsigned set = 0; set < 2 && bcpack_rank_bits(form, set); set++) {
		uint8_t flips[DSTOR_BC_SUBSETS_MAX] = {0};

		for (unsigned subset = 0; subset < form->mode->subsets; subset++) {
			if (is_descending(&block->lines[subset], form, set)) {
				swap_endpoints(&block->lines[subset], form, set);
				flips[subset] = (uint8_t)((1 << bcpack_rank_bits(form, set)) - 1);
			}
		}
		for (unsigned pixel = 0; pixel < DSTOR_BC_PIXELS; pixel++)
			block->ranks[set][pixel] ^= flips[bcpack_subset(form, pixel)];
	}
}

struct bcpack_block dstor_bcpack_split(const struct bcpack_pass *pass, bool is_signed,
				       struct bcpack_bits bits)
{
	unsigned __int128 rest =
		(unsigned __int128)bits.words[1] << 64 | (bits.words[0] ^ (is_signed ? 0x8080 : 0));
	struct bcpack_block block = {.mode = (uint8_t)find_mode(pass, bits.words[0])};
	unsigned fields[DSTOR_BC_FIELDS] = {0};
	bool anchored = pass->mode_count > 1;

	if (block.mode == pass->mode_count)
		return (struct bcpack_block){.kind = BCPACK_KIND_LITERAL};

	const struct dstor_bc_mode *mode = &pass->modes[block.mode];

	rest >>= mode->prefix_bits;
	take_fields(&rest, mode, fields);
	block.shape = (uint8_t)fields[DSTOR_BC_FIELD_SHAPE];

	struct bcpack_form form = dstor_bcpack_form(pass, block.mode, block.shape);

	for (unsigned subset = 0; subset < mode->subsets; subset++) {
		struct bcpack_line *line = &block.lines[subset];

		for (unsigned channel = 0; channel < pass->channels; channel++) {
			const unsigned *first =
				&fields[2 * subset * DSTOR_BC_CHANNELS + form.stored_channel[channel]];
			unsigned shift = pass->scale_bits - form.bits[channel];

			line->low[channel] = (uint16_t)(first[0] << shift);
			line->high[channel] = (uint16_t)(first[DSTOR_BC_CHANNELS] << shift);
		}
		line->parity = fields[DSTOR_BC_FIELD_PARITY] >> 2 * subset & 3;
	}
	for (unsigned set = 0; set < 2 && mode->index_bits[set]; set++) {
		for (unsigned pixel = 0; pixel < DSTOR_BC_PIXELS; pixel++) {
			bool is_anchor = anchored && pixel == form.anchors[bcpack_subset(&form, pixel)];

			block.ranks[set ^ form.stored_set_0][pixel] =
				(uint8_t)take(&rest, mode->index_bits[set] - is_anchor);
		}
	}

	if (anchored)
		rank_anchored(&block, &form);
	else if (mode->parity == DSTOR_BC_PARITY_ORDER)
		rank_ordered(&block, pass, &form);
	return block;
}
