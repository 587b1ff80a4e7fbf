#version 450
/*
 * Decodes one patch of a bcpack stream in each workgroup, with an invocation for each lane. It is compiled
 * once for each FORMAT. A corrupt patch is decoded to its end like any other, and then gets its verdict.
 *
 * llvmpipe allows a shader 65535 turns of all its loops. A pass has 64 steps at most, each of a few dozen.
 */
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require
#extension GL_KHR_shader_subgroup_vote : require

#define INVOCATIONS 128
#include "vulkan/decode/kernel.glsl"

/* Each needs those before it. */
#include "format.glsl"
#include "source.glsl"
#include "tables.glsl"
#include "lookups.glsl"
#include "votes.glsl"
#include "coder.glsl"
#include "summary.glsl"
#include "lines.glsl"
#include "ranks.glsl"
#if FORMAT >= BC6H
#include "bptc.glsl"
#include "join.glsl"
#else
#include "plain.glsl"
#endif
#include "wave.glsl"

shared uvec2 stream_bounds[GROUPS];
shared uint states_start;

void walk_body()
{
	uint position = source.start;

	[[dont_unroll]] for (uint number = 0; number < PASSES; number++)
		position = walk_tables(position, number);
	states_start = position;

	uint sizes = position + 2 * wave_lanes, end = sizes + 2 * GROUPS;

	[[dont_unroll]] for (uint group = 0; group < GROUPS; group++) {
		uint start = end;

		end += u16_at(sizes + 2 * group);
		stream_bounds[group] = uvec2(start, end);
	}
	if (end != source.end)
		corrupt = true;
}

void decode_coded()
{
	clear_tables();
	start_votes();
	barrier();
	if (lane == 0)
		walk_body();
	barrier();

	uint first_state = lane < wave_lanes ? u16_at(states_start + 2 * lane) : STATE_MIN;

	if (first_state < STATE_MIN)
		corrupt = true;
	start_coder(first_state, stream_bounds[lane / GROUP_LANES].x);
#if FORMAT == BC5
	[[dont_unroll]] for (uint number = 0; number < PASSES; number++)
		decode_pass(FIRST_PASS, number);
#else
	decode_pass(FIRST_PASS, 0);
#endif
#if FORMAT == BC2 || FORMAT == BC3
	decode_pass(LAST_PASS, 1);
#endif
	if (!has_coder_ended(stream_bounds[lane / GROUP_LANES].y))
		corrupt = true;
}

/* Writes the blocks that are stored, and zeros outside the used part. */
void write_uncoded(bool is_stored)
{
	for (uint i = lane; i < patch_columns * patch_rows; i += LANES) {
		uint row = i / patch_columns, column = i % patch_columns;
		bool is_used = row < used_rows && column < used_columns;

		if (row >= placed_rows(column) || (is_used && !is_stored))
			continue;

		uint position = source.start + BLOCK_BYTES * (row * used_columns + column);
		uvec4 block = is_used ? block_at(position, BLOCK_BYTES) : uvec4(0);
		uint64_t address = task.dest + uint64_t(row) * row_pitch + column * BLOCK_BYTES;

		if (BLOCK_BYTES == 16)
			Quads(address).at[0] = block;
		else
			Pairs(address).at[0] = block.xy;
	}
}

void main()
{
	start_task();
	lane = GROUP_IS_SUBGROUP ? gl_SubgroupID * GROUP_LANES + gl_SubgroupInvocationID
				 : gl_LocalInvocationIndex;
	corrupt = false;
	start_source();
	if (wave_steps == 0 || used_columns < patch_columns || used_rows < patch_rows)
		write_uncoded(wave_steps == 0);
	if (wave_steps != 0)
		decode_coded();
	if (corrupt)
		reject();
}
