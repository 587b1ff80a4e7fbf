/*
 * How the 32 lanes talk: as one subgroup, or else through shared memory. All lanes make each call
 * together.
 */

const uint LANES = 32;
const bool IS_ONE_SUBGROUP = SUBGROUP_SIZE == LANES;

uint lane, lanes_below;

/* Calls use the halves in turn, so that each needs only one barrier. */
shared uvec4 posted[IS_ONE_SUBGROUP ? 1 : 2 * LANES / 4];
uint half_in_use = 0;

void start_lanes()
{
	lane = IS_ONE_SUBGROUP ? gl_SubgroupInvocationID : gl_LocalInvocationIndex;
	lanes_below = (1u << lane) - 1;
}

/* Orders the lanes' accesses to shared memory; and as one subgroup, to any. */
void meet()
{
	if (IS_ONE_SUBGROUP)
		subgroupBarrier();
	else
		barrier();
}

void post(uint value)
{
	half_in_use ^= LANES / 4;
	posted[half_in_use + lane / 4][lane % 4] = value;
	barrier();
}

uint from_lane(uint value, uint source)
{
	if (IS_ONE_SUBGROUP)
		return subgroupShuffle(value, source);
	post(value);
	return posted[half_in_use + source / 4][source % 4];
}

/* The sum over the lanes below this one. */
uint sum_below(uint value, out uint total)
{
	if (IS_ONE_SUBGROUP) {
		uint sum = subgroupInclusiveAdd(value);

		total = subgroupShuffle(sum, LANES - 1);
		return sum - value;
	}
	post(value);

	uvec4 own = posted[half_in_use + lane / 4];
	uint sum = (lane % 4 > 0 ? own.x : 0) + (lane % 4 > 1 ? own.y : 0) + (lane % 4 > 2 ? own.z : 0);

	total = 0;
	[[unroll]] for (uint i = 0; i < LANES / 4; i++) {
		uvec4 four = posted[half_in_use + i];

		sum += i == lane / 4 ? total : 0;
		total += four.x + four.y + four.z + four.w;
	}
	return sum;
}

/* A bit for each lane. */
uint lanes_where(bool condition)
{
	uint mask;

	if (IS_ONE_SUBGROUP)
		return subgroupBallot(condition).x;
	sum_below(uint(condition) << lane, mask);
	return mask;
}

/* The @value of the nearest of @lanes below this one, or else @otherwise. */
uint nearest_below(uint lanes, uint value, uint otherwise)
{
	uint candidates = lanes & lanes_below;
	uint found = from_lane(value, findMSB(candidates) & LANES - 1);

	return candidates != 0 ? found : otherwise;
}
