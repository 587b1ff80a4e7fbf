/*
 * What every kernel begins with. It defines INVOCATIONS, the size of its workgroup, before it includes this,
 * and calls start_task() first, or load_task() if it never pulls.
 * kernel.h has the host's side.
 *
 * No loop's length and no address may depend on the stream without a bound, even if the stream changes meanwhile.
 */
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require

layout(local_size_x = INVOCATIONS) in;

/* If not 0, subgroups are full and have this size. Otherwise they have any size, and need not be full. */
layout(constant_id = 0) const uint SUBGROUP_SIZE = 0;
layout(constant_id = 1) const uint VARIANT = 0;

struct Task {
	uint64_t source, dest, pulled;
	uint source_size, dest_size;
	uint verdict;
	uint words[7];
};

/* Memory at an address, as in Words(task.dest).at[i]. The address is a multiple of the element's size. */
layout(buffer_reference, std430, buffer_reference_align = 1) buffer Bytes { uint8_t at[]; };
layout(buffer_reference, std430, buffer_reference_align = 4) buffer Words { uint at[]; };
layout(buffer_reference, std430, buffer_reference_align = 8) buffer Pairs { uvec2 at[]; };
layout(buffer_reference, std430, buffer_reference_align = 16) buffer Quads { uvec4 at[]; };

layout(buffer_reference, std430, buffer_reference_align = 16) coherent buffer CoherentQuads { uvec4 at[]; };
layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Tasks { Task at[]; };

layout(push_constant) uniform Batch {
	uint64_t tasks, verdicts, constants;
} batch;

Task task;

/* Fails the task's stream. Any invocation may call it, at any time. */
void reject()
{
	atomicOr(Words(batch.verdicts).at[task.verdict], 1);
}

/* Whether an earlier stage has failed the stream, which leaves stale bytes in its scratch. */
bool is_rejected()
{
	return Words(batch.verdicts).at[task.verdict] != 0;
}

void load_task()
{
	task = Tasks(batch.tasks).at[gl_WorkGroupID.x];
}

/* How many loads an invocation has on the bus at once. */
const uint PULL_DEPTH = 4;

/* The bus moves whole lines best, so the loads are laid out from the start of one. */
const uint LINE_BYTES = 128;

shared uvec2 pulled_source;

/*
 * Sets `task`, whose source is then in device memory, and as far from a multiple of 16 as it was. While one
 * workgroup waits here for the bus, the others decode.
 */
void start_task()
{
	load_task();
	if (task.pulled == 0)
		return;

	uint skew = uint(task.source) % LINE_BYTES, first = skew / 16, end = (skew + task.source_size + 15) / 16;
	Quads from = Quads(task.source - skew);

	for (uint base = gl_LocalInvocationIndex; base < end; base += PULL_DEPTH * INVOCATIONS) {
		uvec4 quads[PULL_DEPTH];

		[[unroll]] for (uint i = 0; i < PULL_DEPTH; i++) {
			uint index = base + i * INVOCATIONS;

			if (index >= first && index < end)
				quads[i] = from.at[index];
		}
		[[unroll]] for (uint i = 0; i < PULL_DEPTH; i++) {
			uint index = base + i * INVOCATIONS;

			if (index >= first && index < end)
				CoherentQuads(task.pulled).at[index] = quads[i];
		}
	}

	/*
	 * The kernel reads the copy through its caches, which cannot hold these lines yet: they are the task's
	 * alone. Their address passes through the barrier, so that no compiler can move a read before it.
	 */
	if (gl_LocalInvocationIndex == 0)
		pulled_source = unpackUint2x32(task.pulled + skew);
	memoryBarrierBuffer();
	barrier();
	task.source = packUint2x32(pulled_source);
}
