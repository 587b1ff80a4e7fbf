/*
 * A pass's tables in shared memory. Larger lookups lose: shared memory decides how many patches are in flight, and
 * only those hide the time that a symbol takes.
 *
 * A lane that asks nothing is given an idle distribution, which has every slot for symbol 0 and so leaves the
 * state alone.
 */

/* Tables 0 to 22, as far as the format uses them. The idle context comes after them. */
const uint KEPT_TABLES = IS_BPTC ? TABLE_INDICES : TABLE_MODE + 1 + (LAST_PASS == PASS_BC4 ? 2 : 6);
const uint IDLE_CONTEXT = KEPT_TABLES * CONTEXTS;

/* A set's distributions are followed by an idle one for each ramp, which the classes without any have too. */
const uint SET_DISTRIBUTIONS = INDEX_CONTEXTS_MAX + RAMPS;

/* Those that are searched come after the contexts. */
const uint SEARCHED_SETS = FORMAT == BC1 ? 0 : QUADS != 0 ? SETS - 1 : SETS;
const uint SEARCHED = IDLE_CONTEXT + 1 + SEARCHED_SETS * SET_DISTRIBUTIONS;

bool is_searched(uint set)
{
	return set == 1 || (QUADS == 0 && pass_rank_bits() > 2);
}

uint first_searched(uint set)
{
	return SEARCHED - (SETS - set) * SET_DISTRIBUTIONS;
}

#if SEARCH == 0
shared Lasts searched[SEARCHED];
#else
/* The slot before each symbol's first, less 128. A distribution's last byte is also the next one's first. */
shared int8_t bounds[SEARCHED * SYMBOLS_MAX + 1];
#endif

/*
 * Ranks are kept in quartets. A rank has its entry, less its first slot in the top byte. An entry is a word of
 * Pass.ranks, and from bit 16 the number of slots less 1.
 */
const uint QUARTETS_MAX = QUADS == 0 || FORMAT == BC1 ? 1 : FIRST_PASS == PASS_BC4 ? 2 : 4;
shared uvec4 quartets[QUADS == 0 && LAST_PASS > PASS_COLOUR ? 1 : QUARTETS_MAX * SET_DISTRIBUTIONS];
shared uint quartet_ends[QUARTETS_MAX == 1 ? 1 : SET_DISTRIBUTIONS];

/*
 * The distribution for each class and prediction, which is a level with a margin on each side. Class c has row
 * c + 1, since row 0 is the idle one. Set 1 has only the classes of 2 and 3 bits.
 */
const uint PREDICTIONS = 2 * LEVELS, SET_0_ROWS = 1 + (FORMAT == BC1 ? 8 : CLASSES);
const uint CLASS_ROWS = SET_0_ROWS + (SETS - 1) * (1 + 5);
shared int8_t predicted[CLASS_ROWS * PREDICTIONS];

/* Of each endpoint table's features. Then two for each set: the taps, and their bias. */
const uint TAP_WEIGHTS = TABLE_INDICES - TABLE_ENDPOINTS;
shared ivec4 weights[TAP_WEIGHTS + 2 * 2];

uint first_context(uint table)
{
	return (IS_BPTC || table < TABLE_MODE ? table : table - (TABLE_PARITY - TABLE_MODE)) * CONTEXTS;
}

uint quartet_count()
{
	return 1u << pass_rank_bits() - 2;
}

void keep_searched(uint number, Lasts lasts)
{
#if SEARCH == 0
	searched[number] = lasts;
#else
	[[dont_unroll]] for (uint symbol = 1; symbol <= SYMBOLS_MAX; symbol++)
		bounds[number * SYMBOLS_MAX + symbol] = int8_t(take_last(lasts) - 128);
	bounds[number * SYMBOLS_MAX] = int8_t(255 - 128);
#endif
}

void keep_quartets(uint distribution, Lasts lasts, uint ramp)
{
	uvec4 quartet = uvec4(0);

	if (quartet_count() == 2)
		quartet_ends[distribution] = lasts.x;
	if (quartet_count() == 4)
		quartet_ends[distribution] = ~lasts.x >> 24 | ~lasts.y >> 24 << 10 | ~lasts.z >> 24 << 20;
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
	bool is_kept = first_context(table) < IDLE_CONTEXT && (IS_BPTC || table < TABLE_MODE || table >= TABLE_PARITY);
	Lasts lasts = is_idle ? NOT_GIVEN : load_context(table, context);

	if (is_idle || is_kept)
		keep_searched(is_idle ? IDLE_CONTEXT : first_context(table) + context, lasts);
}

/* Each class has LEVELS tries, and those after the last class are the idle distributions'. */
void expand_class(uint set, uint try)
{
	uint number = try / LEVELS, nth = try % LEVELS, distribution = INDEX_CONTEXTS_MAX + nth, ramp = nth;
	Lasts lasts = NOT_GIVEN;

	if (number < CLASSES) {
		uint class_layout = layout_of(set, number), bits = constants.passes[pass_number].class_bits[number];

		if (nth >= class_layout >> 24)
			return;
		distribution = byte_of(class_layout, 2) + nth;
		ramp = constants.passes[pass_number].class_ramps[number];
		lasts = load_distribution(class_layout & 0xffff, nth, bits - 2);
	}
	if (set < SETS && is_searched(set))
		keep_searched(first_searched(set) + distribution, lasts);
	else if (set == 0)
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
	ivec4 near, far;

	load_weights(table, near, far);
	if (table < TABLE_INDICES) {
		weights[table - TABLE_ENDPOINTS] = near;
	} else {
		far.z += 128 - MIDDLE * (near.x + near.y + near.z + near.w + far.x + far.y);
		weights[TAP_WEIGHTS + 2 * (table - TABLE_INDICES)] = near << 24;
		weights[TAP_WEIGHTS + 2 * (table - TABLE_INDICES) + 1] = far << 24;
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
