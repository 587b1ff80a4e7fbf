#include "pack/options.h"

#include "archive/layout.h"
#include "base/cli.h"
#include "base/error.h"
#include "base/units.h"
#include "base/util.h"
#include "encode/target.h"
#include "encode/trade.h"

#include <float.h>
#include <string.h>
#include <strings.h>

#define DECIBELS_MAX 200

enum {
	OPTION_THREADS = PACK_OPTION_FIRST + PACK_OPTION_COUNT
};

static int set_count(uint32_t *out, const char *text, uint32_t min, uint32_t max)
{
	uint64_t count;
	int r = dstor_parse_count(text, min, max, &count);

	if (r >= 0)
		*out = (uint32_t)count;
	return r;
}

static int set_real(double *out, const char *text, double max)
{
	char *end;
	double value = strtod(text, &end);

	if (end == text || *end || !(value >= 0 && value <= max))
		return dstor_fail(EINVAL, "'%s' is not a number from 0 to %g", text, max);
	*out = value;
	return 0;
}

static int choose_of_two(const char *text, const char *first, const char *second)
{
	return dstor_parse_choice(text, (const char *const[]){first, second}, 2);
}

static int set_format(struct pack_options *options, const char *text)
{
	struct dstor_target target;

	options->encode.format = strcasecmp(text, "none") == 0	 ? NULL
				 : strcasecmp(text, "auto") == 0 ? "auto"
								 : text;
	return options->encode.format == text
		       ? dstor_target_init(&target, &(struct dstor_encode_options){.format = text})
		       : 0;
}

static int set_quality(struct pack_options *options, const char *text)
{
	static const char *const names[] = {[DSTOR_EFFORT_DEFAULT] = "default",
					    [DSTOR_EFFORT_FAST] = "fast",
					    [DSTOR_EFFORT_BEST] = "best"};
	int r = dstor_parse_choice(text, names, DSTOR_COUNT_OF(names));

	options->encode.effort = r;
	return r;
}

static int set_bc7_modes(struct pack_options *options, const char *text)
{
	bool is_binary = strncasecmp(text, "0b", 2) == 0;
	char *end;
	unsigned long mask = strtoul(is_binary ? text + 2 : text, &end,
				     is_binary		   ? 2
				     : strpbrk(text, "xX") ? 16
							   : 10);

	if (*end || mask < 1 || mask > UINT8_MAX)
		return dstor_fail(EINVAL,
				  "'%s' is no mask from 1 to 0xff: bit N allows mode N, so 0x80 is mode 7",
				  text);
	options->encode.bc7_modes = (uint32_t)mask;
	return 0;
}

static int set_mips(struct pack_options *options, const char *text)
{
	options->encode.mips = 0;
	return strcmp(text, "all") == 0 ? 0 : set_count(&options->encode.mips, text, 1, DSTOR_MIPS_MAX);
}

static int set_coverage(struct pack_options *options, const char *text)
{
	return set_real(&options->encode.alpha_coverage, text, 1);
}

static int set_rdo(struct pack_options *options, const char *text)
{
	return set_real(&options->encode.rdo, text, DSTOR_LAMBDA_MAX);
}

static int set_max_loss(struct pack_options *options, const char *text)
{
	int r = set_real(&options->encode.max_psnr_loss, text, DECIBELS_MAX);

	/* To the library, 0 is no bound at all. */
	if (options->encode.max_psnr_loss == 0)
		options->encode.max_psnr_loss = DBL_MIN;
	return r;
}

static int set_min_psnr(struct pack_options *options, const char *text)
{
	return set_real(&options->encode.min_psnr, text, DECIBELS_MAX);
}

static int set_codec(struct pack_options *options, const char *text)
{
	return dstor_codec_parse(text, &options->writer.choice.codec);
}

static int set_optimize(struct pack_options *options, const char *text)
{
	int r = choose_of_two(text, "size", "speed");

	options->writer.choice.optimize = r > 0 ? DSTOR_OPTIMIZE_SPEED : DSTOR_OPTIMIZE_SIZE;
	return r;
}

static int set_target(struct pack_options *options, const char *text)
{
	int r = choose_of_two(text, "cpu", "gpu");

	options->writer.choice.for_gpu = r > 0;
	return r;
}

static int set_level(struct pack_options *options, const char *text)
{
	return set_count(&options->writer.choice.level, text, 1, 22);
}

static int set_shuffle(struct pack_options *options, const char *text)
{
	return options->writer.choice.shuffle = text;
}

static int set_zopfli(struct pack_options *options, const char *text)
{
	return options->writer.choice.zopfli = text;
}

static int set_no_textures(struct pack_options *options, const char *text)
{
	return options->writer.no_textures = text;
}

static int set_stream_size(struct pack_options *options, const char *text)
{
	uint64_t size = 0;
	int r = dstor_parse_size(text, DSTOR_STREAM_SIZE_MIN, DSTOR_PACK_STREAM_MAX, &size);

	options->writer.stream_size = (uint32_t)size;
	options->writer.cut.joined_tiles = options->writer.stream_size / DSTOR_TILE_SIZE;
	return r;
}

static int set_streams(struct pack_options *options, const char *text)
{
	int r = choose_of_two(text, "tiles", "mips");

	options->writer.cut.by_mip = r > 0;
	return r;
}

static int set_streamable_mips(struct pack_options *options, const char *text)
{
	options->writer.cut.limits_mips = true;
	return set_count(&options->writer.cut.streamable_mips, text, 0, UINT32_MAX);
}

