/*
 * rANS. All lanes of a group make each of these calls together, also those that have nothing to ask.
 *
 * The state is 256 * quotient + slot. Only the low byte of slot counts, so a new byte needs no mask.
 */

uint quotient, slot;
uint cursor; /* the position of the group's next byte */
int prefetched;

void start_coder(uint state, uint position)
{
	quotient = state >> 8;
	slot = state;
	cursor = position;
	prefetched = 0;
}

bool has_coder_ended(uint position)
{
	return 256 * quotient + slot % 256 == STATE_MIN && cursor == position;
}

/*
 * Brings the bytes of the next steps into the cache. The test is never true, but without a use the compiler
 * would drop the load, and with one in the same step the lane would wait for it.
 */
void prefetch()
{
	if (prefetched == source.end + 256)
		corrupt = true;
	prefetched = signed_byte_at(cursor + 2 * PASS_BYTES * lane_in_group());
}

/* The lanes that want @size bytes get them in order. Gives the position of this lane's. */
uint claim(bool wants, uint size)
{
	uint voters = vote(wants);
	uint position = cursor + size * bitCount(voters & lanes_before());

	cursor += size * bitCount(voters);
	return position;
}

void set_state(uint state)
{
	bool is_low = state < STATE_MIN;
	uint position = claim(is_low, 1);

	quotient = state >> 8;
	slot = state;
	if (is_low) {
		quotient = state;
		slot = signed_byte_at(position);
	}
}

uvec4 read_literal(bool asked)
{
	uint position = claim(asked, PASS_BYTES);

	return asked ? block_at(position, PASS_BYTES) : uvec4(0);
}

/* A binary search that compares the top bytes of words. */
struct Search {
	uint slot, before, symbol;
};

bool is_after(inout Search search, uint last, uint symbols)
{
	bool is_later = search.slot > last;

	search.before = is_later ? last : search.before;
	search.symbol |= is_later ? symbols : 0;
	return is_later;
}

/* @symbols is 4, 8 or 16. */
uint read_searched(uint number, uint symbols)
{
	Lasts lasts = searched[number];
	Search search = Search(slot << 24, ~0u, 0);

	if (symbols > 8)
		lasts.xy = mix(lasts.xy, lasts.zw, bvec2(is_after(search, lasts.y, 8)));
	if (symbols > 4)
		lasts.x = mix(lasts.x, lasts.y, is_after(search, lasts.x, 4));
	lasts.x = mix(lasts.x << 16, lasts.x, is_after(search, lasts.x << 16, 2));
	lasts.x = mix(lasts.x << 8, lasts.x, is_after(search, lasts.x << 8, 1));

	uint first = search.before + (1 << 24) >> 24;

	set_state(quotient * ((lasts.x >> 24) + 1 - first) + (slot & 255) - first);
	return search.symbol;
}

/* Gives 0 where it is not @asked for. */
uint read_symbol(bool asked, uint table, uint context, uint symbols)
{
	return read_searched(asked ? first_context(table) + context : IDLE_CONTEXT, symbols);
}

uint read_raw_bits(uint count)
{
	uint number = slot & ~(~0u << count);

	set_state(uint(packUint2x32(uvec2(slot << 24, quotient)) >> 24 + count));
	return number;
}

/* A bucket and its raw bits, which are all 0 in its base. @surprise is less SURPRISE_BIAS. */
uint read_value(bool asked, uint table, uint context, uint bits, out int surprise)
{
	uint bucket = read_symbol(asked, table, context, 16);
	uint count = raw_bits[bits * SYMBOLS_MAX + bucket], value = bucket_bases[bucket];

	surprise = surprises[bucket];
	if (GROUP_IS_SUBGROUP && !is_any(count > 0))
		return value;
#if FORMAT == BC6H
	value |= read_raw_bits(min(count, 8));
	return is_any(count > 8) ? value | read_raw_bits(max(count, 8) - 8) << 8 : value;
#else
	return value | read_raw_bits(count);
#endif
}

/* Gives the rank's entry. */
uint read_from_quartets(uint distribution)
{
	uint quartet = distribution * quartet_count();

	if (quartet_count() > 1)
		quartet += uint(slot << 24 > first_quartet_lasts[distribution]);

	/* The differences from later ranks wrap around, and so are the largest. */
	uvec4 beyond = (slot << 24) + quartets[quartet];
	uint found = min(min(min(beyond.x, beyond.y), beyond.z), beyond.w);

	set_state(quotient * byte_of(found, 2) + quotient + (found >> 24));
	return found;
}
