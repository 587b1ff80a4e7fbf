#version 460
/* Fills the mips of one layer of an image from tight rows, through views with one texel for each element. */
#extension GL_EXT_buffer_reference : require

/* These are in store.c too. */
const uint MIPS_MAX = 16;
const uint GROUP_ELEMENTS = 1024;

layout(local_size_x = 128) in;

layout(buffer_reference, std430, buffer_reference_align = 8) readonly buffer Pairs { uvec2 at[]; };
layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Quads { uvec4 at[]; };

layout(push_constant) uniform Layer {
	Pairs source;
	ivec2 corner;
	uint element_bytes;
	uint sides[MIPS_MAX]; /* columns, and rows above them */
} layer;

layout(binding = 0) writeonly uniform uimage2D mips[MIPS_MAX];

void main()
{
	uint group = gl_WorkGroupID.x, start = 0, mip = 0, columns, count;

	for (;; mip++) {
		columns = layer.sides[mip] & 0xffff;
		count = columns * (layer.sides[mip] >> 16);

		uint groups = (count + GROUP_ELEMENTS - 1) / GROUP_ELEMENTS;

		if (group < groups || mip == MIPS_MAX - 1)
			break;
		group -= groups;
		start += count;
	}

	uint end = min(count, (group + 1) * GROUP_ELEMENTS);

	for (uint i = group * GROUP_ELEMENTS + gl_LocalInvocationIndex; i < end; i += gl_WorkGroupSize.x) {
		uvec4 element = layer.element_bytes == 8 ? layer.source.at[start + i].xyxy : Quads(layer.source).at[start + i];

		imageStore(mips[mip], layer.corner + ivec2(i % columns, i / columns), element);
	}
}
