/* All that a block tells its neighbours. */

/* Four numbers of SCALE_BITS each, such as a colour or an edge. */
#if FORMAT == BC6H
#define Four uint64_t
#else
#define Four uint
#endif

const Four FOUR_ONES = ~Four(0) / SCALE_MASK;

int number_of(Four four, uint index)
{
	return SCALE_BITS == 8 ? int(byte_of(uint(four), index))
			       : int(four >> SCALE_BITS * index) & SCALE_MASK;
}

Four pack(ivec4 numbers)
{
	return SCALE_BITS == 8 ? word_of(numbers)
			       : Four(packUint2x32(uvec2(numbers.xz + (numbers.yw << 16))));
}

ivec4 unpack(Four four)
{
	return ivec4(number_of(four, 0), number_of(four, 1), number_of(four, 2), number_of(four, 3));
}

uvec2 mean_bytes(uvec2 a, uvec2 b)
{
	return (a | b) - ((a ^ b) >> 1 & 0x7f7f7f7f);
}

Four mean(Four a, Four b)
{
	return (a | b) - ((a ^ b) >> 1 & FOUR_ONES * (SCALE_MASK >> 1));
}

const int GREY = 1 << SCALE_BITS >> 1, REACH_BIAS = GREY;

/* The bytes of Summary.marks. No pass has both modes and a summary's parity. */
const uint MARK_KIND = 0, MARK_MODE = 1, MARK_PARITY = 1, MARK_FAR_LANES = 2, MARK_FAR_STEPS = 3;

struct Summary {
	Four centres, reaches; /* the latter plus REACH_BIAS */
	Four right;
	uvec2 surprises; /* by part, with a byte for each channel */
	uint marks;
};

Summary left, up; /* in a step, up becomes the lane's own */
Four bottom;	  /* of the block above, which no other lane needs */

void set_mark(uint mark, uint value)
{
	up.marks = up.marks & ~(255u << 8 * mark) | value << 8 * mark;
}

uint context_of(uint mark)
{
	return byte_of(4 * left.marks + up.marks, mark);
}

void start_summaries()
{
	bottom = pack(ivec4(GREY));
	up = Summary(pack(ivec4(GREY, GREY, GREY, OPAQUE)), pack(ivec4(REACH_BIAS)), bottom,
		     uvec2(word_of(ivec4(FIRST_SURPRISE))), 0);
	left = up;
}

/*
 * Within a subgroup, only the last lane's summary goes through memory, where even and odd steps have a place
 * each. Without subgroups, the next vote's barrier frees the one place.
 */
const uint SUMMARY_WORDS = SCALE_BITS == 8 ? 6 : 9, SUMMARY_RUN = GROUP_IS_SUBGROUP ? GROUP_LANES : 1;
shared uint summaries[SUMMARY_WORDS * (GROUP_IS_SUBGROUP ? 2 * GROUPS : LANES)];

uint summary_index(uint step, uint of_lane)
{
	return SUMMARY_WORDS * ((GROUP_IS_SUBGROUP ? step % 2 * GROUPS : 0) + of_lane / SUMMARY_RUN);
}

Four four_of(uint low, uint high)
{
	return Four(packUint2x32(uvec2(low, high)));
}

/* Ends a step. The barrier also orders the blocks written. */
void pass_summaries(uint step)
{
	uvec2 centres = unpackUint2x32(up.centres), reaches = unpackUint2x32(up.reaches);
	uvec2 right = unpackUint2x32(up.right);
	uint words[] = {up.marks, up.surprises.x, up.surprises.y, centres.x, reaches.x,
			right.x,  centres.y,	  reaches.y,	  right.y};

	if (!GROUP_IS_SUBGROUP || lane_in_group() == GROUP_LANES - 1)
		[[unroll]] for (uint i = 0; i < SUMMARY_WORDS; i++)
			summaries[summary_index(step, lane) + i] = words[i];
	if (GROUP_IS_SUBGROUP)
		[[unroll]] for (uint i = 0; i < SUMMARY_WORDS; i++)
			words[i] = subgroupShuffleUp(words[i], 1);
	controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup,
		       gl_StorageSemanticsBuffer | gl_StorageSemanticsShared, gl_SemanticsAcquireRelease);
	if (!GROUP_IS_SUBGROUP || lane_in_group() == 0)
		[[unroll]] for (uint i = 0; i < SUMMARY_WORDS; i++)
			words[i] = summaries[summary_index(step, (lane - 1) % LANES) + i];
	left = Summary(four_of(words[3], words[6]), four_of(words[4], words[7]), four_of(words[5], words[8]),
		       uvec2(words[1], words[2]), words[0]);
}
