/* The order of the blocks, and the symbols that come before a block's endpoints. */
#include "codec/bcpack/model/parts.h"

struct bcpack_geometry dstor_bcpack_geometry(unsigned columns, unsigned rows)
{
	unsigned fronts = clamp((int)rows / BCPACK_FRONT_ROWS_MIN, 1, BCPACK_LANES / (int)columns);

	return (struct bcpack_geometry){columns, rows, (rows + fronts - 1) / fronts, fronts * columns};
}

static unsigned row_in_front(const struct bcpack_geometry *geometry, unsigned step, unsigned lane)
{
	return (step + geometry->steps - lane % geometry->columns % geometry->steps) % geometry->steps;
}

unsigned dstor_bcpack_row(const struct bcpack_geometry *geometry, unsigned step, unsigned lane)
{
	return lane / geometry->columns * geometry->steps + row_in_front(geometry, step, lane);
}

unsigned dstor_bcpack_left_lane(const struct bcpack_geometry *geometry, unsigned lane)
{
	return lane % geometry->columns ? lane - 1 : lane;
}

unsigned dstor_bcpack_up_lane(const struct bcpack_geometry *geometry, unsigned step, unsigned lane)
{
	return row_in_front(geometry, step, lane) ? lane : dstor_bcpack_left_lane(geometry, lane);
}

void dstor_bcpack_wave_start(struct bcpack_wave *wave)
{
	const uint16_t grey = BCPACK_GREY;

	wave->step = 0;
	FOR_EACH_LANE(wave, i)
		wave->summaries[1][i] = (struct bcpack_summary){.centre = {grey, grey, grey, BCPACK_OPAQUE},
								.right = {grey, grey, grey, grey},
								.bottom = {grey, grey, grey, grey}};
}

static uint16_t bucket_of(unsigned value)
{
	uint16_t bucket = value < 8 ? (uint16_t)value : 8;

	if (value >= 128)
		return BCPACK_ESCAPE;
	while (value >= dstor_bcpack_buckets.base[bucket] + (1U << dstor_bcpack_buckets.raw_bits[bucket]))
		bucket++;
	return bucket;
}

void dstor_bcpack_code_values(struct bcpack_wave *wave, enum bcpack_table table,
			      struct bcpack_question *questions, const uint8_t *bits)
{
	struct bcpack_question buckets[BCPACK_LANES], low[BCPACK_LANES], high[BCPACK_LANES];

	FOR_EACH_LANE(wave, i) {
		buckets[i] = questions[i];
		buckets[i].answer = bucket_of(questions[i].answer);
	}
	wave->coder->symbols(wave, table, buckets);

	FOR_EACH_LANE(wave, i) {
		unsigned bucket = buckets[i].answer;
		int count = bucket == BCPACK_ESCAPE ? bits[i] : dstor_bcpack_buckets.raw_bits[bucket];
		unsigned rest = questions[i].answer - dstor_bcpack_buckets.base[bucket];

		low[i] = (struct bcpack_question){count > 0, (uint8_t)smaller(count, 8), rest & 0xff};
		high[i] =
			(struct bcpack_question){count > 8, (uint8_t)larger(count - 8, 0), rest >> 8 & 0xff};
	}
	wave->coder->raw_bits(wave, low);
	wave->coder->raw_bits(wave, high);

	FOR_EACH_LANE(wave, i)
		questions[i].answer = (uint16_t)(dstor_bcpack_buckets.base[buckets[i].answer] +
						 low[i].answer + 256 * high[i].answer);
}

static void code_kinds(struct bcpack_wave *wave)
{
	struct bcpack_question questions[BCPACK_LANES];

	FOR_EACH_LANE(wave, i) {
		const struct bcpack_lane *lane = &wave->lanes[i];
		int context = 4 * lane->left->kind_family + lane->up->kind_family;

		questions[i] = (struct bcpack_question){true, (uint8_t)context, lane->block->kind};
	}
	wave->coder->symbols(wave, BCPACK_TABLE_KIND, questions);

	FOR_EACH_LANE(wave, i) {
		struct bcpack_lane *lane = &wave->lanes[i];
		uint8_t kind = (uint8_t)questions[i].answer;

		lane->block->kind = kind;
		lane->has_fields = kind < BCPACK_KIND_LEFT;

		/* This is final for a block without fields. */
		*lane->summary = kind == BCPACK_KIND_LEFT ? *lane->left : *lane->up;
		lane->summary->kind_family = dstor_bcpack_kind_families[kind];
	}
}

