/* Decides how each stream is stored. */
#pragma once

#include "base/cleanup.h"
#include "codec/bcpack/surface.h"

#include <dstor/stages.h>

#include <stdbool.h>
#include <stddef.h>

enum dstor_pack_codec {
	DSTOR_CODEC_AUTO, /* the best of the others, for each stream */
	DSTOR_CODEC_NONE,
	DSTOR_CODEC_ZLIB,
	DSTOR_CODEC_ZSTD,
	DSTOR_CODEC_LZ4,
	DSTOR_CODEC_GDEFLATE,
	DSTOR_CODEC_BCPACK, /* and zstd, or GDeflate for a GPU, for what is not BC data */
};

/* What DSTOR_CODEC_AUTO calls best. */
enum dstor_optimize {
	DSTOR_OPTIMIZE_SIZE,
	DSTOR_OPTIMIZE_SPEED,
};

/* Zero in any field means the default. */
struct dstor_choice_options {
	enum dstor_pack_codec codec;
	unsigned level; /* on the scale of the codec, which must be zlib, zstd, LZ4 or GDeflate */
	enum dstor_optimize optimize;
	bool shuffle; /* a named codec also tries the field shuffles */
	bool zopfli;  /* makes the zlib and GDeflate streams */
	bool for_gpu; /* only stages that a GPU can run */
};

struct dstor_choice_input {
	const void *bytes;
	uint32_t size;
	enum dstor_block_format block_format;	     /* DSTOR_BLOCK_NONE for all but BC data, */
	const struct dstor_bcpack_surface *surfaces; /* whose surfaces fill the size exactly */
	size_t surface_count;
};

/* A request with these gives the input back. The caller may add a swizzle to the stages. */
struct dstor_choice {
	struct dstor_stages stages;
	uint32_t stored_size;
	uint32_t intermediate_size;
};

/* One thread's compressors. The choice depends on the options and the input alone. */
struct dstor_chooser;

/* "auto", "none", "zlib", "zstd", "lz4", "gdeflate" or "bcpack". */
int dstor_codec_parse(const char *name, enum dstor_pack_codec *codec);

/* @size_max bounds the streams. -EINVAL for options that do not go together. */
int dstor_chooser_new(const struct dstor_choice_options *options, uint32_t size_max,
		      struct dstor_chooser **out);
void dstor_chooser_free(struct dstor_chooser *chooser);
DSTOR_DEFINE_CLEANUP(struct dstor_chooser *, dstor_chooser_free)

const struct dstor_choice_options *dstor_chooser_options(const struct dstor_chooser *chooser);

/* Puts the best form of @input, which may be itself, at @dest, which has room for the input's size. */
int dstor_chooser_run(struct dstor_chooser *chooser, const struct dstor_choice_input *input, void *dest,
		      struct dstor_choice *choice);
