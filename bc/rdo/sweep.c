/*
 * A sweep chooses a patch's blocks in the order in which they are coded, and runs bcpack's model and its
 * search for repeats over each step. So every candidate is priced with the contexts that it will really have.
 *
 * The prices in turn follow from the choices, and the two take many rounds to agree. A step is a diagonal
 * through the whole patch, and so a fair sample: the tables are fitted again every few steps. A rehearsal
 * over the first steps brings them near, and then one sweep makes the choices that stay.
 */
#include "bc/rdo/sweep.h"

#include "base/error.h"
#include "bc/rdo/course.h"
#include "bc/rdo/fresh.h"
#include "codec/bcpack/bcpack.h"
#include "codec/bcpack/encoder/split.h"

#include <float.h>

enum {
	FITS_A_PATCH = 8,
	FIT_BLOCKS_MIN = 512,
	REHEARSAL_FITS = 4,
	NEAR_BLOCKS = 2, /* every far repeat up to this far across and down is tried */
	SHADE_TRIES = 32,
	FIELD_BITS_MIN = 2, /* about the least that a distance or a new block's fields take */
};

struct sweep {
	const struct rdo_part *part;
	struct rdo_course course;
	bool is_last;

	/* These are by place, which is step * BCPACK_LANES + lane. */
	struct rdo_look looks[BCPACK_PATCH_BLOCKS_MAX];
	struct bcpack_line plain_lines[BCPACK_PATCH_BLOCKS_MAX], lines[BCPACK_PATCH_BLOCKS_MAX];

	/* Chains of new blocks and far repeats by shade, newest first. A link is a place plus 1, or 0. */
	uint16_t newest[1 << RDO_SHADE_BITS], older[BCPACK_PATCH_BLOCKS_MAX];
};

/* The choice of one block. */
struct visit {
	struct sweep *sweep;
	unsigned step, lane;
	const struct bcpack_summary *left, *up;
	const float *kind_bits;
	struct rdo_goal goal;
	uint64_t bits;
	float cost;
};

static size_t block_at(const struct sweep *sweep, unsigned step, unsigned lane, bool *is_below)
{
	return dstor_rdo_course_block(&sweep->course, sweep->part->tile->columns, step, lane, is_below);
}

/* The encoder codes a block as a repeat whenever it is one. Otherwise it has the cost @as_new. */
static void offer(struct visit *visit, uint64_t bits, float error, float as_new)
{
	struct sweep *sweep = visit->sweep;
	struct bcpack_block block;
	float cost = as_new;

	sweep->course.plane.bits[visit->step][visit->lane].words[0] = bits;
	dstor_bcpack_find_repeat(&sweep->course.search, visit->lane, &block);
	if (block.kind != BCPACK_KIND_NEW) {
		float distance = block.kind == BCPACK_KIND_FAR
					 ? dstor_rdo_distance_bits(&sweep->course.prices, block.far_lanes,
								   block.far_steps)
					 : 0;

		cost = error + visit->goal.lambda * (visit->kind_bits[block.kind] + distance);
	}
	if (cost < visit->cost) {
		visit->cost = cost;
		visit->bits = bits;
	}
}

static void try_repeat(struct visit *visit, enum bcpack_kind kind, unsigned far_lanes, unsigned far_steps)
{
	const struct sweep *sweep = visit->sweep;
	unsigned step = visit->step - far_steps, lane = (visit->lane - far_lanes) % BCPACK_LANES;

	if (!far_steps || far_steps > visit->step || lane >= sweep->course.wave.geometry.lanes)
		return;

	float bits = visit->kind_bits[kind];
	float error = rdo_distance(sweep->part, &visit->goal, &sweep->looks[step * BCPACK_LANES + lane],
				   visit->cost - visit->goal.lambda * bits);

	if (error + visit->goal.lambda * bits >= visit->cost)
		return;
	if (kind == BCPACK_KIND_FAR)
		bits += dstor_rdo_distance_bits(&sweep->course.prices, far_lanes, far_steps);
	if (error + visit->goal.lambda * bits < visit->cost)
		offer(visit, sweep->course.plane.bits[step][lane].words[0], error, FLT_MAX);
}

