/* Follows one ray for each pixel: to the land, off the water, and through the cloud. */
#version 460
#extension GL_GOOGLE_include_directive : require

#include "dstor/streaming.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

/* As in renderer.h. */
const uint VIEW_STREAMED = 0, VIEW_MIPS = 1, VIEW_RESIDENT = 2;

layout(push_constant) uniform View {
	vec3 eye;
	float heading;
	vec3 cloud_corner;
	uint mode;
	uvec2 size;
	uint patches_across;
} view;

layout(set = 1, binding = 0) uniform sampler2D heights;
layout(set = 1, binding = 1) uniform sampler2D whole_patch;
layout(set = 1, binding = 2) uniform sampler3D whole_cloud;
layout(set = 1, binding = 3) restrict writeonly buffer Frame { uint pixels[]; };

const float FAR = 7.0, PEAK = 0.2, FIELD = 1.2, TILT = -0.12;
const vec3 SUN = normalize(vec3(1.0, 0.65, 0.0)), HAZE = vec3(0.5, 0.61, 0.78);
const vec3 CLOUD_SIZE = vec3(1.0, 0.25, 0.5) * 1.5;
const ivec2 BC1_TILE = ivec2(512, 256);

/* ---- The streamed textures. The patches are numbered from 0, and the cloud follows them. ---- */

/* For a pixel that covers so many texels. In steps that any sampler has, so that all modes filter alike. */
float lod_for(float texels)
{
	return floor(max(log2(texels), 0.0) * 16.0) / 16.0;
}

vec3 mip_colour()
{
	const vec3 COLOURS[] = vec3[](vec3(1, 0.1, 0.1), vec3(1, 0.45, 0.03), vec3(0.9, 0.9, 0.05),
				      vec3(0.1, 0.8, 0.15), vec3(0.05, 0.7, 0.9), vec3(0.15, 0.2, 1),
				      vec3(0.7, 0.15, 0.9));

	return COLOURS[clamp(int(dstor_sampled_lod), 0, 6)];
}

/* How far the painting is rolled round in a patch, as in world.c. */
vec2 roll_of(uvec2 square)
{
	uint way = (square.x + 2 * square.y) % 5;

	return vec2(way / 4, way % 4) / vec2(2.0, 4.0);
}

vec3 sample_land(vec2 place, float footprint)
{
	float lod = lod_for(footprint * textureSize(whole_patch, 0).x);
	uvec2 square = uvec2(ivec2(floor(place)) + 64 * int(view.patches_across)) % view.patches_across;
	/* In steps that a roll does not round. */
	vec2 uv = floor(fract(place) * 1048576.0) / 1048576.0;

	if (view.mode == VIEW_RESIDENT)
		return textureLod(whole_patch, uv, lod).rgb;
	uv = fract(uv + roll_of(square));

	vec3 colour = dstor_sample_2d_lod(square.y * view.patches_across + square.x, uv, 0, lod).rgb;

	if (view.mode != VIEW_MIPS)
		return colour;

	ivec2 tile = ivec2(uv * textureSize(whole_patch, 0)) / BC1_TILE >> max(int(dstor_sampled_lod), 0);

	return mip_colour() * (0.12 + sqrt(colour.g)) * ((tile.x + tile.y) % 2 == 0 ? 0.85 : 0.5);
}

/* Density, and density times sunlight. */
vec2 sample_cloud(vec3 uvw, float lod)
{
	if (view.mode == VIEW_RESIDENT)
		return textureLod(whole_cloud, uvw, lod).rg;
	return dstor_sample_3d_lod(view.patches_across * view.patches_across, uvw, lod).rg;
}

/* ---- The scene ---- */

float pixel_angle()
{
	return FIELD / view.size.x;
}

/* The patches share one shape, which is stretched to make them differ. */
float height_at(vec2 place, float distance)
{
	float lod = log2(distance * pixel_angle() * textureSize(heights, 0).x + 0.001);

	return textureLod(heights, place, lod).r * (1.05 + 0.25 * sin(place.x * 2.3 + 1.0) * sin(place.y * 1.7));
}

/* The distance to the land or the water, or FAR. The ray has @travelled before. */
float trace(vec3 from, vec3 ray, float travelled)
{
	float end = min(FAR, ((ray.y > 0.0 ? PEAK : 0.0) - from.y) / ray.y), t = 0.0, stride = 0.0, above = 0.0;

	for (int i = 0; i < 500 && t - stride <= end; i++) {
		vec3 at = from + t * ray;
		float gap = at.y - height_at(at.xz, travelled + t);

		if (gap < 0.0)
			return i == 0 ? 0.0 : min(end, t - stride * gap / (gap - above));
		above = gap;
		stride = max(0.5 * gap, 0.003 * (travelled + t));
		t += stride;
	}
	return ray.y > 0.0 ? FAR : end;
}

