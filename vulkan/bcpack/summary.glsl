/* All that a block tells its neighbours. */

const uint BYTE_ONES = 0x01010101;
const int REACH_BIAS = 128;

/* A byte for each channel or pixel. The words of three channels have another field in their top byte. */
struct Summary {
	uint centres;	   /* and the parity */
	uint reaches;	   /* plus REACH_BIAS; and the kind's family */
	uint surprises[2]; /* of ranges and of centres; and the far lanes and the far steps */
	uint right;
};

Summary left, up;
uint bottom; /* of the block above, which no other lane needs */

/* Within a subgroup, only the last lane's summary needs shared memory. These are of even and odd steps. */
const uint SHARED_SUMMARIES = GROUP_IS_SUBGROUP ? GROUPS : LANES;
shared Summary summaries[2 * SHARED_SUMMARIES];

uint top_of(uint word)
{
	return word >> 24;
}

void set_top(inout uint word, uint value)
{
	word = word & 0xffffff | value << 24;
}

void set_channels(inout uint word, ivec3 values)
{
	word = (word & 0xff000000) + uint(values.x + (values.y << 8) + (values.z << 16));
}

ivec4 bytes_of(uint word)
{
	return ivec4(uvec4(word) >> uvec4(0, 8, 16, 24) & 255);
}

uint word_of(ivec4 bytes)
{
	return uint(bytes.x + (bytes.y << 8) + (bytes.z << 16) + (bytes.w << 24));
}

ivec3 mean_channels(uint a, uint b)
{
	return bytes_of((a | b) - ((a ^ b) >> 1 & 127 * BYTE_ONES)).xyz;
}

void start_summaries()
{
	const uint GREY = 128, CHANNELS = BYTE_ONES >> 8, SURPRISES = FIRST_SURPRISE * CHANNELS;

	up = Summary(GREY * CHANNELS, REACH_BIAS * CHANNELS, uint[](SURPRISES, SURPRISES), GREY * BYTE_ONES);
	left = up;
	bottom = up.right;
}

/* Ends a step, in which @up has become this lane's block. The barrier also orders the blocks written. */
void pass_summaries(uint step)
{
	uint run = LANES / SHARED_SUMMARIES, first = step % 2 * SHARED_SUMMARIES;

	if (lane % run == run - 1)
		summaries[first + lane / run] = up;
	if (GROUP_IS_SUBGROUP) {
		uvec4 words =
			subgroupShuffleUp(uvec4(up.centres, up.reaches, up.surprises[0], up.surprises[1]), 1);

		left = Summary(words.x, words.y, uint[](words.z, words.w), subgroupShuffleUp(up.right, 1));
	}
	controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup,
		       gl_StorageSemanticsBuffer | gl_StorageSemanticsShared, gl_SemanticsAcquireRelease);
	if (lane % run == 0)
		left = summaries[first + (lane - 1) % LANES / run];
}
