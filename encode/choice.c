/*
 * A candidate is a form of the input (itself, its fields shuffled, or its bcpack stream) after one attempt to
 * compress it, or after none. Quick attempts come first, and their sizes tell which slow ones have a chance.
 */
#include "encode/choice.h"

#include "base/error.h"
#include "base/util.h"
#include "codec/bcpack/bcpack.h"
#include "codec/compress.h"
#include "codec/gdeflate/encode.h"
#include "codec/shuffle.h"
#include "encode/cost.h"

#include <string.h>
#include <zopfli/zopfli.h>

enum {
	ESTIMATE_MIN = 1024, /* below this, headers decide, and every attempt is quick */
};

/* When an attempt is made. */
enum {
	IF_NAMED = 1,
	FOR_PLAIN = 2, /* by auto, and likewise */
	FOR_BLOCKS = 4,
	IF_ZOPFLI = 8,
};

/* Textures are most of what is loaded, and gain most from the slow levels. */
static const struct attempt {
	enum dstor_pack_codec codec;
	enum dstor_compression compression;
	int level;
	unsigned when;
} attempts[] = {
	{DSTOR_CODEC_ZSTD, DSTOR_COMPRESSION_ZSTD, 9, IF_NAMED | FOR_PLAIN | FOR_BLOCKS},
	{DSTOR_CODEC_LZ4, DSTOR_COMPRESSION_LZ4, 6, IF_NAMED | FOR_PLAIN},
	{DSTOR_CODEC_LZ4, DSTOR_COMPRESSION_LZ4, 9, FOR_BLOCKS},
	{DSTOR_CODEC_ZLIB, DSTOR_COMPRESSION_ZLIB, 6, IF_NAMED | FOR_PLAIN},
	{DSTOR_CODEC_ZLIB, DSTOR_COMPRESSION_ZLIB, 12, FOR_BLOCKS},
	{DSTOR_CODEC_ZSTD, DSTOR_COMPRESSION_ZSTD, 19, FOR_BLOCKS},
	{DSTOR_CODEC_ZLIB, DSTOR_COMPRESSION_ZLIB, 0, IF_ZOPFLI},
	/* No match crosses a tile's edge, and level 10 wins back what that loses to zlib 6. */
	{DSTOR_CODEC_GDEFLATE, DSTOR_COMPRESSION_GDEFLATE, 10, IF_NAMED | FOR_PLAIN},
	{DSTOR_CODEC_GDEFLATE, DSTOR_COMPRESSION_GDEFLATE, 6, FOR_BLOCKS},
	{DSTOR_CODEC_GDEFLATE, DSTOR_COMPRESSION_GDEFLATE, 12, FOR_BLOCKS},
	{DSTOR_CODEC_GDEFLATE, DSTOR_COMPRESSION_GDEFLATE, 0, IF_ZOPFLI},
};

struct dstor_chooser {
	struct dstor_choice_options options;
	struct dstor_compressor *compressors[DSTOR_COUNT_OF(attempts)]; /* NULL where not used */
	struct dstor_compressor *quick_zlib;
	struct dstor_bcpack_encoder *bcpack; /* NULL where not used, as is the next */
	struct dstor_gdeflate_encoder *zopfli_gdeflate;
	uint8_t *transformed; /* the shuffled form or the bcpack stream, one at a time */
	uint8_t *trial;
	size_t trial_size;
	uint32_t size_max;
};

/* What a compressor is given. */
struct form {
	const uint8_t *bytes;
	uint32_t size;
	struct dstor_stages stages; /* that give the input back */
	uint32_t quick_size;	    /* the least that a quick attempt made of it; 0 before the first */
	bool tried_quick_zlib;
};

struct contest {
	struct dstor_chooser *chooser;
	const struct dstor_choice_input *input;
	struct dstor_choice best;
	uint8_t *dest;	     /* has the best's bytes, unless that is the input itself */
	uint32_t quick_size; /* the least of any form but bcpack's; 0 before those are tried */
};

static const char *const codec_names[] = {
	[DSTOR_CODEC_AUTO] = "auto",	 [DSTOR_CODEC_NONE] = "none", [DSTOR_CODEC_ZLIB] = "zlib",
	[DSTOR_CODEC_ZSTD] = "zstd",	 [DSTOR_CODEC_LZ4] = "lz4",   [DSTOR_CODEC_GDEFLATE] = "gdeflate",
	[DSTOR_CODEC_BCPACK] = "bcpack",
};

int dstor_codec_parse(const char *name, enum dstor_pack_codec *codec)
{
	for (size_t i = 0; i < DSTOR_COUNT_OF(codec_names); i++) {
		if (strcmp(name, codec_names[i]) == 0) {
			*codec = (enum dstor_pack_codec)i;
			return 0;
		}
	}
	return dstor_fail(EINVAL, "'%s' is not one of auto, none, zlib, zstd, lz4, gdeflate, bcpack", name);
}

