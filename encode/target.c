#include "encode/target.h"

#include "base/error.h"
#include "base/util.h"
#include "image/texture_data.h"

#include <ctype.h>
#include <float.h>
#include <stdio.h>
#include <string.h>

#define HALF_MAX 65504.0F

enum {
	NAME_MAX_SIZE = 48,
	COLOURS = DSTOR_CHANNEL_RED | DSTOR_CHANNEL_GREEN | DSTOR_CHANNEL_BLUE,
	KNOWN_FLAGS = 2 * DSTOR_ENCODE_FOR_LZ - 1,
	BC7_MODES_WITH_ALPHA = 0xf0,
};

static const char *const short_names[][2] = {
	{"BC1", "BC1_UNORM"},
	{"BC2", "BC2_UNORM"},
	{"BC3", "BC3_UNORM"},
	{"BC4", "BC4_UNORM"},
	{"BC5", "BC5_UNORM"},
	{"BC6H", "BC6H_UF16"},
	{"BC7", "BC7_UNORM"},
	{"R8", "R8_UNORM"},
	{"RG8", "R8G8_UNORM"},
	{"RGBA8", "R8G8B8A8_UNORM"},
	{"BGRA8", "B8G8R8A8_UNORM"},
	{"R16", "R16_UNORM"},
	{"RG16", "R16G16_UNORM"},
	{"RGBA16", "R16G16B16A16_UNORM"},
	{"R16F", "R16_FLOAT"},
	{"RG16F", "R16G16_FLOAT"},
	{"RGBA16F", "R16G16B16A16_FLOAT"},
	{"R32F", "R32_FLOAT"},
	{"RG32F", "R32G32_FLOAT"},
	{"RGBA32F", "R32G32B32A32_FLOAT"},
	{"RGB10A2", "R10G10B10A2_UNORM"},
	{"R11G11B10F", "R11G11B10_FLOAT"},
	{"RGB9E5", "R9G9B9E5_SHAREDEXP"},
};

static const struct dstor_format *format_named(const char *text)
{
	char name[NAME_MAX_SIZE] = "";

	for (size_t i = 0; text[i] && i + 1 < sizeof(name); i++)
		name[i] = (char)toupper((unsigned char)text[i]);
	for (size_t i = 0; i < DSTOR_COUNT_OF(short_names); i++)
		if (strcmp(name, short_names[i][0]) == 0)
			return dstor_format_by_name(short_names[i][1]);
	return dstor_format_by_name(name);
}

/* The format whose name has @to in place of @from, or else @format itself. */
static const struct dstor_format *twin_of(const struct dstor_format *format, const char *from, const char *to)
{
	const char *found = strstr(format->name, from);
	char name[NAME_MAX_SIZE];

	if (!found)
		return format;
	snprintf(name, sizeof(name), "%.*s%s%s", (int)(found - format->name), format->name, to,
		 found + strlen(from));
	return dstor_format_by_name(name) ?: format;
}

static int choose_format(struct dstor_target *target, const struct dstor_encode_options *options)
{
	const struct dstor_format *format = options->format ? format_named(options->format) : NULL;

	if (!format)
		return dstor_fail(
			EINVAL,
			"'%s' is no format: use bc1 to bc5, bc6h, bc7, one such as r8, rgba8, rg16 or "
			"rgba16f, or a DXGI name such as B5G6R5_UNORM",
			options->format ? options->format : "");
	if (options->flags & DSTOR_ENCODE_SRGB)
		format = twin_of(format, "UNORM", "UNORM_SRGB");
	if (options->flags & DSTOR_ENCODE_SIGNED)
		format = twin_of(twin_of(format, "UNORM", "SNORM"), "UF16", "SF16");
	if (strstr(format->name, "INT") || strstr(format->name, "TYPELESS") ||
	    (format->bc && strcmp(format->channels, "rgba") != 0) ||
	    dstor_format_describe_image(format, &target->stored) < 0)
		return dstor_fail(EINVAL, "images are not encoded to %s", format->name);
	target->format = format;
	return 0;
}

static void set_range(struct dstor_target *target)
{
	const struct dstor_format *format = target->format;
	bool is_snorm = strstr(format->name, "SNORM");
	bool is_wide = strstr(format->name, "32_FLOAT") || strstr(format->name, "64_FLOAT");
	bool has_sign =
		is_snorm || strstr(format->name, "SF16") || strstr(format->name, "16_FLOAT") || is_wide;

	target->is_normalised = is_snorm || target->stored.sample != DSTOR_SAMPLE_FLOAT;
	target->highest = target->is_normalised ? 1 : is_wide ? FLT_MAX : HALF_MAX;
	target->lowest = has_sign ? -target->highest : 0;
}

static bool has_both(uint32_t flags, uint32_t one, uint32_t other)
{
	return flags & one && flags & other;
}

