#include "encode/choice.h"

#include "base/error.h"
#include "base/util.h"
#include "codec/compress.h"

#include <string.h>

/* The fastest to decode comes first, and so wins a tie. */
static const struct candidate {
	enum dstor_codec codec;
	enum dstor_compression compression;
	int level;
} candidates[] = {
	{DSTOR_CODEC_LZ4, DSTOR_COMPRESSION_LZ4, 6},
	{DSTOR_CODEC_ZSTD, DSTOR_COMPRESSION_ZSTD, 9},
	{DSTOR_CODEC_ZLIB, DSTOR_COMPRESSION_ZLIB, 6},
};

struct dstor_chooser {
	struct dstor_compressor *compressors[DSTOR_COUNT_OF(candidates)]; /* NULL where not tried */
	void *trial;
	size_t trial_size;
};

int dstor_codec_parse(const char *name, enum dstor_codec *codec)
{
	static const char *const names[] = {
		[DSTOR_CODEC_AUTO] = "auto", [DSTOR_CODEC_NONE] = "none", [DSTOR_CODEC_ZLIB] = "zlib",
		[DSTOR_CODEC_ZSTD] = "zstd", [DSTOR_CODEC_LZ4] = "lz4",	  [DSTOR_CODEC_BCPACK] = "bcpack",
	};

	for (size_t i = 0; i < DSTOR_COUNT_OF(names); i++) {
		if (strcmp(name, names[i]) == 0) {
			*codec = (enum dstor_codec)i;
			return 0;
		}
	}
	return dstor_fail(EINVAL, "'%s' is not one of auto, none, zlib, zstd, lz4, bcpack", name);
}

int dstor_chooser_new(const struct dstor_choice_options *options, uint32_t size_max,
		      struct dstor_chooser **out)
{
	DSTOR_CLEANUP(dstor_chooser_freep) struct dstor_chooser *chooser = calloc(1, sizeof(*chooser));
	enum dstor_codec codec = options->codec == DSTOR_CODEC_BCPACK ? DSTOR_CODEC_ZSTD : options->codec;
	unsigned level = options->level;

	if (!chooser)
		return dstor_fail(ENOMEM, "no memory for the compressors");
	if (codec > DSTOR_CODEC_BCPACK)
		return dstor_fail(EINVAL, "there is no codec %u", codec);
	if (level && (options->codec < DSTOR_CODEC_ZLIB || options->codec > DSTOR_CODEC_LZ4))
		return dstor_fail(EINVAL, "a level needs the codec zlib, zstd or lz4");

	for (size_t i = 0; i < DSTOR_COUNT_OF(candidates); i++) {
		const struct candidate *candidate = &candidates[i];

		if (codec != DSTOR_CODEC_AUTO && codec != candidate->codec)
			continue;

		int r = dstor_compressor_new(candidate->compression, level ? (int)level : candidate->level,
					     &chooser->compressors[i]);

		if (r < 0)
			return r;
		chooser->trial_size = dstor_max(chooser->trial_size,
						dstor_compressor_bound(chooser->compressors[i], size_max));
	}
	if (chooser->trial_size && !(chooser->trial = malloc(chooser->trial_size)))
		return dstor_fail(ENOMEM, "no memory for the compressors");
	*out = DSTOR_TAKE(chooser);
	return 0;
}

void dstor_chooser_free(struct dstor_chooser *chooser)
{
	if (!chooser)
		return;
	for (size_t i = 0; i < DSTOR_COUNT_OF(candidates); i++)
		dstor_compressor_free(chooser->compressors[i]);
	free(chooser->trial);
	free(chooser);
}

int dstor_chooser_run(struct dstor_chooser *chooser, const struct dstor_choice_input *input, void *dest,
		      struct dstor_choice *choice)
{
	const void *source = input->bytes;
	uint32_t size = input->size;
	ssize_t best = size;

	*choice = (struct dstor_choice){0};
	for (size_t i = 0; i < DSTOR_COUNT_OF(candidates); i++) {
		if (!chooser->compressors[i])
			continue;

		ssize_t made = dstor_compressor_run(chooser->compressors[i], source, size, chooser->trial,
						    chooser->trial_size);

		if (made < 0)
			return (int)made;
		if (made && made < best) {
			best = made;
			choice->stages.compression = (uint8_t)candidates[i].compression;
			memcpy(dest, chooser->trial, made);
		}
	}
	if (!choice->stages.compression)
		memcpy(dest, source, size);
	choice->stored_size = (uint32_t)best;
	return 0;
}