static int set_layout(struct pack_options *options, const char *text)
{
	int r = choose_of_two(text, "rows", "swizzle");

	options->writer.layout = r > 0 ? DSTOR_LAYOUT_SWIZZLE : DSTOR_LAYOUT_ROWS;
	return r;
}

static const struct known {
	const char *name;
	int (*set)(struct pack_options *options, const char *text);
	uint32_t encode_flag; /* if there is no function */
	bool is_flag;
	bool is_of_streams;
} known[] = {
	{"format", .set = set_format},
	{"signed", .encode_flag = DSTOR_ENCODE_SIGNED},
	{"quality", .set = set_quality},
	{"bc7-modes", .set = set_bc7_modes},
	{"rdo", .set = set_rdo},
	{"max-psnr-loss", .set = set_max_loss},
	{"min-psnr", .set = set_min_psnr},
	{"mips", .set = set_mips},
	{"srgb", .encode_flag = DSTOR_ENCODE_SRGB},
	{"linear", .encode_flag = DSTOR_ENCODE_LINEAR},
	{"normal-map", .encode_flag = DSTOR_ENCODE_NORMAL_MAP},
	{"premultiplied", .encode_flag = DSTOR_ENCODE_PREMULTIPLIED},
	{"no-alpha", .encode_flag = DSTOR_ENCODE_NO_ALPHA},
	{"alpha-coverage", .set = set_coverage},
	{"cube", .encode_flag = DSTOR_ENCODE_CUBE},
	{"array", .encode_flag = DSTOR_ENCODE_ARRAY},
	{"volume", .encode_flag = DSTOR_ENCODE_VOLUME},
	{"codec", .set = set_codec},
	{"optimize", .set = set_optimize},
	{"target", .set = set_target},
	{"level", .set = set_level, .is_of_streams = true},
	{"shuffle", .set = set_shuffle, .is_flag = true, .is_of_streams = true},
	{"zopfli", .set = set_zopfli, .is_flag = true, .is_of_streams = true},
	{"no-textures", .set = set_no_textures, .is_flag = true, .is_of_streams = true},
	{"stream-size", .set = set_stream_size, .is_of_streams = true},
	{"streams", .set = set_streams, .is_of_streams = true},
	{"streamable-mips", .set = set_streamable_mips, .is_of_streams = true},
	{"layout", .set = set_layout, .is_of_streams = true},
};

_Static_assert(DSTOR_COUNT_OF(known) == PACK_OPTION_COUNT, "callers size their tables by it");

const char *pack_option_name(size_t index)
{
	return known[index].name;
}

bool pack_option_is_flag(size_t index)
{
	return known[index].is_flag || known[index].encode_flag;
}

int pack_option_set(struct pack_options *options, size_t index, const char *text)
{
	uint32_t flag = known[index].encode_flag;

	if (!flag)
		return known[index].set(options, text);
	options->encode.flags = text ? options->encode.flags | flag : options->encode.flags & ~flag;
	return 0;
}

void pack_options_list(struct option *table, const struct option *own, bool for_create)
{
	for (size_t i = 0; i < PACK_OPTION_COUNT; i++)
		if (for_create || !known[i].is_of_streams)
			*table++ = (struct option){known[i].name,
						   pack_option_is_flag(i) ? no_argument : required_argument,
						   NULL, PACK_OPTION_FIRST + (int)i};
	*table++ = (struct option){"threads", required_argument, NULL, OPTION_THREADS};
	do
		*table++ = *own;
	while (own++->name);
}

void pack_options_take(struct pack_options *options, int option)
{
	size_t index = (size_t)option - PACK_OPTION_FIRST;

	if (option == OPTION_THREADS)
		options->writer.threads =
			(unsigned)dstor_cli_count("--threads", optarg, 1, DSTOR_WRITER_THREADS_MAX);
	else if (pack_option_set(options, index, pack_option_is_flag(index) ? "" : optarg) < 0)
		dstor_cli_usage_error("--%s: %s", known[index].name, dstor_error_text());
}

static bool is_for_lz(const struct dstor_choice_options *choice)
{
	if (choice->codec == DSTOR_CODEC_AUTO)
		return choice->optimize == DSTOR_OPTIMIZE_SPEED && !choice->for_gpu;
	return choice->codec != DSTOR_CODEC_NONE && choice->codec != DSTOR_CODEC_BCPACK;
}

int pack_options_finish(struct pack_options *options)
{
	struct dstor_encode_options *encode = &options->encode, trial;
	struct dstor_target target;
	int r = dstor_writer_options_check(&options->writer);

	if (r < 0)
		return dstor_fail(-r, "%s%s", strstr(dstor_error_text(), "level") ? "--level: " : "",
				  dstor_error_text());
	encode->flags &= ~DSTOR_ENCODE_FOR_LZ;
	encode->flags |= is_for_lz(&options->writer.choice) ? DSTOR_ENCODE_FOR_LZ : 0;
	encode->threads = options->writer.threads;

	/* Until an image decides the format, one that takes every option stands in. */
	trial = *encode;
	if (!trial.format || strcmp(trial.format, "auto") == 0)
		trial.format = "rgba8";
	return dstor_target_init(&target, &trial);
}

bool pack_options_say_how_to_encode(const struct pack_options *options)
{
	const struct dstor_encode_options *encode = &options->encode;

	return encode->flags & ~DSTOR_ENCODE_FOR_LZ || encode->effort || encode->bc7_modes || encode->mips ||
	       encode->alpha_coverage > 0 || encode->rdo > 0 || encode->max_psnr_loss > 0 ||
	       encode->min_psnr > 0;
}