static int check_options(const struct dstor_choice_options *options)
{
	if (options->codec > DSTOR_CODEC_BCPACK)
		return dstor_fail(EINVAL, "there is no codec %u", options->codec);
	if (options->optimize > DSTOR_OPTIMIZE_SPEED)
		return dstor_fail(EINVAL, "there is no optimization %u", options->optimize);
	if (options->for_gpu && options->codec >= DSTOR_CODEC_ZLIB && options->codec <= DSTOR_CODEC_LZ4)
		return dstor_fail(EINVAL,
				  "a GPU cannot decode %s: the target gpu needs the codec auto, none, "
				  "gdeflate or bcpack",
				  codec_names[options->codec]);
	if (options->level && (options->codec < DSTOR_CODEC_ZLIB || options->codec > DSTOR_CODEC_GDEFLATE))
		return dstor_fail(EINVAL, "a level needs the codec zlib, zstd, lz4 or gdeflate");
	if (options->zopfli && options->codec != DSTOR_CODEC_AUTO && options->codec != DSTOR_CODEC_ZLIB &&
	    options->codec != DSTOR_CODEC_GDEFLATE)
		return dstor_fail(EINVAL, "zopfli needs the codec zlib, gdeflate or auto");
	return 0;
}

static size_t run_zopfli(ZopfliFormat format, const void *source, size_t size, void *dest, size_t capacity)
{
	DSTOR_CLEANUP(dstor_freep) unsigned char *stream = NULL;
	ZopfliOptions options;
	size_t stream_size = 0;

	ZopfliInitOptions(&options);
	ZopfliCompress(&options, format, source, size, &stream, &stream_size);
	if (stream_size > capacity)
		return 0;
	memcpy(dest, stream, stream_size);
	return stream_size;
}

static size_t deflate_with_zopfli(void *context, const void *source, size_t size, void *dest, size_t capacity)
{
	(void)context;
	return run_zopfli(ZOPFLI_FORMAT_DEFLATE, source, size, dest, capacity);
}

/* For any data in @data, which is FOR_PLAIN, FOR_BLOCKS or both. */
static bool is_made(const struct attempt *attempt, const struct dstor_choice_options *options, unsigned data)
{
	enum dstor_pack_codec codec = options->codec;
	unsigned zopfli = options->zopfli ? IF_ZOPFLI : 0;

	if (codec == DSTOR_CODEC_BCPACK && (data & FOR_PLAIN))
		codec = options->for_gpu ? DSTOR_CODEC_GDEFLATE : DSTOR_CODEC_ZSTD;
	if (codec == DSTOR_CODEC_AUTO)
		return (attempt->when & (data | zopfli)) &&
		       (attempt->codec == DSTOR_CODEC_GDEFLATE) == options->for_gpu;
	return (attempt->when & (IF_NAMED | zopfli)) && attempt->codec == codec;
}

static int add_compressor(struct dstor_chooser *chooser, enum dstor_compression compression, int level,
			  struct dstor_compressor **out)
{
	int r = dstor_compressor_new(compression, level, out);

	/* With less room, a compressor may give up on a stream that would have fitted. */
	if (r >= 0)
		chooser->trial_size =
			dstor_max(chooser->trial_size, dstor_compressor_bound(*out, chooser->size_max));
	return r;
}

int dstor_chooser_new(const struct dstor_choice_options *options, uint32_t size_max,
		      struct dstor_chooser **out)
{
	DSTOR_CLEANUP(dstor_chooser_freep) struct dstor_chooser *chooser = calloc(1, sizeof(*chooser));
	int r = chooser ? check_options(options) : dstor_fail(ENOMEM, "no memory for the compressors");

	if (r < 0)
		return r;
	chooser->options = *options;
	chooser->size_max = size_max;
	if (options->codec != DSTOR_CODEC_AUTO)
		chooser->options.optimize = DSTOR_OPTIMIZE_SIZE;
	else
		r = add_compressor(chooser, DSTOR_COMPRESSION_ZLIB, 1, &chooser->quick_zlib);
	if (r >= 0 && (options->codec == DSTOR_CODEC_AUTO || options->codec == DSTOR_CODEC_BCPACK))
		r = dstor_bcpack_encoder_new(&chooser->bcpack);

	for (size_t i = 0; r >= 0 && i < DSTOR_COUNT_OF(attempts); i++)
		if (attempts[i].when != IF_ZOPFLI && is_made(&attempts[i], options, FOR_PLAIN | FOR_BLOCKS))
			r = add_compressor(chooser, attempts[i].compression,
					   options->level ? (int)options->level : attempts[i].level,
					   &chooser->compressors[i]);
	if (r < 0)
		return r;

