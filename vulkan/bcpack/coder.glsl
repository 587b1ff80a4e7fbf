/* rANS. All lanes of a group make each of these calls together, also those that have nothing to ask. */

uint state;
uint cursor; /* in the group's stream */
uint prefetched;

shared uint votes[3][GROUPS]; /* used in turn, so that one barrier a vote is enough */
uint vote_turn;

void clear_votes()
{
	vote_turn = 0;
	if (!GROUP_IS_SUBGROUP && lane < 3 * GROUPS)
		votes[lane / GROUPS][lane % GROUPS] = 0;
}

/* A bit for each lane of the group. */
uint vote(bool yes)
{
	if (GROUP_IS_SUBGROUP)
		return subgroupBallot(yes).x;

	uint group = lane / GROUP_LANES, turn = vote_turn;

	if (yes)
		atomicOr(votes[turn][group], 1u << lane % GROUP_LANES, gl_ScopeWorkgroup, 0,
			 gl_SemanticsRelaxed);
	barrier();
	if (lane % GROUP_LANES == 0)
		votes[turn == 0 ? 2 : turn - 1][group] = 0;
	vote_turn = turn == 2 ? 0 : turn + 1;
	return votes[turn][group];
}

/* False only if the group can skip some reads. Where votes take barriers, no group can. */
bool may_be_any(bool yes)
{
	return GROUP_IS_SUBGROUP ? subgroupAny(yes) : true;
}

/* The lanes that want @size bytes get them in order. Gives the position of this lane's. */
uint claim(bool wants, uint size)
{
	uint voters = vote(wants);
	uint position = cursor + size * bitCount(voters & (1u << lane % GROUP_LANES) - 1);

	cursor += size * bitCount(voters);
	return position;
}

/*
 * Brings the bytes of the next few steps into the cache. The test is never true, but without a use the
 * compiler would drop the load, and with one in the same step the lane would wait for it.
 */
void prefetch()
{
	if (prefetched == job.end + 256)
		corrupt = true;
	prefetched = byte_at(cursor + 12 * (lane % GROUP_LANES));
}

void refill()
{
	bool is_low = state < STATE_MIN;
	uint position = claim(is_low, 1);

	if (is_low)
		state = state * 256 + byte_at(position);
}

/* Gives the position in the low byte, and the rank in the next two bits. */
uint read_rank(bool asked, uint context)
{
	/* The differences from later spans wrap around, and so are the largest. */
	uvec4 beyond = (state << 24 | 0xffffff) - lookups[first_context(TABLE_INDICES) + context];
	uint found = min(min(beyond.x, beyond.y), min(beyond.z, beyond.w));

	state = asked ? (state >> 8) * (found >> 10 & 511) + (found >> 24) : state;
	refill();
	return found;
}

/* A binary search among @symbols, which is 4, 8 or 16. It compares the top bytes of words. */
uint read_symbol(bool asked, uint table, uint context, uint symbols)
{
	uvec4 lasts = lookups[first_context(table) + context];
	uint slot = state << 24, before = ~0u, symbol = 0;

	if (symbols > 8) {
		bool is_later = slot > lasts.y;

		before = is_later ? lasts.y : before;
		lasts.xy = mix(lasts.xy, lasts.zw, bvec2(is_later));
		symbol = is_later ? 8 : 0;
	}
	if (symbols > 4) {
		bool is_later = slot > lasts.x;

		before = is_later ? lasts.x : before;
		lasts.x = is_later ? lasts.y : lasts.x;
		symbol += is_later ? 4 : 0;
	}
	[[unroll]] for (uint count = 2; count > 0; count--) {
		uint middle = lasts.x << 8 * count;
		bool is_later = slot > middle;

		before = is_later ? middle : before;
		lasts.x = is_later ? lasts.x : middle;
		symbol += is_later ? count : 0;
	}

	uint first = (before + (1 << 24)) >> 24;

	state = asked ? (state >> 8) * ((lasts.x >> 24) + 1 - first) + (state & 255) - first : state;
	refill();
	return symbol;
}

/* A bucket and its raw bits, for a number of 5 to 7 @bits. */
uint read_value(bool asked, uint table, uint context, uint bits, out int surprise)
{
	uint bucket = buckets[bits - VALUE_BITS_MIN][read_symbol(asked, table, context, 16)];
	uint count = asked ? bucket & 31 : 0, value = byte_of(bucket, 1) + (state & ~(~0u << count));

	state >>= count;
	refill();
	surprise = int(bucket >> 24);
	return value;
}
