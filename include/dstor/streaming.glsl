/*
 * Sampling of streamed textures, for GLSL 4.50 on Vulkan. See dstor-vulkan-streaming(3).
 *
 * Before `#include "dstor/streaming.glsl"`, define DSTOR_SPARSE or DSTOR_ATLAS, as
 * dstor_streamer_get_backend() says, and maybe:
 *   DSTOR_SET         the number of the streamer's descriptor set; 0 by default
 *   DSTOR_ANISOTROPY  the most taps of a 2D sample with gradients; 1 by default, which is trilinear
 *   DSTOR_FRAGMENT    in a fragment shader, for the forms with implicit derivatives
 *
 * `id` is from dstor_streamer_add(), and may differ between invocations. Each sample asks for the tiles that
 * it needs, and is filtered from the finest mips that are resident. It is zero if none is, or if `id` names
 * no texture of that kind. The layer of a plain 2D texture is 0.
 *
 *   vec4 dstor_sample_2d(uint id, vec2 uv, uint layer)
 *   vec4 dstor_sample_2d_grad(uint id, vec2 uv, uint layer, vec2 dx, vec2 dy)
 *   vec4 dstor_sample_2d_lod(uint id, vec2 uv, uint layer, float lod)
 *   vec4 dstor_sample_3d(uint id, vec3 uvw)
 *   vec4 dstor_sample_3d_grad(uint id, vec3 uvw, vec3 dx, vec3 dy)
 *   vec4 dstor_sample_3d_lod(uint id, vec3 uvw, float lod)
 *   ivec3 dstor_size(uint id)                    of mip 0, in texels
 *   float dstor_lod(uint id, vec3 dx, vec3 dy)   the level of detail of one tap with these gradients
 *   float dstor_sampled_lod                      what the latest tap was given, or -1 for nothing
 */
#ifndef DSTOR_STREAMING_GLSL
#define DSTOR_STREAMING_GLSL

#if defined(DSTOR_SPARSE) == defined(DSTOR_ATLAS)
#error "define either DSTOR_SPARSE or DSTOR_ATLAS"
#endif
#ifdef DSTOR_SPARSE
#extension GL_EXT_nonuniform_qualifier : require
#endif
#ifndef DSTOR_SET
#define DSTOR_SET 0
#endif
#ifndef DSTOR_ANISOTROPY
#define DSTOR_ANISOTROPY 1
#endif

float dstor_sampled_lod = -1.0;

/*
 * ---- What the library shares with shaders ----
 *
 * Names that end in _ are private, and may change. The bindings and the layouts of the buffers only grow, so
 * a compiled shader works with the release of this file and every later one.
 */

/* The number of ids, then where each id's record is (0 for none), then records, maps and page tables. */
layout(set = DSTOR_SET, binding = 0, std430) restrict readonly buffer dstor_tables_block_ {
	uint dstor_tables_[];
};

/* A bit for each tile that this frame has asked for, so that the list names it once. */
layout(set = DSTOR_SET, binding = 1, std430) restrict buffer dstor_asked_block_ {
	uint dstor_list_count_;
	uint dstor_list_first_;
	uint dstor_list_room_;
	uint dstor_asked_[];
};

layout(set = DSTOR_SET, binding = 2, std430) restrict writeonly buffer dstor_list_block_ {
	uvec2 dstor_list_[];
};

#ifdef DSTOR_SPARSE
layout(set = DSTOR_SET, binding = 3) uniform sampler2DArray dstor_images_[];
layout(set = DSTOR_SET, binding = 4) uniform sampler3D dstor_volumes_[];
#else
layout(set = DSTOR_SET, binding = 3) uniform sampler2DArray dstor_images_[8];
layout(set = DSTOR_SET, binding = 4) uniform sampler3D dstor_volumes_[4];
#endif

struct dstor_texture_ {
	uint id, record, layer;
	bool is_volume, repeats;
	ivec3 size, tile_shift;
	int mips, tail_mip;
	uint image;
};

/* The tiles that a filter may read in one mip. Those just beyond its edges stand for what it wraps to. */
struct dstor_footprint_ {
	ivec3 size;
	vec3 position; /* in texels */
	ivec3 tiles, low, high;
};

uint dstor_record_(uint id)
{
	return id < dstor_tables_[0] ? dstor_tables_[1u + id] : 0u;
}

