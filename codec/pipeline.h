/* A request's stages, run one after another: a pure function from bytes to bytes. */
#pragma once

#include "base/simd.h"
#include "codec/place.h"

#include <dstor/stages.h>

#include <stdbool.h>
#include <stddef.h>

/* Where a request spends time, and where it can fail. The numbers are part of the wire protocol. */
enum dstor_step {
	DSTOR_STEP_READ,
	DSTOR_STEP_SOURCE_CRC,
	DSTOR_STEP_DECOMPRESS,
	DSTOR_STEP_BCPACK,
	DSTOR_STEP_UNSHUFFLE,
	DSTOR_STEP_SWIZZLE,
	DSTOR_STEP_OUTPUT_CRC,
	DSTOR_STEP_COPY,
	DSTOR_STEP_COUNT,
};

/* Why a stream was refused. The numbers are part of the wire protocol. */
enum dstor_flaw {
	DSTOR_FLAW_NONE,
	DSTOR_FLAW_CORRUPT,	   /* or cut short */
	DSTOR_FLAW_OUTPUT_SHORT,   /* detail: the size that it decoded to */
	DSTOR_FLAW_OUTPUT_LONG,	   /* detail: the size that a header gives, or 0 */
	DSTOR_FLAW_TRAILING_BYTES, /* detail: the size of the stream before them */
	DSTOR_FLAW_WRONG_CRC,	   /* detail: the CRC of the bytes */
	DSTOR_FLAW_CRASHES,	   /* the library's own verdict, when two daemons have crashed over it */
	/* A field of a GDeflate header that we do not support. detail: its value */
	DSTOR_FLAW_GDEFLATE_ID,
	DSTOR_FLAW_GDEFLATE_COMPLEMENT,
	DSTOR_FLAW_GDEFLATE_TILE_SIZE,
	DSTOR_FLAW_GDEFLATE_LAST_TILE_SIZE,
	DSTOR_FLAW_GDEFLATE_RESERVED,
	DSTOR_FLAW_GDEFLATE_TABLE, /* detail: the compressed size that it gives a tile */
	DSTOR_FLAW_BCPACK_VERSION, /* detail: the stream's, plus 256 times the newest that the decoder has */
};

struct dstor_pipeline {
	struct dstor_stages stages;
	const struct dstor_codec *codec; /* for a compression from DSTOR_COMPRESSION_CUSTOM up */
	uint32_t source_size;
	uint32_t intermediate_size;
	uint32_t output_size;
	uint32_t keep_offset; /* the part of the output that reaches the destination */
	uint32_t keep_size;
	struct dstor_rows rows; /* how that part is placed */
	/* Or else these are kept, and keep_size is their sum. They are judged by dstor_boxes_check(). */
	const struct dstor_box *boxes;
	uint16_t box_count;
	uint16_t swizzle_tiles; /* 0 for all */
	uint32_t crc32;
	bool check_source;
	bool check_output;
	bool write_only; /* the destination is slow to read, so only finished bytes are copied there */
};

struct dstor_pipeline_report {
	uint64_t step_ns[DSTOR_STEP_COUNT]; /* a run adds to these */
	enum dstor_step failed_step;	    /* these three are set when a run fails */
	enum dstor_flaw flaw;
	uint32_t detail;
};

/* One thread's decoding contexts, each made at its first use, and vector kernels. */
struct dstor_decoder;

int dstor_decoder_new(enum dstor_simd level, struct dstor_decoder **out);
void dstor_decoder_free(struct dstor_decoder *decoder);

/* Makes sure that no byte of an earlier stream can reach the output of a later one. */
void dstor_decoder_forget(struct dstor_decoder *decoder);

/* Whether a stage changes the size. */
static inline bool dstor_stages_decode(const struct dstor_stages *stages)
{
	return stages->compression || stages->bcpack;
}

static inline bool dstor_stages_any(const struct dstor_stages *stages)
{
	return dstor_stages_decode(stages) || stages->shuffle || stages->swizzle;
}

/* Whether the destination gets all of the output in one run, so that the last stage can work there. */
static inline bool dstor_pipeline_delivers_whole(const struct dstor_pipeline *pipeline)
{
	return pipeline->keep_size == pipeline->output_size && !pipeline->rows.row_bytes &&
	       !pipeline->box_count && !pipeline->write_only;
}

/* Judges everything that can be judged without the bytes: -EINVAL, -E2BIG or -ENOTSUP, with the cause. */
int dstor_pipeline_check(const struct dstor_pipeline *pipeline);

/*
 * The scratch memory that a run needs: at most output_size and the greater of intermediate_size and two
 * tiles, each rounded up to 64. 0 for a lone stage.
 */
size_t dstor_pipeline_scratch_size(const struct dstor_pipeline *pipeline);

/*
 * Runs a checked pipeline, and gives 0, -EBADMSG or -ENOMEM. It sets no error text.
 *
 * Nobody else writes @source or @scratch meanwhile, but anybody may write @dest: no length or address comes
 * from there. Only keep_size bytes of @dest are written, and never with stale bytes of @scratch. Only
 * @scratch is aligned (to 64). A plain read that is already in place passes @source == @dest, for its CRCs.
 * No old byte of @dest is left after a success, but some may be after a failure.
 */
int dstor_pipeline_run(const struct dstor_pipeline *pipeline, struct dstor_decoder *decoder,
		       const uint8_t *source, uint8_t *dest, uint8_t *scratch,
		       struct dstor_pipeline_report *report);

/* Puts the flaw of a step in words. The step should have given @expected_size bytes, or found @crc32. */
void dstor_flaw_describe(char *text, size_t size, enum dstor_step step, enum dstor_flaw flaw, uint32_t detail,
			 uint32_t expected_size, uint32_t crc32);

/* "read", "source_crc", "decompress" and so on: the keys in the statistics. */
const char *dstor_step_name(enum dstor_step step);
