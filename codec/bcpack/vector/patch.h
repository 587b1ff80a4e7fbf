/* Decodes a coded patch into the history, step by step, and reads its rows from there. */
#pragma once

#include "codec/bcpack/vector/join.h"
#include "codec/bcpack/vector/lookups.h"
#include "codec/bcpack/vector/tables.h"

/* A pass of 8 bytes has half of the history. */
static uint8_t *history_of(struct decoder *decoder, unsigned pass)
{
	return (uint8_t *)decoder->history + pass * (PATCH_BYTES_MAX / 2);
}

INLINE void store_blocks(struct decoder *decoder, uint8_t *blocks, unsigned size)
{
	EACH_VECTOR(decoder, v) {
		bytes rows[16];

		FOR_UNROLLED(unsigned i = 0; i < size; i++)
			rows[i] = decoder->bytes[i].v[v];
		transpose(rows, size);
		FOR_UNROLLED(unsigned i = 0; i < size; i++)
			store_pieces(blocks + v * WIDTH * size + 16 * i, 16 * size, rows[i]);
	}
}

#define EACH_LANE_IN(bits, first, lane)                                                              \
	for (uint64_t left = (bits), lane; left && ((lane) = (first) + __builtin_ctzll(left), true); \
	     left &= left - 1)

/* The blocks without fields. False if a copy has no source. */
INLINE bool copy_blocks(struct decoder *decoder, uint8_t *blocks, size_t size)
{
	uint64_t copies[BCPACK_LANES / 64] = {0}, literals[BCPACK_LANES / 64] = {0}, wrong = 0;
	union row steps, lanes;

	EACH_VECTOR(decoder, v) {
		bytes kind = decoder->heads.kind.v[v];
		flags is_literal = is(kind, BCPACK_KIND_LITERAL), is_far = greater(kind, all(BCPACK_KIND_UP));
		flags is_copy = greater(kind, all(BCPACK_KIND_NEW)) & ~is_literal;
		bytes across = pick(is_far, decoder->summaries.far_lanes.v[v],
				    only(is(kind, BCPACK_KIND_LEFT), all(1)));

		steps.v[v] = pick(is_far, decoder->summaries.far_steps.v[v], all(1));
		lanes.v[v] = (lane_numbers(v) - across) & 127;
		wrong |= bits_of(is_copy & (is(steps.v[v], 0) | greater(steps.v[v], all(decoder->step)) |
					    greater(lanes.v[v], all(decoder->lane_count - 1))));
		copies[v * WIDTH / 64] |= bits_of(is_copy) << v * WIDTH % 64;
		literals[v * WIDTH / 64] |= bits_of(is_literal) << v * WIDTH % 64;
	}
	if (wrong)
		return false;
	if (literals[0] | literals[1])
		refill(decoder);

	for (size_t word = 0; word < BCPACK_LANES / 64; word++) {
		EACH_LANE_IN(copies[word], 64 * word, lane)
			memcpy(blocks + lane * size,
			       blocks - steps.lane[lane] * (BCPACK_LANES * size) + lanes.lane[lane] * size,
			       size);
		EACH_LANE_IN(literals[word], 64 * word, lane) {
			memcpy(blocks + lane * size, decoder->streams[lane / BCPACK_GROUP_LANES], size);
			decoder->streams[lane / BCPACK_GROUP_LANES] += size;
		}
	}
	return true;
}

static void fill_levels(struct level_row *rows, size_t count, struct levels value)
{
	for (size_t i = 0; i < count; i++)
		for (size_t v = 0; v < VECTORS; v++)
			store(&rows[i], v, value, true);
}

static void start_pass(struct decoder *decoder, const struct bcpack_pass *pass, const struct tables *tables)
{
	struct pass_lookups *lookups = &decoder->all_lookups[pass->type];
	struct summaries *summaries = &decoder->summaries;
	struct levels grey = middle(pass->scale_bits > 8);

	if (!lookups->is_ready)
		prepare_lookups(lookups, pass);
	decoder->pass = pass;
	decoder->lookups = lookups;
	decoder->tables = tables;

	memset(summaries, 0, sizeof(*summaries));
	memset(summaries->surprise, BCPACK_FIRST_SURPRISE, sizeof(summaries->surprise));
	fill_levels(summaries->points.centre, DSTOR_BC_ALPHA, grey);
	fill_levels(&summaries->points.centre[DSTOR_BC_ALPHA], 1, of_bytes(all(BCPACK_OPAQUE)));
	fill_levels(summaries->points.reach, DSTOR_BC_CHANNELS, grey);
	fill_levels(summaries->right, 4, grey);
	fill_levels(summaries->bottom, 4, grey);

	/* What the steps of some passes never set. Lanes past the last vector are in no mode. */
	fill(&decoder->heads.mode, 1, 255);
	EACH_VECTOR(decoder, v)
		decoder->heads.mode.v[v] = decoder->heads.shape.v[v] = decoder->lines.parity[0].v[v] = all(0);
	fill_levels(&decoder->lines.low[0][DSTOR_BC_GREEN], 1, of_bytes(all(0)));
	fill_levels(&decoder->lines.high[0][DSTOR_BC_GREEN], 1, of_bytes(all(255)));
	derive_forms(decoder);
}

INLINE void read_fields_of(struct decoder *decoder, bool is_wide)
{
	read_lines(decoder, is_wide);
	read_ranks(decoder, is_wide);
	join_blocks(decoder, is_wide);
}

