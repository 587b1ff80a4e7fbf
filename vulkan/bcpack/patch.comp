#version 450
/*
 * Decodes one patch of a BC1 bcpack stream in each workgroup, with an invocation for each lane.
 *
 * No loop's length and no address depends on the stream without a bound, so a corrupt patch is decoded to its
 * end like any other, and then gets its verdict.
 */
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_KHR_memory_scope_semantics : require

layout(local_size_x = 128) in;

/* Whether subgroups are full and 32 wide. If not, lanes vote through shared memory. */
layout(constant_id = 0) const bool GROUP_IS_SUBGROUP = false;

/* How many endpoint values and classes of indices the pass has. */
const uint PASS_VALUES = 6, PASS_CLASSES = 8;

/* Each needs those before it. */
#include "format.glsl"
#include "tables.glsl"
#include "coder.glsl"
#include "summary.glsl"
#include "bc1.glsl"
#include "wave.glsl"

shared uint tables_end;
shared uint corrupt_lanes;

/* Reads the lane's state, and finds its group's stream. Gives the end of that. */
uint start_coder(uint states)
{
	uint sizes = states + 2 * geometry.lanes, position = sizes + 2 * GROUPS, end;

	prefetched = 0;
	state = lane < geometry.lanes ? u16_at(states + 2 * lane) : STATE_MIN;
	for (uint group = 0; group < GROUPS; group++) {
		uint size = u16_at(sizes + 2 * group);

		if (group == lane / GROUP_LANES) {
			cursor = position;
			end = position + size;
		}
		position += size;
	}
	if (state < STATE_MIN || position != job.end)
		corrupt = true;
	return end;
}

void decode_coded(uint body, uint columns, uint rows)
{
	clear_tables();
	clear_votes();
	start_geometry(columns, rows);
	start_summaries();
	barrier();
	if (lane == 0)
		tables_end = walk_tables(body);
	barrier();
	expand_tables();

	uint end = start_coder(tables_end);

	barrier();
	for (uint step = 0; step < geometry.steps; step++) {
		prefetch();
		decode_step(step);
	}
	if (state != STATE_MIN || cursor != end)
		corrupt = true;
}

/* Writes the blocks that are stored, and zeros outside the used @columns and @rows. */
void write_uncoded(uint body, uint columns, uint rows, bool is_stored)
{
	for (uint i = lane; i < job.columns * job.rows; i += LANES) {
		uint row = i / job.columns, column = i % job.columns, number = row * job.pitch + column;
		bool is_used = row < rows && column < columns;

		if (number < job.blocks_left && (is_stored || !is_used))
			destination[job.first_block + number] =
				is_used ? u64_at(body + 8 * (row * columns + column)) : uvec2(0);
	}
}

void main()
{
	job = patches[gl_WorkGroupID.x];
	lane = GROUP_IS_SUBGROUP ? gl_SubgroupID * GROUP_LANES + gl_SubgroupInvocationID
				 : gl_LocalInvocationIndex;

	uint method = byte_at(job.start), columns = byte_at(job.start + 1), rows = u16_at(job.start + 2);
	uint body = job.start + PATCH_HEADER_BYTES, size = job.end - body, stored_size = 8 * columns * rows;

	corrupt = columns > job.columns || rows > job.rows ||
		  !(method == METHOD_STORED ? size == stored_size
					    : method == METHOD_CODED && size < stored_size);
	if (lane == 0)
		corrupt_lanes = 0;
	barrier();

	if (!corrupt) {
		if (method == METHOD_STORED || columns < job.columns || rows < job.rows)
			write_uncoded(body, columns, rows, method == METHOD_STORED);
		if (method == METHOD_CODED)
			decode_coded(body, columns, rows);
	}

	if (corrupt)
		atomicAdd(corrupt_lanes, 1, gl_ScopeWorkgroup, 0, gl_SemanticsRelaxed);
	barrier();
	if (lane == 0)
		verdicts[gl_WorkGroupID.x] = corrupt_lanes == 0 ? VERDICT_DECODED : VERDICT_CORRUPT;
}
