/*
 * A patch's tables. One invocation walks them, since each entry's place follows from the one before. Then all
 * expand them in shared memory.
 *
 * A context has 16 bytes there, which one load fetches before the slot is known. Larger lookups lose: shared
 * memory decides how many patches are in flight, and only those hide the time that a symbol takes.
 */

/* Only the tables that the pass asks for are kept. */
const uint KEPT_PLAIN_CONTEXTS = (TABLE_MODE + 1 + PASS_VALUES) * CONTEXTS;

/* A class repeats its first and last level, so that a predicted one needs no clamping. */
const uint LEVEL_MARGIN = 8, CLASS_CONTEXTS = LEVELS + 2 * LEVEL_MARGIN;
const uint KEPT_CONTEXTS = KEPT_PLAIN_CONTEXTS + PASS_CLASSES * CLASS_CONTEXTS;
const uint NOT_GIVEN = 0;

/*
 * A plain context has the last slot of each symbol, a byte each. One of indices has four spans. Until they
 * are expanded, x says where the context's distribution lies in the source.
 */
shared uvec4 lookups[KEPT_CONTEXTS];
shared ivec4 weights[PASS_VALUES + 2]; /* of each value's features; then the taps and their bias */

/* By a number's bits, which only the escape needs. From bits 0, 8 and 24: raw bits, base and surprise. */
const uint VALUE_BITS_MIN = 5;
shared uint buckets[3][16];

bool is_kept(uint table)
{
	return table < TABLE_MODE || (table >= TABLE_PARITY && table < TABLE_ENDPOINTS + PASS_VALUES) ||
	       table == TABLE_INDICES;
}

uint first_context(uint table)
{
	if (table == TABLE_INDICES)
		return KEPT_PLAIN_CONTEXTS;
	return (table < TABLE_MODE ? table : table - (TABLE_PARITY - TABLE_MODE)) * CONTEXTS;
}

uint book_symbols(uint book)
{
	return min(4u << book, 16);
}

void clear_tables()
{
	for (uint context = lane; context < KEPT_CONTEXTS; context += LANES)
		lookups[context].x = NOT_GIVEN;
	if (lane < weights.length())
		weights[lane] = ivec4(0);
	if (lane < 3 * 16) {
		uint symbol = lane % 16;
		uint raw_bits = symbol == ESCAPE ? VALUE_BITS_MIN + lane / 16
						 : uint(constants.bucket_raw_bits[symbol]);

		buckets[lane / 16][symbol] = raw_bits | uint(constants.bucket_bases[symbol]) << 8 |
					     uint(constants.surprises[symbol]) << 24;
	}
}

void walk_weights(inout uint position, uint table)
{
	for (uint i = 0; i < uint(constants.table_weights[table]); i++) {
		int weight = wrap(int(byte_at(position++)));

		if (table < TABLE_INDICES && abs(weight) > FEATURE_WEIGHT_MAX)
			corrupt = true;
		if (is_kept(table))
			weights[min(table - TABLE_ENDPOINTS, PASS_VALUES) + i / 4][i % 4] = weight;
	}
}

void walk_distribution(inout uint position, uint book)
{
	if (byte_at(position++) != SPELLED)
		return;
	for (uint symbol = 1, before = 0; symbol < book_symbols(book); symbol++) {
		uint last = byte_at(position++);

		if (last < before)
			corrupt = true;
		before = last;
	}
}

/* 16 contexts, of which those in @starts have a distribution, and the others that of the one before. */
void walk_contexts(inout uint position, uint starts, uint book, bool keep, uint first)
{
	for (uint context = 0, origin = NOT_GIVEN; context < CONTEXTS; context++) {
		if ((starts >> context & 1) != 0) {
			origin = position;
			walk_distribution(position, book);
		}
		if (keep)
			lookups[first + context].x = origin;
	}
}

