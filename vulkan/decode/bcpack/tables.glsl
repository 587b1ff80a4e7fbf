/* Finds and checks a patch's tables. One invocation walks them, as each begins where the last ends. */

const uint ABSENT = 0; /* no table begins there */

shared uint table_starts[PASSES * TABLES];
shared uint sign_flips[PASSES]; /* to apply to the endpoints of a bc4 pass */

/* From bits 0, 16 and 24: where a class's distributions begin, the number of its first, and their count. */
shared uint class_layouts[PASSES * 2 * CLASSES];

uint book_symbols(uint book)
{
	return min(4u << book, SYMBOLS_MAX);
}

uint skip_distributions(uint position, uint count, uint book)
{
	[[dont_unroll]] for (; count > 0; count--)
		position += byte_at(position) == SPELLED ? book_symbols(book) : 1;
	return position;
}

uint walk_classes(uint position, uint number, uint set)
{
	uint depths = position, total = 0;

	position += CLASSES / 2;
	[[dont_unroll]] for (uint i = 0; i < CLASSES; i++) {
		uint depth = byte_at(depths + i / 2) >> i % 2 * 4 & 15, count = 1u << depth >> 1;
		uint bits = constants.passes[number].class_bits[i];

		if (count > LEVELS || total + count > INDEX_CONTEXTS_MAX || (count != 0 && bits == 0)) {
			corrupt = true;
		} else if (count != 0) {
			class_layouts[(2 * number + set) * CLASSES + i] =
				position | total << 16 | count << 24;
			position = skip_distributions(position, count, bits - 2);
			total += count;
		}
	}
	return position;
}

void clear_tables()
{
	if (lane < PASSES * TABLES)
		table_starts[lane] = ABSENT;
	if (lane < PASSES * 2 * CLASSES)
		class_layouts[lane] = 0;
}

/* Gives the position after the tables of pass @number. */
uint walk_tables(uint position, uint number)
{
	uint is_signed = (number == 0 ? FIRST_PASS : LAST_PASS) == PASS_BC4 ? byte_at(position++) : 0;
	uint present = u16_at(position) | u16_at(position + 2) << 16;

	position += 4;
	if (is_signed > 1 || present >> TABLES != 0)
		corrupt = true;
	sign_flips[number] = is_signed * 0x8080;
	for (present &= (1u << TABLES) - 1; present != 0; present &= present - 1) {
		uint table = findLSB(present);

		table_starts[number * TABLES + table] = position;
		position += constants.table_weights[table];
		if (table >= TABLE_INDICES)
			position = walk_classes(position, number, table - TABLE_INDICES);
		else
			position = skip_distributions(position + 2, bitCount(u16_at(position)),
						      constants.table_books[table]);
	}
	return position;
}

/* The last slot of each symbol, a byte each. */
#define Lasts uvec4

const Lasts NOT_GIVEN = Lasts(~0u);

uint take_last(inout Lasts lasts)
{
	uint last = lasts.x & 255;

	lasts = lasts >> 8 | lasts.yzwx << 24;
	return last;
}

/* The one that follows @skipped others at @position. */
Lasts load_distribution(uint position, uint skipped, uint book)
{
	position = skip_distributions(position, skipped, book);

	uint entry = byte_at(position);

	if (entry != SPELLED)
		return constants.books[book * SPELLED + entry];

	Lasts lasts = Lasts(0);

	[[dont_unroll]] for (uint symbol = 1; symbol <= SYMBOLS_MAX; symbol++) {
		uint last = symbol < book_symbols(book) ? byte_at(position + symbol) : 255;

		if (last < lasts.w >> 24)
			corrupt = true;
		lasts = lasts >> 8 | uvec4(lasts.yzw, last) << 24;
	}
	return lasts;
}

Lasts load_context(uint table, uint context)
{
	uint position = table_starts[pass_number * TABLES + table];

	if (position == ABSENT)
		return NOT_GIVEN;
	position += constants.table_weights[table];

	uint count = bitCount(u16_at(position) & (2u << context) - 1);

	return count == 0 ? NOT_GIVEN
			  : load_distribution(position + 2, count - 1, constants.table_books[table]);
}

uint layout_of(uint set, uint class_number)
{
	return class_layouts[(2 * pass_number + set) * CLASSES + class_number];
}

/* The first four weights, and the others. */
void load_weights(uint table, out ivec4 near, out ivec4 far)
{
	uint position = table_starts[pass_number * TABLES + table];

	near = far = ivec4(0);
	[[dont_unroll]] for (uint i = position == ABSENT ? 0 : constants.table_weights[table]; i > 0; i--) {
		far = ivec4(near.w, far.xyz);
		near = ivec4(signed_byte_at(position + i - 1), near.xyz);
	}
	if (table < TABLE_INDICES && any(greaterThan(abs(near), ivec4(FEATURE_WEIGHT_MAX))))
		corrupt = true;
}