vec3 sky(vec3 ray)
{
	return mix(vec3(0.06, 0.18, 0.5), HAZE, exp(-6.0 * max(ray.y, 0.0))) +
	       vec3(0.5, 0.4, 0.25) * pow(max(dot(ray, SUN), 0.0), 4.0);
}

/* What is seen of @behind, which is @distance away. */
vec3 through_cloud(vec3 behind, vec3 from, vec3 ray, float distance)
{
	vec3 a = (view.cloud_corner - from) / ray, b = a + CLOUD_SIZE / ray, near = min(a, b), far = max(a, b);
	float t = max(max(near.x, near.y), max(near.z, 0.0)), end = min(min(far.x, far.y), min(far.z, distance));
	float voxel = CLOUD_SIZE.x / textureSize(whole_cloud, 0).x, clear = 1.0;
	float fine = min(lod_for(t * pixel_angle() / voxel), 3.0), stride = voxel * exp2(fine);
	vec3 light = vec3(0.0);

	/* A coarse mip says where the air is empty, so that no fine tile is loaded there. */
	for (bool is_near_cloud = false; t < end && clear > 0.01;) {
		vec3 uvw = (from + t * ray - view.cloud_corner) / CLOUD_SIZE;
		vec2 cloud = sample_cloud(uvw, is_near_cloud ? fine : floor(fine) + 3.0);

		if (is_near_cloud) {
			float stopped = clear * (1.0 - exp(-110.0 * cloud.x * stride));
			vec3 lit = mix(vec3(0.24, 0.29, 0.4), vec3(0.42, 0.48, 0.6), uvw.y) +
				   vec3(0.8, 0.7, 0.55) * cloud.y / (cloud.x + 0.01);

			light += stopped * (view.mode == VIEW_MIPS ? mix(lit, lit * mip_colour(), 0.7) : lit);
			clear -= stopped;
			t += stride;
		} else if (cloud.x == 0.0) {
			t += 3.0 * stride;
		}
		is_near_cloud = cloud.x > 0.0;
	}
	return light + clear * behind;
}

vec3 waves(vec2 place, float distance)
{
	vec2 swell = sin(place * vec2(700.0, 1100.0) + sin(place.yx * 310.0));
	vec2 tilt = sin(place.yx * vec2(2300.0, 1500.0) + 3.0 * swell);

	return normalize(vec3(tilt.x, 150.0 + 700.0 * distance, tilt.y));
}

vec3 look(vec3 from, vec3 ray)
{
	vec3 colour = vec3(0.0);
	float share = 1.0, travelled = 0.0;

	for (int bounce = 0; bounce < 2 && share > 0.0; bounce++) {
		float t = trace(from, ray, travelled), mirrored = 0.0;
		vec3 at = from + t * ray, seen = sky(ray);

		travelled += t;
		if (t < FAR) {
			float air = exp(-t * mix(0.26, 0.14, smoothstep(0.0, 0.12, at.y))) *
				    smoothstep(FAR, 0.7 * FAR, t);

			if (bounce == 0 && at.y < 1e-6 && view.mode != VIEW_MIPS)
				mirrored = air * smoothstep(0.0, -0.001, height_at(at.xz, t)) *
					   mix(0.08, 0.9, pow(1.0 + ray.y, 4.0));
			seen = mix(seen, sample_land(at.xz, 1.3 * travelled * pixel_angle()) * (1.0 - mirrored), air);
		}
		colour += share * through_cloud(seen, from, ray, t);
		share = mirrored;
		from = vec3(at.x, 0.0001, at.z);
		ray = reflect(ray, waves(at.xz, t));
	}
	return colour;
}

void main()
{
	uvec2 pixel = gl_GlobalInvocationID.xy;

	if (any(greaterThanEqual(pixel, view.size)))
		return;

	vec2 screen = (pixel + 0.5 - 0.5 * view.size) * pixel_angle();
	vec3 ahead = normalize(vec3(sin(view.heading), TILT, cos(view.heading)));
	vec3 right = normalize(cross(vec3(0.0, 1.0, 0.0), ahead));
	vec3 colour = look(view.eye, normalize(ahead + screen.x * right + screen.y * cross(right, ahead)));

	pixels[pixel.y * view.size.x + pixel.x] = packUnorm4x8(vec4(pow(tanh(1.4 * colour), vec3(1.0 / 1.9)), 1.0));
}