void walk_classes(inout uint position, uint table)
{
	uvec2 depths = u64_at(position);

	position += 8;
	for (uint number = 0, total = 0; number < CLASSES; number++) {
		uint count = 1u << ((number < 8 ? depths.x : depths.y) >> number % 8 * 4 & 15) >> 1;
		uint bits = uint(constants.class_bits[number]);

		total += count;
		if (count > LEVELS || total > INDEX_CONTEXTS_MAX || (count != 0 && bits == 0))
			corrupt = true;
		else if (count != 0) /* the quotient has a bit for every (LEVELS / count)th level */
			walk_contexts(position, 0xffff / ((1u << LEVELS / count) - 1), bits - 2,
				      is_kept(table),
				      first_context(table) + number * CLASS_CONTEXTS + LEVEL_MARGIN);
	}
}

/* Moves the taps' weights to the top byte. The bias then also centres the positions and the levels. */
void scale_taps()
{
	ivec4 near = weights[PASS_VALUES], far = weights[PASS_VALUES + 1];

	far.z += (int(LEVEL_MARGIN) + MIDDLE << TAP_WEIGHT_BITS) -
		 MIDDLE * (near.x + near.y + near.z + near.w + far.x + far.y);
	weights[PASS_VALUES] = near << 24;
	weights[PASS_VALUES + 1] = far << 24;
}

/* Gives the position after the tables. */
uint walk_tables(uint position)
{
	uint present = u32_at(position);

	position += 4;
	if (present >> TABLES != 0)
		corrupt = true;
	for (present &= (1u << TABLES) - 1; present != 0; present &= present - 1) {
		uint table = findLSB(present);

		walk_weights(position, table);
		if (table >= TABLE_INDICES) {
			walk_classes(position, table);
		} else {
			uint starts = u16_at(position);

			position += 2;
			walk_contexts(position, starts, uint(constants.table_books[table]), is_kept(table),
				      first_context(table));
		}
	}
	scale_taps();
	return position;
}

/* The last slot of each symbol, a byte each. */
uvec4 load_distribution(uint origin, uint book)
{
	if (origin == NOT_GIVEN)
		return uvec4(~0u);

	uint entry = byte_at(origin);

	if (entry != SPELLED)
		return constants.books[book * SPELLED + entry];

	uvec4 lasts = uvec4(0);

	for (uint symbol = 0; symbol < 16; symbol++) {
		uint last = symbol + 1 < book_symbols(book) ? byte_at(origin + 1 + symbol) : 255;

		lasts = lasts >> 8 | uvec4(lasts.yzw, last) << 24;
	}
	return lasts;
}

/*
 * A span has a symbol's first slot in its top byte. Below that lie, inverted, its number of slots from bit
 * 10, its rank from bit 8, and its position. A symbol without slots repeats the first span.
 */
uvec4 spans_of(uint lasts, uint ramp)
{
	uvec4 spans;
	uint first = 0;

	[[unroll]] for (uint rank = 0; rank < 4; rank++) {
		uint count = byte_of(lasts, rank) + 1 - first;
		uint span = first << 24 | ~(count << 10 | rank << 8 | byte_of(ramp, rank)) & 0xffffff;

		spans[rank] = rank == 0 || count != 0 ? span : spans.x;
		first += count;
	}
	return spans;
}

void expand_tables()
{
	for (uint context = lane; context < KEPT_PLAIN_CONTEXTS; context += LANES) {
		uint kept = context / CONTEXTS;
		uint table = kept < TABLE_MODE ? kept : kept + (TABLE_PARITY - TABLE_MODE);

		lookups[context] = load_distribution(lookups[context].x, uint(constants.table_books[table]));
	}
	for (uint i = lane; i < PASS_CLASSES * LEVELS; i += LANES) {
		uint number = i / LEVELS, level = i % LEVELS;
		uint context = KEPT_PLAIN_CONTEXTS + number * CLASS_CONTEXTS + LEVEL_MARGIN + level;
		uint ramp = constants.positions[number < uint(constants.classes[1][0]) ? 0 : 1].x;
		uvec4 spans = spans_of(load_distribution(lookups[context].x, BOOK_4).x, ramp);

		lookups[context] = spans;
		if (level == 0 || level == LEVELS - 1)
			for (uint away = 1; away <= LEVEL_MARGIN; away++)
				lookups[level == 0 ? context - away : context + away] = spans;
	}
}