static void code_far_distances(struct bcpack_wave *wave)
{
	struct bcpack_question lanes[BCPACK_LANES], steps[BCPACK_LANES];
	uint8_t bits[BCPACK_LANES];

	FOR_EACH_LANE(wave, i) {
		const struct bcpack_block *block = wave->lanes[i].block;

		bits[i] = 7;
		lanes[i] = (struct bcpack_question){block->kind == BCPACK_KIND_FAR, 0,
						    fold(block->far_lanes, 7)};
	}
	dstor_bcpack_code_values(wave, BCPACK_TABLE_FAR_LANES, lanes, bits);

	/* As many steps as lanes back is the same row. */
	FOR_EACH_LANE(wave, i)
		steps[i] = (struct bcpack_question){
			lanes[i].asked, (uint8_t)smaller(lanes[i].answer, 15),
			fold(wave->lanes[i].block->far_steps - unfold(lanes[i].answer), 6)};
	dstor_bcpack_code_values(wave, BCPACK_TABLE_FAR_STEPS, steps, bits);

	FOR_EACH_LANE(wave, i) {
		struct bcpack_lane *lane = &wave->lanes[i];
		bool left_is_far = lane->left->kind_family == dstor_bcpack_kind_families[BCPACK_KIND_FAR];
		const struct bcpack_summary *from = left_is_far ? lane->left : lane->up;
		int across = unfold(lanes[i].answer);

		lane->block->far_lanes = lanes[i].asked ? across & 127 : from->far_lanes;
		lane->block->far_steps =
			lanes[i].asked ? (across + unfold(steps[i].answer)) & 63 : from->far_steps;
		lane->summary->far_lanes = lane->block->far_lanes;
		lane->summary->far_steps = lane->block->far_steps;
	}
}

static void code_literals(struct bcpack_wave *wave, struct bcpack_bits *bits)
{
	struct bcpack_question questions[BCPACK_LANES];
	bool any = false;

	FOR_EACH_LANE(wave, i)
		any |= wave->lanes[i].block->kind == BCPACK_KIND_LITERAL;

	for (unsigned byte = 0; any && byte < wave->pass->bytes; byte++) {
		FOR_EACH_LANE(wave, i)
			questions[i] =
				(struct bcpack_question){wave->lanes[i].block->kind == BCPACK_KIND_LITERAL, 8,
							 bits[i].words[byte / 8] >> byte % 8 * 8 & 0xff};
		wave->coder->raw_bits(wave, questions);
		FOR_EACH_LANE(wave, i)
			bits[i].words[byte / 8] |= (uint64_t)questions[i].answer << byte % 8 * 8;
	}
}

static void code_modes(struct bcpack_wave *wave)
{
	struct bcpack_question questions[BCPACK_LANES];

	FOR_EACH_LANE(wave, i) {
		const struct bcpack_lane *lane = &wave->lanes[i];
		int context = 4 * lane->left->mode_family + lane->up->mode_family;

		questions[i] =
			(struct bcpack_question){lane->has_fields, (uint8_t)context, lane->block->mode};
	}
	wave->coder->symbols(wave, BCPACK_TABLE_MODE, questions);

	FOR_EACH_LANE(wave, i) {
		struct bcpack_lane *lane = &wave->lanes[i];

		lane->block->mode = (uint8_t)smaller(questions[i].answer, wave->pass->mode_count - 1);
		if (lane->has_fields)
			lane->summary->mode_family = wave->pass->modes[lane->block->mode].family;
	}
}

static void code_shapes(struct bcpack_wave *wave)
{
	struct bcpack_question high[BCPACK_LANES], low[BCPACK_LANES];

	FOR_EACH_LANE(wave, i) {
		const struct bcpack_lane *lane = &wave->lanes[i];
		const struct dstor_bc_mode *mode = &wave->pass->modes[lane->block->mode];

		high[i] = (struct bcpack_question){lane->has_fields && mode->shape_bits > 4,
						   lane->block->mode, lane->block->shape >> 4};
	}
	wave->coder->symbols(wave, BCPACK_TABLE_SHAPE_HIGH, high);

	FOR_EACH_LANE(wave, i) {
		const struct bcpack_lane *lane = &wave->lanes[i];
		const struct dstor_bc_mode *mode = &wave->pass->modes[lane->block->mode];

		low[i] = (struct bcpack_question){lane->has_fields && mode->shape_bits,
						  (uint8_t)(4 * mode->shape_family + high[i].answer),
						  lane->block->shape & 15};
	}
	wave->coder->symbols(wave, BCPACK_TABLE_SHAPE_LOW, low);

	FOR_EACH_LANE(wave, i) {
		struct bcpack_block *block = wave->lanes[i].block;
		unsigned mask = (1U << wave->pass->modes[block->mode].shape_bits) - 1;

		block->shape = (uint8_t)((16 * high[i].answer + low[i].answer) & mask);
	}
}

void dstor_bcpack_wave_step(struct bcpack_wave *wave, struct bcpack_block *blocks, struct bcpack_bits *bits)
{
	const struct bcpack_summary *before = wave->summaries[~wave->step & 1];

	FOR_EACH_LANE(wave, i) {
		struct bcpack_lane *lane = &wave->lanes[i];

		lane->block = &blocks[i];
		lane->left = &before[dstor_bcpack_left_lane(&wave->geometry, i)];
		lane->up = &before[dstor_bcpack_up_lane(&wave->geometry, wave->step, i)];
		lane->summary = &wave->summaries[wave->step & 1][i];
	}

	code_kinds(wave);
	code_far_distances(wave);
	code_literals(wave, bits);
	if (wave->pass->mode_count > 1) {
		code_modes(wave);
		code_shapes(wave);
	}
	FOR_EACH_LANE(wave, i)
		wave->lanes[i].form = dstor_bcpack_form(wave->pass, blocks[i].mode, blocks[i].shape);
	dstor_bcpack_code_lines(wave);
	dstor_bcpack_code_ranks(wave);
	wave->step++;
}
