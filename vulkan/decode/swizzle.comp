#version 450
/*
 * A swizzle permutes the 12 bits that number a unit in its tile. Digit n of words[0] and words[1], of 4 bits
 * each, says where bit n of the output's number lies in the source's.
 */
#extension GL_GOOGLE_include_directive : require

#include "vulkan/decode/rearrange.glsl"

uvec4 make_unit(uint offset)
{
	uint unit = 0;

	/* The low bits never change for an invocation, which lets the compiler take them out of the loop. */
	[[unroll]] for (uint bit = 0; bit < 8; bit++)
		unit |= (gl_LocalInvocationIndex >> bit & 1) << (task.words[0] >> 4 * bit & 15);
	[[unroll]] for (uint bit = 0; bit < 4; bit++)
		unit |= (offset >> 12 + bit & 1) << (task.words[1] >> 4 * bit & 15);
	return source_unit(offset & ~0xffffu | 16 * unit);
}
