/*
 * A pass's tables in shared memory. Larger lookups lose: shared memory decides how many patches are in
 * flight, and only those hide the time that a symbol takes. On a graphics queue, four patches of BC7 fit in
 * NVIDIA's 48 KiB with 64 bytes each to spare.
 *
 * A lane that asks nothing is given an idle distribution, which has every slot for symbol 0 and so leaves the
 * state alone.
 */

/* Tables 0 to 22, as far as the format uses them. The idle context comes after them. */
const uint KEPT_TABLES = IS_BPTC ? TABLE_INDICES : TABLE_MODE + 1 + (LAST_PASS == PASS_BC4 ? 2 : 6);
const uint IDLE_CONTEXT = KEPT_TABLES * CONTEXTS;

/* A set's distributions are followed by an idle one for each ramp, which the classes without any have too. */
const uint SET_DISTRIBUTIONS = INDEX_CONTEXTS_MAX + RAMPS;

/* Contexts are searched. So are the distributions of a pass with ranks of 4 bits, which follow them. */
const uint FIRST_SEARCHED_RANKS = IDLE_CONTEXT + 1;
shared Lasts searched[FIRST_SEARCHED_RANKS + (IS_BPTC || FORMAT == BC2 ? SETS * SET_DISTRIBUTIONS : 0)];

/*
 * The other passes keep their ranks in quartets, which are quicker. A rank has its entry, less its first slot
 * in the top byte. An entry is a word of Pass.ranks, and from bit 16 the number of slots less 1.
 */
const uint QUARTETS_MAX = FIRST_PASS == PASS_BC4 ? 2 : 1;
shared uvec4 quartets[IS_BPTC ? 1 : QUARTETS_MAX * SET_DISTRIBUTIONS];
shared uint first_quartet_lasts[QUARTETS_MAX > 1 ? SET_DISTRIBUTIONS : 1];

/*
 * The distribution for each class and prediction, which is a level with a margin on each side. Class c has
 * row c + 1, since row 0 is the idle one. Set 1 has only the classes of 2 and 3 bits.
 */
const uint PREDICTIONS = 2 * LEVELS, SET_0_ROWS = 1 + (FORMAT == BC1 ? 8 : CLASSES);
const uint CLASS_ROWS = SET_0_ROWS + (SETS - 1) * (1 + 5);
shared int8_t predicted[CLASS_ROWS * PREDICTIONS];

/* Two for each set: the taps, and their bias. Then each endpoint table's features. */
const uint FEATURE_WEIGHTS = 2 * SETS;
shared ivec4 weights[FEATURE_WEIGHTS + (IS_BPTC ? TABLE_INDICES - TABLE_ENDPOINTS : 6)];

uint first_context(uint table)
{
	return (IS_BPTC || table < TABLE_MODE ? table : table - (TABLE_PARITY - TABLE_MODE)) * CONTEXTS;
}

/* 0 if the ranks are searched. */
uint quartet_count()
{
	return pass_rank_bits() < 4 ? pass_rank_bits() - 1 : 0;
}

uint searched_ranks(uint set, uint distribution)
{
	return FIRST_SEARCHED_RANKS + set * SET_DISTRIBUTIONS + distribution;
}

void keep_quartets(uint distribution, Lasts lasts, uint ramp)
{
	uvec4 quartet = uvec4(0);

	if (quartet_count() > 1)
		first_quartet_lasts[distribution] = lasts.x;
	[[dont_unroll]] for (uint rank = 0, first = 0; rank < 4 * quartet_count(); rank++) {
		uint count = take_last(lasts) + 1 - first;
		uint entry = count - 1 << 16 | constants.passes[pass_number].ranks[ramp * SYMBOLS_MAX + rank];

		/* A rank without slots gets the greatest entry, and so is never found. */
		quartet = uvec4(quartet.yzw, (count == 0 ? 0xffffff : entry) - (first << 24));
		quartets[distribution * quartet_count() + rank / 4] = quartet;
		first += count;
	}
}

/* The tables that are not kept are only checked. */
void expand_context(uint table, uint context)
{
	bool is_idle = table == TABLE_INDICES;
	bool is_kept = first_context(table) < IDLE_CONTEXT &&
		       (IS_BPTC || table < TABLE_MODE || table >= TABLE_PARITY);
	Lasts lasts = is_idle ? NOT_GIVEN : load_context(table, context);

	if (is_idle || is_kept)
		searched[is_idle ? IDLE_CONTEXT : first_context(table) + context] = lasts;
}

/* Each class has LEVELS tries, and those after the last class are the idle distributions'. */
void expand_class(uint set, uint try)
{
	uint number = try / LEVELS, nth = try % LEVELS, distribution = INDEX_CONTEXTS_MAX + nth, ramp = nth;
	Lasts lasts = NOT_GIVEN;

	if (number < CLASSES) {
		uint class_layout = layout_of(set, number);
		uint bits = constants.passes[pass_number].class_bits[number];

		if (nth >= class_layout >> 24)
			return;
		distribution = byte_of(class_layout, 2) + nth;
		ramp = constants.passes[pass_number].class_ramps[number];
		lasts = load_distribution(class_layout & 0xffff, nth, bits - 2);
	}
	if (set >= SETS)
		return;
	if (quartet_count() == 0)
		searched[searched_ranks(set, distribution)] = lasts;
	else
		keep_quartets(distribution, lasts, ramp);
}

uint distribution_for(uint row, uint prediction)
{
	uint set = uint(row >= SET_0_ROWS), number = row - set * SET_0_ROWS - 1;

	if (number >= CLASSES)
		return INDEX_CONTEXTS_MAX;

	uint class_layout = layout_of(set, number), count = class_layout >> 24;
	uint level = clamp(int(prediction) - MIDDLE, 0, int(LEVELS) - 1);

	return count == 0 ? INDEX_CONTEXTS_MAX + constants.passes[pass_number].class_ramps[number]
			  : byte_of(class_layout, 2) + level * count / LEVELS;
}

/* A sum of taps counts modulo 256, so their weights go to the top byte. The bias also adds the margin. */
void expand_weights(uint table)
{
	uint set = table - TABLE_INDICES, number = FEATURE_WEIGHTS + table - TABLE_ENDPOINTS;
	ivec4 near, far;

	load_weights(table, near, far);
	if (set < SETS) {
		far.z += 128 - MIDDLE * (near.x + near.y + near.z + near.w + far.x + far.y);
		weights[2 * set] = near << 24;
		weights[2 * set + 1] = far << 24;
	} else if (number < weights.length()) {
		weights[number] = near;
	}
}

void expand_tables()
{
	const uint TRIES = CLASSES * LEVELS + RAMPS;

	[[dont_unroll]] for (uint i = lane; i <= TABLE_INDICES * CONTEXTS; i += LANES)
		expand_context(i / CONTEXTS, i % CONTEXTS);
	[[dont_unroll]] for (uint i = lane; i < 2 * TRIES; i += LANES)
		expand_class(i / TRIES, i % TRIES);
	[[dont_unroll]] for (uint i = lane; i < predicted.length(); i += LANES)
		predicted[i] = int8_t(distribution_for(i / PREDICTIONS, i % PREDICTIONS));
	if (lane >= TABLE_ENDPOINTS && lane < TABLES)
		expand_weights(lane);
}