ivec3 dstor_size(uint id)
{
	uint record = dstor_record_(id);

	if (record == 0u)
		return ivec3(0);
	return ivec3(dstor_tables_[record], dstor_tables_[record + 1u], dstor_tables_[record + 2u]);
}

bool dstor_open_(uint id, uint layer, bool is_volume, out dstor_texture_ t)
{
	t.record = dstor_record_(id);
	if (t.record == 0u)
		return false;

	uint shape = dstor_tables_[t.record + 3u];

	t.id = id;
	t.layer = min(layer, dstor_tables_[t.record + 4u] - 1u);
	t.is_volume = is_volume;
	t.repeats = (shape & 0x2000000u) != 0u;
	t.size = dstor_size(id);
	t.tile_shift = ivec3(shape, shape >> 4, shape >> 8) & 15;
	t.mips = int(shape >> 12) & 63;
	t.tail_mip = int(shape >> 18) & 63;
	t.image = dstor_tables_[t.record + 5u];
	return is_volume == ((shape & 0x1000000u) != 0u);
}

/* For a texel or a tile that is at most one beyond the mip. */
ivec3 dstor_wrap_(dstor_texture_ t, ivec3 at, ivec3 size)
{
	if (t.repeats)
		at += size * (ivec3(lessThan(at, ivec3(0))) - ivec3(greaterThanEqual(at, size)));
	return clamp(at, ivec3(0), size - 1);
}

dstor_footprint_ dstor_footprint_of_(dstor_texture_ t, vec3 uvw, int mip)
{
	/* Half a texel, and what a sampler may round a coordinate by. */
	vec3 reach = vec3(0.5625, 0.5625, t.is_volume ? 0.5625 : 0.0);
	dstor_footprint_ f;

	f.size = max(t.size >> mip, 1);
	f.position = uvw * vec3(f.size);

	ivec3 first = ivec3(floor(f.position - reach)), last = ivec3(floor(f.position + reach));

	f.tiles = ((f.size - 1) >> t.tile_shift) + 1;
	f.low = first >> t.tile_shift;
	f.high = mix(last >> t.tile_shift, f.tiles, greaterThanEqual(last, f.size));
	return f;
}

uint dstor_index_(ivec3 tile, ivec3 size, ivec3 tile_shift, uint layer)
{
	ivec3 count = ((size - 1) >> tile_shift) + 1;

	return uint(((int(layer) * count.z + tile.z) * count.y + tile.y) * count.x + tile.x);
}

/* A texture's tiles are numbered along x, y and z, then by layer, then by mip. */
uint dstor_tile_number_(dstor_texture_ t, ivec3 tile, ivec3 size, int mip)
{
	return dstor_tables_[t.record + 9u + uint(mip)] + dstor_index_(tile, size, t.tile_shift, t.layer);
}

/* A tile stands in feedback and in the min-mip map by the region of its centre. */
uint dstor_region_(dstor_texture_ t, ivec3 tile, ivec3 size)
{
	vec3 centre = 0.5 * vec3((tile << t.tile_shift) + min((tile + 1) << t.tile_shift, size));

	return dstor_index_(ivec3(centre / vec3(size) * vec3(t.size)) >> t.tile_shift, t.size, t.tile_shift,
			    t.layer);
}

void dstor_ask_(dstor_texture_ t, uint tile_number, uint region, int mip, bool is_missing)
{
	uint word = dstor_tables_[t.record + 7u] + (tile_number >> 5), bit = 1u << (tile_number & 31u);

	/* Nearly every sample ends at the plain read. */
	if ((dstor_asked_[word] & bit) != 0u || (atomicOr(dstor_asked_[word], bit) & bit) != 0u)
		return;

	uint at = atomicAdd(dstor_list_count_, 1u);

	if (at < dstor_list_room_)
		dstor_list_[dstor_list_first_ + at] =
			uvec2(t.id | uint(mip) << 16 | (is_missing ? 0x1000000u : 0u), region);
}