static void read_fields(struct decoder *decoder)
{
	if (decoder->pass->scale_bits > 8)
		read_fields_of(decoder, true);
	else
		read_fields_of(decoder, false);
}

INLINE bool finish_step(struct decoder *decoder, uint8_t *blocks, unsigned size)
{
	store_blocks(decoder, blocks, size);
	decoder->active = decoder->used;
	return copy_blocks(decoder, blocks, size);
}

static bool decode_step(struct decoder *decoder, uint8_t *blocks)
{
	read_heads(decoder);
	if (decoder->active.end)
		read_fields(decoder);

	bool is_valid = decoder->pass->bytes == 8 ? finish_step(decoder, blocks, 8)
						  : finish_step(decoder, blocks, 16);

	for (unsigned group = 0; group < BCPACK_GROUPS; group++)
		is_valid &= decoder->streams[group] <= decoder->stream_ends[group];
	return is_valid;
}

static void lay_out_lanes(struct decoder *decoder, unsigned columns, unsigned rows)
{
	unsigned fronts = rows / BCPACK_FRONT_ROWS_MIN;

	if (fronts > BCPACK_LANES / columns)
		fronts = BCPACK_LANES / columns;
	fronts += !fronts;
	decoder->columns = columns;

	decoder->steps = (rows + fronts - 1) / fronts;
	decoder->lane_count = fronts * columns;
	decoder->active = decoder->used = (struct vectors){
		0, (decoder->lane_count - 1) / (GROUP_VECTORS * WIDTH) * GROUP_VECTORS + GROUP_VECTORS};

	for (size_t v = 0; v < VECTORS; v++)
		decoder->is_unused.v[v] = mask_of(greater(lane_numbers(v), all(decoder->lane_count - 1)));
}

/* The streams are copied, so that a step may run past their end before that is noticed. */
static bool take_streams(struct decoder *decoder, struct input *input)
{
	const uint8_t *next = decoder->input;
	uint8_t states[BCPACK_LANES][2];
	uint32_t size;

	if (!take(input, states, 2 * decoder->lane_count))
		return false;
	for (unsigned lane = 0; lane < BCPACK_LANES; lane++) {
		decoder->state_low.lane[lane] = lane < decoder->lane_count ? states[lane][0] : 0;
		decoder->state_high.lane[lane] = lane < decoder->lane_count ? states[lane][1] : 1;
	}
	for (unsigned group = 0; group < BCPACK_GROUPS; group++) {
		if (!take_number(input, 2, &size) || size > (size_t)(decoder->input + PATCH_BYTES_MAX - next))
			return false;
		decoder->streams[group] = next;
		decoder->stream_ends[group] = next += size;
	}
	return !memchr(decoder->state_high.lane, 0, BCPACK_LANES) &&
	       take(input, decoder->input, (size_t)(next - decoder->streams[0])) && !remaining(input);
}

static bool decode_coded(struct decoder *decoder, struct input *input, const struct bcpack_format *format,
			 unsigned columns, unsigned rows)
{
	lay_out_lanes(decoder, columns, rows);
	for (unsigned i = 0; i < format->pass_count; i++)
		if (!take_tables(input, format->passes[i], &decoder->pass_tables[i]))
			return false;
	if (!take_streams(decoder, input))
		return false;

	for (unsigned i = 0; i < format->pass_count; i++) {
		start_pass(decoder, format->passes[i], &decoder->pass_tables[i]);
		for (decoder->step = 0; decoder->step < decoder->steps; decoder->step++)
			if (!decode_step(decoder, history_of(decoder, i) + decoder->step * BCPACK_LANES *
										   decoder->pass->bytes))
				return false;
	}

	refill(decoder);
	EACH_VECTOR(decoder, v)
		if (bits_of(is(decoder->state_high.v[v], 1) & is(decoder->state_low.v[v], 0)) !=
		    UINT64_MAX >> (64 - WIDTH))
			return false;
	return !memcmp(decoder->streams, decoder->stream_ends, sizeof(decoder->streams));
}

/* A row lies across the history diagonally, and wraps from the last step to the first. */
INLINE void copy_row_of(struct decoder *decoder, unsigned row, size_t count, uint8_t *dest, size_t size,
			unsigned passes)
{
	size_t step = row % decoder->steps, lane = row / decoder->steps * decoder->columns;

	while (count) {
		size_t run = decoder->steps - step < count ? decoder->steps - step : count;
		const uint8_t *block = history_of(decoder, 0) + (step * BCPACK_LANES + lane) * size;

		_Pragma("GCC unroll 4") for (size_t i = 0; i < run;
					     i++, block += (BCPACK_LANES + 1) *
							   size) for (unsigned pass = 0; pass < passes;
								      pass++, dest += size)
			memcpy(dest, block + pass * (PATCH_BYTES_MAX / 2), size);
		count -= run;
		lane += run;
		step = 0;
	}
}

/* The first @count blocks of @row. */
static void copy_row(struct decoder *decoder, const struct bcpack_format *format, unsigned row, size_t count,
		     uint8_t *dest)
{
	if (format->pass_count == 2)
		copy_row_of(decoder, row, count, dest, 8, 2);
	else if (format->block_bytes == 8)
		copy_row_of(decoder, row, count, dest, 8, 1);
	else
		copy_row_of(decoder, row, count, dest, 16, 1);
}