	chooser->trial = malloc(chooser->trial_size + 1);
	chooser->transformed = malloc((size_t)size_max + 1);
	if (options->zopfli)
		chooser->zopfli_gdeflate = dstor_gdeflate_encoder_new(deflate_with_zopfli, NULL);
	if (!chooser->trial || !chooser->transformed || (options->zopfli && !chooser->zopfli_gdeflate))
		return dstor_fail(ENOMEM, "no memory for the compressors");
	*out = DSTOR_TAKE(chooser);
	return 0;
}

void dstor_chooser_free(struct dstor_chooser *chooser)
{
	if (!chooser)
		return;
	for (size_t i = 0; i < DSTOR_COUNT_OF(attempts); i++)
		dstor_compressor_free(chooser->compressors[i]);
	dstor_compressor_free(chooser->quick_zlib);
	dstor_bcpack_encoder_free(chooser->bcpack);
	free(chooser->zopfli_gdeflate);
	free(chooser->transformed);
	free(chooser->trial);
	free(chooser);
}

static struct dstor_choice candidate(const struct form *form, enum dstor_compression compression, size_t size)
{
	struct dstor_choice choice = {.stages = form->stages, .stored_size = (uint32_t)size};

	choice.stages.compression = (uint8_t)compression;
	if (compression && form->stages.bcpack)
		choice.intermediate_size = form->size;
	return choice;
}

/* Of two of one size, the faster wins. So a stream that does not shrink is stored. */
static bool would_win(const struct contest *contest, struct dstor_choice choice)
{
	const struct dstor_choice_options *options = &contest->chooser->options;
	uint32_t size = contest->input->size;

	if (options->optimize == DSTOR_OPTIMIZE_SIZE && choice.stored_size != contest->best.stored_size)
		return choice.stored_size < contest->best.stored_size;
	if (options->for_gpu)
		return dstor_cost_on_gpu(&choice, size) < dstor_cost_on_gpu(&contest->best, size);
	return dstor_cost_of_loading(&choice, size) < dstor_cost_of_loading(&contest->best, size);
}

static void offer(struct contest *contest, struct dstor_choice choice, const void *bytes)
{
	if (would_win(contest, choice)) {
		contest->best = choice;
		memcpy(contest->dest, bytes, choice.stored_size);
	}
}

/* A size that an attempt is most unlikely to get below. The margins are those in docs/codecs.md. */
static size_t least_size(const struct form *form, const struct attempt *attempt)
{
	uint64_t quick = form->quick_size;

	if (form->size < ESTIMATE_MIN)
		return 0;
	if (quick >= form->size)
		return form->size;
	if (attempt->compression == DSTOR_COMPRESSION_LZ4)
		return quick * 95 / 100;
	return quick * dstor_min(70 + 50 * quick / form->size, 88) / 100;
}

static bool has_chance(struct contest *contest, struct form *form, const struct attempt *attempt)
{
	struct dstor_chooser *chooser = contest->chooser;

	if (would_win(contest, candidate(form, attempt->compression, least_size(form, attempt))))
		return true;
	if (form->tried_quick_zlib || !form->quick_size || attempt->compression == DSTOR_COMPRESSION_LZ4)
		return false;

	/* The quick zstd misses the shortest matches, on which the slow attempts can live. */
	ssize_t size = dstor_compressor_run(chooser->quick_zlib, form->bytes, form->size, chooser->trial,
					    chooser->trial_size);

	form->tried_quick_zlib = true;
	if (size > 0)
		form->quick_size = (uint32_t)dstor_min(form->quick_size, size);
	return would_win(contest, candidate(form, attempt->compression, least_size(form, attempt)));
}

/* Into the chooser's trial. Gives the size, 0 if it does not fit, or a negative errno. */
static ssize_t compress(struct dstor_chooser *chooser, const struct form *form, size_t index)
{
	if (attempts[index].when != IF_ZOPFLI)
		return dstor_compressor_run(chooser->compressors[index], form->bytes, form->size,
					    chooser->trial, chooser->trial_size);
	if (attempts[index].codec == DSTOR_CODEC_GDEFLATE)
		return (ssize_t)dstor_gdeflate_encode(chooser->zopfli_gdeflate, form->bytes, form->size,
						      chooser->trial, chooser->trial_size);
	return (ssize_t)run_zopfli(ZOPFLI_FORMAT_ZLIB, form->bytes, form->size, chooser->trial,
				   chooser->trial_size);
}