/* Whether all the tiles that a filter may read in `mip` are resident. */
bool dstor_is_resident_(dstor_texture_ t, vec3 uvw, int mip, bool asks)
{
	dstor_footprint_ f = dstor_footprint_of_(t, uvw, mip);
	ivec3 at = f.low;
	bool is_resident = true;

	do {
		ivec3 tile = dstor_wrap_(t, at, f.tiles);
		uint region = dstor_region_(t, tile, f.size);
		uint four = dstor_tables_[dstor_tables_[t.record + 6u] + (region >> 2)];
		bool is_missing = int(four >> (region & 3u) * 8u & 255u) > mip;

		if (asks)
			dstor_ask_(t, dstor_tile_number_(t, tile, f.size, mip), region, mip, is_missing);
		is_resident = is_resident && !is_missing;
		if (at.x < f.high.x)
			at.x++;
		else
			at = at.y < f.high.y ? ivec3(f.low.x, at.y + 1, at.z) : ivec3(f.low.xy, at.z + 1);
	} while (at.z <= f.high.z);
	return is_resident;
}

/* Asks for the two mips around `lod`, and raises it until both are resident. -1 if nothing is. */
float dstor_clamp_(dstor_texture_ t, vec3 uvw, float lod)
{
	int wanted = int(lod), given = wanted;

	for (int mip = wanted; mip <= given + 1; mip++) {
		int checked = min(mip, t.tail_mip);

		if (!dstor_is_resident_(t, uvw, checked, mip <= wanted + 1))
			given = mip < t.tail_mip ? mip + 1 : -1;
		if (mip >= t.tail_mip)
			break;
	}
	return given == wanted ? lod : float(given);
}

#ifdef DSTOR_SPARSE

vec4 dstor_filter_(dstor_texture_ t, vec3 uvw, float lod)
{
	if (t.is_volume)
		return textureLod(dstor_volumes_[nonuniformEXT(t.image)], uvw, lod);
	return textureLod(dstor_images_[nonuniformEXT(t.image)], vec3(uvw.xy, t.layer), lod);
}

#else

/* Where the tile of `texel` begins in the atlas, less where it begins in its mip. */
ivec3 dstor_page_(dstor_texture_ t, ivec3 texel, ivec3 size, int mip)
{
	ivec3 tile = texel >> t.tile_shift;
	uint page = dstor_tables_[dstor_tables_[t.record + 8u] + dstor_tile_number_(t, tile, size, mip)];
	uvec3 origin = t.is_volume ? uvec3(page & 2047u, page >> 11 & 1023u, page >> 21)
				   : uvec3(page & 8191u, page >> 13 & 4095u, page >> 25);

	return ivec3(origin) - (tile << t.tile_shift);
}

/* Constant indices, since a device may have no others for its images. */
#define DSTOR_EACH_VOLUME_(form) form(0) form(1) form(2) form(3)
#define DSTOR_EACH_IMAGE_(form) DSTOR_EACH_VOLUME_(form) form(4) form(5) form(6) form(7)
#define DSTOR_FETCH_IMAGE_(n) case n: return texelFetch(dstor_images_[n], at, 0);
#define DSTOR_FETCH_VOLUME_(n) case n: return texelFetch(dstor_volumes_[n], at, 0);
#define DSTOR_FILTER_IMAGE_(n) \
	case n: return textureLod(dstor_images_[n], at / vec3(textureSize(dstor_images_[n], 0).xy, 1.0), 0.0);
#define DSTOR_FILTER_VOLUME_(n) \
	case n: return textureLod(dstor_volumes_[n], at / vec3(textureSize(dstor_volumes_[n], 0)), 0.0);

vec4 dstor_fetch_atlas_(dstor_texture_ t, ivec3 at)
{
	if (t.is_volume)
		switch (int(t.image)) { DSTOR_EACH_VOLUME_(DSTOR_FETCH_VOLUME_) }
	else
		switch (int(t.image)) { DSTOR_EACH_IMAGE_(DSTOR_FETCH_IMAGE_) }
	return vec4(0.0);
}

vec4 dstor_filter_atlas_(dstor_texture_ t, vec3 at)
{
	if (t.is_volume) {
		switch (int(t.image)) { DSTOR_EACH_VOLUME_(DSTOR_FILTER_VOLUME_) }
	} else {
		at.z = floor(at.z);
		switch (int(t.image)) { DSTOR_EACH_IMAGE_(DSTOR_FILTER_IMAGE_) }
	}
	return vec4(0.0);
}