static void try_far_repeats(struct visit *visit)
{
	const struct sweep *sweep = visit->sweep;
	unsigned link = sweep->newest[rdo_shade(&visit->goal.look)];

	if (visit->cost <= visit->goal.lambda * (visit->kind_bits[BCPACK_KIND_FAR] + FIELD_BITS_MIN))
		return;
	for (int down = -NEAR_BLOCKS; down <= NEAR_BLOCKS; down++)
		for (int across = -NEAR_BLOCKS; across <= NEAR_BLOCKS; across++)
			if (across + down > 0)
				try_repeat(visit, BCPACK_KIND_FAR, across & 127, across + down);
	for (unsigned tried = 0; link && tried < SHADE_TRIES; tried++, link = sweep->older[link - 1])
		try_repeat(visit, BCPACK_KIND_FAR, (visit->lane - (link - 1)) % BCPACK_LANES,
			   visit->step - (link - 1) / BCPACK_LANES);
}

static void try_fresh(struct visit *visit)
{
	struct sweep *sweep = visit->sweep;
	const struct rdo_part *part = sweep->part;
	unsigned place = visit->step * BCPACK_LANES + visit->lane;
	float kind_cost = visit->goal.lambda * visit->kind_bits[BCPACK_KIND_NEW];
	struct bcpack_line starts[4] = {sweep->plain_lines[place], sweep->lines[place]};
	struct rdo_fresh_job job = {.part = part,
				    .prices = &sweep->course.prices,
				    .wave = &sweep->course.wave,
				    .left = visit->left,
				    .up = visit->up,
				    .goal = &visit->goal,
				    .starts = starts,
				    .start_count = 2,
				    .limit = visit->cost - kind_cost,
				    .is_thorough = sweep->is_last};
	struct rdo_choice choice;

	if (job.limit <= visit->goal.lambda * FIELD_BITS_MIN)
		return;
	if (visit->step) {
		starts[job.start_count++] = sweep->lines[place - BCPACK_LANES];
		if (visit->lane)
			starts[job.start_count++] = sweep->lines[place - BCPACK_LANES - 1];
	}
	if (!dstor_rdo_find_fresh(&job, &choice))
		return;

	struct bcpack_block block = {.lines = {choice.line}};

	memcpy(block.ranks[0], choice.ranks, sizeof(choice.ranks));
	sweep->lines[place] = choice.line;
	offer(visit, dstor_bcpack_join(part->pass, part->is_signed, &block).words[0], choice.error,
	      choice.cost + kind_cost);
}

static uint64_t choose_block(struct sweep *sweep, unsigned lane, size_t block)
{
	const struct bcpack_summary *before = sweep->course.wave.summaries[~sweep->course.wave.step & 1];
	struct bcpack_memory inherited = dstor_bcpack_inherited(&sweep->course.search, lane);
	struct visit visit = {.sweep = sweep,
			      .step = sweep->course.wave.step,
			      .lane = lane,
			      .left = &before[bcpack_left_lane(lane)],
			      .up = &before[lane],
			      .bits = dstor_rdo_load(sweep->part, block),
			      .cost = RDO_FORBIDDEN};

	visit.kind_bits = dstor_rdo_symbol_bits(&sweep->course.prices, BCPACK_TABLE_KIND,
						kind_context(visit.left, visit.up));
	dstor_rdo_goal(sweep->part, block, &visit.goal);
	try_repeat(&visit, BCPACK_KIND_UP, 0, 1);
	try_repeat(&visit, BCPACK_KIND_LEFT, 1, 1);
	try_repeat(&visit, BCPACK_KIND_FAR_AGAIN, inherited.far_lanes, inherited.far_steps);
	try_fresh(&visit);
	try_far_repeats(&visit);
	return visit.bits;
}