static int try_attempt(struct contest *contest, struct form *form, size_t index)
{
	struct dstor_chooser *chooser = contest->chooser;
	const struct attempt *attempt = &attempts[index];

	if (chooser->options.codec == DSTOR_CODEC_AUTO && !has_chance(contest, form, attempt))
		return 0;

	ssize_t size = compress(chooser, form, index);

	if (size <= 0)
		return (int)size;
	if (!form->quick_size)
		form->quick_size = (uint32_t)size;
	offer(contest, candidate(form, attempt->compression, size), chooser->trial);
	return 0;
}

static int try_attempts(struct contest *contest, struct form *forms, size_t count)
{
	unsigned data = contest->input->block_format ? FOR_BLOCKS : FOR_PLAIN;
	int r = 0;

	for (size_t i = 0; i < DSTOR_COUNT_OF(attempts); i++) {
		if (!is_made(&attempts[i], &contest->chooser->options, data))
			continue;
		/* The last form is the likeliest winner, and a good best rules out more. */
		for (size_t k = count; r >= 0 && k--;)
			r = try_attempt(contest, &forms[k], i);
	}
	return r;
}

/* The input itself, and its fields shuffled. */
static int try_compressors(struct contest *contest)
{
	const struct dstor_choice_input *input = contest->input;
	struct dstor_chooser *chooser = contest->chooser;
	enum dstor_block_format format = input->block_format;
	struct form forms[2] = {{.bytes = input->bytes, .size = input->size}};
	size_t count = 1;

	if ((chooser->options.codec == DSTOR_CODEC_AUTO || chooser->options.shuffle) &&
	    dstor_shuffle_unit(DSTOR_SHUFFLE_FIELDS, format)) {
		dstor_shuffle_apply(DSTOR_SHUFFLE_FIELDS, format, input->bytes, chooser->transformed,
				    input->size);
		forms[count++] = (struct form){
			.bytes = chooser->transformed,
			.size = input->size,
			.stages = {.shuffle = DSTOR_SHUFFLE_FIELDS, .block_format = (uint8_t)format},
		};
	}

	int r = try_attempts(contest, forms, count);

	contest->quick_size = (uint32_t)dstor_min(forms[0].quick_size, forms[count - 1].quick_size);
	return r;
}

/* bcpack alone, and followed by each compressor. */
static int try_bcpack(struct contest *contest)
{
	const struct dstor_choice_input *input = contest->input;
	struct dstor_chooser *chooser = contest->chooser;
	struct form form = {.bytes = chooser->transformed,
			    .stages = {.bcpack = 1, .block_format = (uint8_t)input->block_format}};
	size_t least = input->size < ESTIMATE_MIN ? 0 : contest->quick_size / 2;

	if (!chooser->bcpack || !input->block_format ||
	    !would_win(contest, candidate(&form, DSTOR_COMPRESSION_NONE, least)))
		return 0;

	ssize_t size =
		dstor_bcpack_encode(chooser->bcpack, input->block_format, input->surfaces,
				    input->surface_count, input->bytes, chooser->transformed, input->size);

	/* It does not shrink, so a compressor would do no better after it than alone. */
	if (size < 0)
		return 0;
	form.size = (uint32_t)size;
	offer(contest, candidate(&form, DSTOR_COMPRESSION_NONE, form.size), form.bytes);
	/* A GPU's work is planned from the bcpack stream's framing, which a compressor would hide. */
	return chooser->options.for_gpu ? 0 : try_attempts(contest, &form, 1);
}

/* The likelier winner goes first, since it rules out the other's slow work. */
static int try_all(struct contest *contest)
{
	const struct dstor_choice_options *options = &contest->chooser->options;
	bool bcpack_first = options->optimize == DSTOR_OPTIMIZE_SIZE || options->for_gpu;
	int r = bcpack_first ? try_bcpack(contest) : try_compressors(contest);

	if (r < 0)
		return r;
	return bcpack_first ? try_compressors(contest) : try_bcpack(contest);
}

const struct dstor_choice_options *dstor_chooser_options(const struct dstor_chooser *chooser)
{
	return &chooser->options;
}

int dstor_chooser_run(struct dstor_chooser *chooser, const struct dstor_choice_input *input, void *dest,
		      struct dstor_choice *choice)
{
	struct contest contest = {chooser, input, {.stored_size = input->size}, dest, 0};

	if (input->size > chooser->size_max)
		return dstor_fail(E2BIG, "a stream of %u bytes passes the chooser's %u", input->size,
				  chooser->size_max);

	int r = input->size ? try_all(&contest) : 0;

	if (r < 0)
		return r;
	if (input->size && contest.best.stored_size == input->size)
		memcpy(dest, input->bytes, input->size);
	*choice = contest.best;
	return 0;
}