/* Tiles have no borders, so at their edges each texel is fetched from its own tile. */
vec4 dstor_filter_mip_(dstor_texture_ t, vec3 uvw, int mip)
{
	dstor_footprint_ f = dstor_footprint_of_(t, uvw, mip);

	if (f.low == f.high)
		return dstor_filter_atlas_(t,
					   f.position + vec3(dstor_page_(t, ivec3(f.position), f.size, mip)));

	vec3 first = floor(f.position - 0.5), beyond = f.position - 0.5 - first;
	vec4 sum = vec4(0.0);

	for (int corner = 0; corner < (t.is_volume ? 8 : 4); corner++) {
		ivec3 side = ivec3(corner, corner >> 1, corner >> 2) & 1;
		ivec3 texel = dstor_wrap_(t, ivec3(first) + side, f.size);
		vec3 weight = mix(1.0 - beyond, beyond, bvec3(side));

		sum += weight.x * weight.y * weight.z *
		       dstor_fetch_atlas_(t, texel + dstor_page_(t, texel, f.size, mip));
	}
	return sum;
}

vec4 dstor_filter_(dstor_texture_ t, vec3 uvw, float lod)
{
	vec4 sum = vec4(0.0);

	for (int mip = int(lod); float(mip) < lod + 1.0; mip++)
		sum += (1.0 - abs(lod - float(mip))) * dstor_filter_mip_(t, uvw, mip);
	return sum;
}

#endif

vec4 dstor_tap_(uint id, uint layer, bool is_volume, vec3 uvw, float lod)
{
	dstor_texture_ t;

	dstor_sampled_lod = -1.0;
	if (!dstor_open_(id, layer, is_volume, t))
		return vec4(0.0);

	uvw = t.repeats ? fract(uvw) : clamp(uvw, 0.0, 1.0);
	uvw = mix(uvw, vec3(0.0), isnan(uvw));
	/* In steps that a sampler does not round up to the next mip. */
	lod = lod > 0.0 ? floor(min(lod, float(t.mips - 1)) * 256.0) / 256.0 : 0.0;
	dstor_sampled_lod = dstor_clamp_(t, uvw, lod);
	return dstor_sampled_lod < 0.0 ? vec4(0.0) : dstor_filter_(t, uvw, dstor_sampled_lod);
}

/* ---- The interface ---- */

float dstor_lod(uint id, vec3 dx, vec3 dy)
{
	vec3 size = vec3(dstor_size(id));

	dx *= size;
	dy *= size;
	return 0.5 * log2(max(max(dot(dx, dx), dot(dy, dy)), 1.0));
}

vec4 dstor_sample_2d_lod(uint id, vec2 uv, uint layer, float lod)
{
	return dstor_tap_(id, layer, false, vec3(uv, 0.5), lod);
}

vec4 dstor_sample_2d_grad(uint id, vec2 uv, uint layer, vec2 dx, vec2 dy)
{
#if DSTOR_ANISOTROPY > 1
	vec2 size = vec2(dstor_size(id).xy);
	float along_x = length(dx * size), along_y = length(dy * size), longer = max(along_x, along_y);
	float ratio = longer / max(min(along_x, along_y), 1.0);
	int taps = ratio > 1.0 ? int(ceil(min(ratio, float(DSTOR_ANISOTROPY)) - 0.0625)) : 1;
	float lod = log2(max(longer / clamp(ratio, 1.0, float(DSTOR_ANISOTROPY)), 1.0));
	vec2 axis = along_x > along_y ? dx : dy;
	vec4 sum = vec4(0.0);

	for (int tap = 0; tap < taps; tap++)
		sum += dstor_sample_2d_lod(id, uv + axis * ((float(tap) + 0.5) / float(taps) - 0.5),
					   layer, lod);
	return sum / float(taps);
#else
	return dstor_sample_2d_lod(id, uv, layer, dstor_lod(id, vec3(dx, 0.0), vec3(dy, 0.0)));
#endif
}

vec4 dstor_sample_3d_lod(uint id, vec3 uvw, float lod)
{
	return dstor_tap_(id, 0u, true, uvw, lod);
}

vec4 dstor_sample_3d_grad(uint id, vec3 uvw, vec3 dx, vec3 dy)
{
	return dstor_sample_3d_lod(id, uvw, dstor_lod(id, dx, dy));
}

#ifdef DSTOR_FRAGMENT

vec4 dstor_sample_2d(uint id, vec2 uv, uint layer)
{
	return dstor_sample_2d_grad(id, uv, layer, dFdx(uv), dFdy(uv));
}

vec4 dstor_sample_3d(uint id, vec3 uvw)
{
	return dstor_sample_3d_grad(id, uvw, dFdx(uvw), dFdy(uvw));
}

#endif

#endif