static void run_step(struct sweep *sweep)
{
	unsigned step = sweep->course.wave.step;

	FOR_EACH_LANE(&sweep->course.wave, lane) {
		bool is_below;
		size_t block = block_at(sweep, step, lane, &is_below);
		uint64_t bits =
			is_below ? dstor_rdo_load(sweep->part, block) : choose_block(sweep, lane, block);

		sweep->course.plane.bits[step][lane].words[0] = bits;
		dstor_rdo_look(sweep->part, bits, &sweep->looks[step * BCPACK_LANES + lane]);
		if (sweep->is_last && !is_below)
			dstor_rdo_store(sweep->part, block, bits);
	}
	dstor_rdo_course_step(&sweep->course);
	FOR_EACH_LANE(&sweep->course.wave, lane) {
		unsigned place = step * BCPACK_LANES + lane;
		unsigned kind = sweep->course.plane.blocks[step][lane].kind;
		uint16_t *newest = &sweep->newest[rdo_shade(&sweep->looks[place])];

		if (kind == BCPACK_KIND_NEW || kind == BCPACK_KIND_FAR) {
			sweep->older[place] = *newest;
			*newest = (uint16_t)(place + 1);
		}
	}
}

/* Fits the prices again after every @stride steps but the last, to the last @window of them. */
static void run_sweep(struct sweep *sweep, unsigned steps, unsigned stride, unsigned window)
{
	memset(sweep->newest, 0, sizeof(sweep->newest));
	dstor_rdo_course_start(&sweep->course);
	for (unsigned step = 1; step <= steps; step++) {
		unsigned sample = smaller((int)step, (int)window);

		run_step(sweep);
		if (step % stride == 0 && step < steps)
			dstor_rdo_course_fit(&sweep->course, step - sample, sample);
	}
}

static void optimise_patch(struct sweep *sweep)
{
	const struct rdo_part *part = sweep->part;
	const struct bcpack_geometry *geometry = &sweep->course.wave.geometry;

	for (unsigned step = 0; step < geometry->steps; step++) {
		FOR_EACH_LANE(&sweep->course.wave, lane) {
			unsigned place = step * BCPACK_LANES + lane;
			bool is_below;
			struct bcpack_bits bits = {
				{dstor_rdo_load(part, block_at(sweep, step, lane, &is_below))}};

			sweep->course.plane.bits[step][lane] = bits;
			sweep->plain_lines[place] =
				dstor_bcpack_split(part->pass, part->is_signed, bits).lines[0];
			sweep->lines[place] = sweep->plain_lines[place];
		}
	}
	dstor_bcpack_choose_kinds(&sweep->course.matcher, part->pass, part->is_signed, geometry,
				  &sweep->course.plane);
	dstor_rdo_course_fit(&sweep->course, 0, geometry->steps);

	unsigned stride = (unsigned)larger((int)geometry->steps / FITS_A_PATCH,
					   (FIT_BLOCKS_MIN - 1) / (int)geometry->lanes + 1);
	unsigned rehearsal = (unsigned)smaller((int)geometry->steps, REHEARSAL_FITS * (int)stride);

	sweep->is_last = false;
	run_sweep(sweep, rehearsal, stride, stride);
	dstor_rdo_course_fit(&sweep->course, 0, rehearsal);
	sweep->is_last = true;
	run_sweep(sweep, geometry->steps, 2 * stride, geometry->steps);
}

int dstor_rdo_sweep(const struct rdo_part *part)
{
	DSTOR_CLEANUP(dstor_bcpack_encoder_freep) struct dstor_bcpack_encoder *fitter = NULL;
	DSTOR_CLEANUP(dstor_freep) struct sweep *sweep = calloc(1, sizeof(*sweep));

	if (!sweep || dstor_bcpack_encoder_new(&fitter) < 0)
		return dstor_fail(ENOMEM, "out of memory for optimising a tile");
	sweep->part = part;
	dstor_rdo_course_init(&sweep->course, fitter, part->pass, part->is_signed);
	while (dstor_rdo_course_next_patch(&sweep->course, part->tile->columns, part->tile->rows))
		optimise_patch(sweep);
	return 0;
}
