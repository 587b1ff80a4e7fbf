/*
 * How the lanes of a group agree. All of them make each of these calls together.
 *
 * Keep the calls under conditions that come from the task or from is_any(). Under one that comes from shared
 * memory, NVIDIA's compiler doubts that the subgroup is whole, and checks that before every vote.
 */

/* If not, lanes vote through shared memory, and the whole workgroup makes each call together. */
const bool GROUP_IS_SUBGROUP = SUBGROUP_SIZE == GROUP_LANES;

shared uint votes[3 * GROUPS]; /* used in turn, so that one barrier a vote is enough */
uint vote_turn;

void start_votes()
{
	vote_turn = 0;
	if (!GROUP_IS_SUBGROUP && lane < votes.length())
		votes[lane] = 0;
}

/* Gives the votes of all lanes that have this @team. */
uint vote_in_memory(bool yes, uint team)
{
	uint turn = vote_turn;

	if (yes)
		atomicOr(votes[turn + team], 1u << lane % GROUP_LANES);
	barrier();
	if (lane < GROUPS)
		votes[(turn == 0 ? 2 * GROUPS : turn - GROUPS) + lane] = 0;
	vote_turn = turn == 2 * GROUPS ? 0 : turn + GROUPS;
	return votes[turn + team];
}

/* A bit for each lane of the group. */
uint vote(bool yes)
{
	return GROUP_IS_SUBGROUP ? subgroupBallot(yes).x : vote_in_memory(yes, lane / GROUP_LANES);
}

uint lane_in_group()
{
	return GROUP_IS_SUBGROUP ? gl_SubgroupInvocationID : lane % GROUP_LANES;
}

uint lanes_before()
{
	return GROUP_IS_SUBGROUP ? gl_SubgroupLtMask.x : (1u << lane_in_group()) - 1;
}

/* Whether any of the lanes that make their calls together says yes. */
bool is_any(bool yes)
{
	return GROUP_IS_SUBGROUP ? subgroupAny(yes) : vote_in_memory(yes, 0) != 0;
}