static int check_options(const struct dstor_target *target, const struct dstor_encode_options *options)
{
	uint32_t flags = options->flags | (strstr(target->format->name, "SRGB") ? DSTOR_ENCODE_SRGB : 0);

	if (flags & ~KNOWN_FLAGS || options->effort > DSTOR_EFFORT_BEST || options->bc7_modes > UINT8_MAX)
		return dstor_fail(EINVAL, "the options have an unknown flag, effort or BC7 mode");
	if (has_both(flags, DSTOR_ENCODE_SRGB,
		     DSTOR_ENCODE_LINEAR | DSTOR_ENCODE_NORMAL_MAP | DSTOR_ENCODE_SIGNED))
		return dstor_fail(EINVAL, "sRGB samples cannot also be linear, signed or a normal map");
	if (has_both(flags, DSTOR_ENCODE_VOLUME, DSTOR_ENCODE_CUBE | DSTOR_ENCODE_ARRAY))
		return dstor_fail(EINVAL, "a volume cannot also be a cube or an array");
	if (flags & DSTOR_ENCODE_SIGNED && target->lowest == 0)
		return dstor_fail(EINVAL, "%s has no signed form", target->format->name);
	if (!(options->alpha_coverage >= 0 && options->alpha_coverage < 1))
		return dstor_fail(EINVAL, "the reference of alpha coverage lies between 0 and 1");
	if (!(options->rdo >= 0 && options->max_psnr_loss >= 0 && options->min_psnr >= 0) ||
	    options->rdo + options->max_psnr_loss + options->min_psnr > 1e6)
		return dstor_fail(EINVAL, "a weight or a bound on PSNR is negative or vast");
	return 0;
}

int dstor_target_init(struct dstor_target *target, const struct dstor_encode_options *options)
{
	*target = (struct dstor_target){0};

	int r = choose_format(target, options);

	if (r < 0)
		return r;
	set_range(target);
	r = check_options(target, options);
	if (r < 0)
		return r;
	target->bc = (struct dstor_bc_options){
		.format = target->format->bc,
		.is_signed = target->lowest < 0,
		.effort = (enum dstor_bc_effort)options->effort,
		.bc7_modes = options->bc7_modes ? (uint8_t)options->bc7_modes : UINT8_MAX,
	};
	/* A busy area can decide the PSNR, and a bound then allows a weight that ruins a smooth one. */
	target->spares_slopes = options->max_psnr_loss > 0 || options->min_psnr > 0;
	return dstor_simd_choose(&target->bc.simd);
}

static void fit_range(struct dstor_target *target)
{
	bool is_snorm = target->stored.flags & DSTOR_IMAGE_SIGNED;

	target->scale = 1;
	if (target->is_normalised && is_snorm != target->reading.is_signed) {
		target->scale = is_snorm ? 2 : 0.5F;
		target->offset = is_snorm ? -1 : 0.5F;
	}
	if (!target->is_normalised && target->reading.is_signed)
		target->stored.flags |= DSTOR_IMAGE_SIGNED;
}

int dstor_target_fit(struct dstor_target *target, const struct dstor_encode_options *options,
		     const struct dstor_image *images, size_t count)
{
	unsigned stored = dstor_pixel_channels(target->stored.pixel), given = 0, distinct = 0;

	target->is_opaque = true;
	for (const struct dstor_image *image = images; image < images + count; image++) {
		given |= dstor_pixel_channels(image->pixel) & COLOURS;
		distinct |= image->pixel >= DSTOR_PIXEL_GREY_ALPHA ? DSTOR_CHANNEL_RED : given;
		if (target->is_opaque && !(options->flags & DSTOR_ENCODE_NO_ALPHA))
			target->is_opaque = dstor_image_is_opaque(image);
		if (image->flags != images->flags ||
		    (image->sample == DSTOR_SAMPLE_FLOAT) != (images->sample == DSTOR_SAMPLE_FLOAT))
			return dstor_fail(EINVAL,
					  "images 1 and %zu mix whole-number, float or signed samples",
					  (size_t)(image - images) + 1);
	}
	if (options->flags & DSTOR_ENCODE_NORMAL_MAP && !(distinct & DSTOR_CHANNEL_GREEN))
		return dstor_fail(EINVAL, "a normal map needs red and green, and this has one channel");
	if (!target->is_opaque) {
		given |= DSTOR_CHANNEL_ALPHA;
		distinct |= DSTOR_CHANNEL_ALPHA;
	}
	if (target->bc.format == DSTOR_BLOCK_BC7 && !(target->bc.bc7_modes & BC7_MODES_WITH_ALPHA))
		stored &= COLOURS;
	target->channels = given & stored;
	target->dropped = distinct & ~stored;
	target->bc.cutout = target->bc.format == DSTOR_BLOCK_BC1 && target->channels & DSTOR_CHANNEL_ALPHA;
	target->cut = options->alpha_coverage > 0 ? (float)options->alpha_coverage : 0.5F;
	target->reading =
		dstor_reading_of(images, target->format, &target->stored, target->channels, options->flags);
	target->reading.mips.threads = options->threads;
	fit_range(target);
	return 0;
}
