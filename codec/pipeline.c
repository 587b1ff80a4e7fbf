/*
 * Decompression and bcpack need the whole stream. All later steps take the result a tile at a time, so that a
 * large stream passes through memory once more, however many steps there are.
 */
#include "codec/pipeline.h"

#include "base/error.h"
#include "base/util.h"
#include "codec/bcpack/bcpack.h"
#include "codec/bcpack/format.h"
#include "codec/decompress.h"
#include "codec/shuffle.h"
#include "codec/swizzle.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>

enum {
	PIECE_BYTES = DSTOR_SWIZZLE_TILE_BYTES,
	SCRATCH_ALIGNMENT = 64,
};

struct dstor_decoder {
	enum dstor_simd level;
	struct dstor_decompressor decompressor;
	struct dstor_bcpack_decoder *bcpack; /* NULL before the first such stream */
};

/* Offsets in the scratch memory, which begins with the decoded stream. */
struct scratch_plan {
	size_t intermediate; /* bcpack's stream, whose room the pieces take afterwards */
	size_t unshuffled;   /* a piece between unshuffle and swizzle */
	size_t finished;     /* a piece that is not kept whole */
	size_t size;
};

struct run {
	const struct dstor_pipeline *pipeline;
	struct dstor_decoder *decoder;
	struct dstor_pipeline_report *report;
	uint8_t *dest;
	uint8_t *scratch;
	uint64_t step_start_ns;
	uint32_t output_crc;
};

int dstor_decoder_new(enum dstor_simd level, struct dstor_decoder **out)
{
	struct dstor_decoder *decoder;

	if (!dstor_simd_supported(level))
		return dstor_fail(ENOTSUP, "this CPU cannot run %s code", dstor_simd_name(level));
	decoder = calloc(1, sizeof(*decoder));
	if (!decoder)
		return dstor_fail(ENOMEM, "out of memory for a decoder");
	decoder->level = decoder->decompressor.level = level;
	*out = decoder;
	return 0;
}

void dstor_decoder_free(struct dstor_decoder *decoder)
{
	if (!decoder)
		return;
	dstor_decompressor_deinit(&decoder->decompressor);
	dstor_bcpack_decoder_free(decoder->bcpack);
	free(decoder);
}

void dstor_decoder_forget(struct dstor_decoder *decoder)
{
	dstor_decompressor_forget(&decoder->decompressor);
}

static bool rearranges(const struct dstor_pipeline *pipeline)
{
	return pipeline->stages.shuffle || pipeline->stages.swizzle;
}

static bool decodes_to_scratch(const struct dstor_pipeline *pipeline)
{
	return dstor_stages_decode(&pipeline->stages) &&
	       (rearranges(pipeline) || !dstor_pipeline_delivers_whole(pipeline));
}

static struct scratch_plan scratch_plan(const struct dstor_pipeline *pipeline)
{
	size_t stream = dstor_align_up(pipeline->output_size, SCRATCH_ALIGNMENT);
	size_t piece = dstor_min(stream, PIECE_BYTES);
	struct scratch_plan plan = {.size = decodes_to_scratch(pipeline) ? stream : 0};

	plan.intermediate = plan.size;
	if (pipeline->stages.shuffle && pipeline->stages.swizzle) {
		plan.unshuffled = plan.size;
		plan.size += piece;
	}
	/* A lone piece's decoded bytes are free once it is unshuffled, and take the swizzle's result. */
	if (rearranges(pipeline) && !dstor_pipeline_delivers_whole(pipeline) && plan.size < 2 * stream) {
		plan.finished = plan.size;
		plan.size += piece;
	}
	plan.size = dstor_max(plan.size, plan.intermediate + dstor_align_up(pipeline->intermediate_size,
									    SCRATCH_ALIGNMENT));
	return plan;
}

size_t dstor_pipeline_scratch_size(const struct dstor_pipeline *pipeline)
{
	return scratch_plan(pipeline).size;
}

/* One clock reading ends a step and begins the next. */
static void step_end(struct run *run, enum dstor_step step)
{
	uint64_t now = dstor_now_ns();

	run->report->step_ns[step] += now - run->step_start_ns;
	run->step_start_ns = now;
}

static int step_fail(struct run *run, enum dstor_step step, enum dstor_flaw flaw, uint32_t detail)
{
	run->report->failed_step = step;
	run->report->flaw = flaw;
	run->report->detail = detail;
	return flaw ? -EBADMSG : -ENOMEM;
}

static int judge_crc(struct run *run, enum dstor_step step, uint32_t crc)
{
	return crc == run->pipeline->crc32 ? 0 : step_fail(run, step, DSTOR_FLAW_WRONG_CRC, crc);
}

static int decompress(struct run *run, const uint8_t *source, uint8_t *output, uint32_t output_size)
{
	const struct dstor_pipeline *pipeline = run->pipeline;
	uint32_t detail = 0;
	struct dstor_decompressor *decompressor = &run->decoder->decompressor;
	int flaw =
		pipeline->codec
			? dstor_decompressor_run_custom(decompressor, pipeline->codec, source,
							pipeline->source_size, output, output_size, &detail)
			: dstor_decompressor_run(decompressor, pipeline->stages.compression, source,
						 pipeline->source_size, output, output_size, &detail);

	step_end(run, DSTOR_STEP_DECOMPRESS);
	return flaw ? step_fail(run, DSTOR_STEP_DECOMPRESS, flaw < 0 ? DSTOR_FLAW_NONE : flaw, detail) : 0;
}

static int unpack(struct run *run, const uint8_t *source, uint32_t source_size, uint8_t *output)
{
	const struct dstor_pipeline *pipeline = run->pipeline;
	struct dstor_decoder *decoder = run->decoder;

	if (!decoder->bcpack && dstor_bcpack_decoder_new(decoder->level, &decoder->bcpack) < 0)
		return step_fail(run, DSTOR_STEP_BCPACK, DSTOR_FLAW_NONE, 0);

	ssize_t size = dstor_bcpack_decode(decoder->bcpack, pipeline->stages.block_format, source,
					   source_size, output, pipeline->output_size);

	step_end(run, DSTOR_STEP_BCPACK);
	/* Other bytes than bcpack's seldom start with the right format. */
	if (size < 0 && source_size && source[0] % 16 == pipeline->stages.block_format &&
	    source[0] / 16 > BCPACK_VERSION)
		return step_fail(run, DSTOR_STEP_BCPACK, DSTOR_FLAW_BCPACK_VERSION,
				 source[0] / 16 + 256 * BCPACK_VERSION);
	if (size < 0)
		return step_fail(run, DSTOR_STEP_BCPACK,
				 size == -ENOSPC ? DSTOR_FLAW_OUTPUT_LONG : DSTOR_FLAW_CORRUPT, 0);
	if (size < pipeline->output_size)
		return step_fail(run, DSTOR_STEP_BCPACK, DSTOR_FLAW_OUTPUT_SHORT, (uint32_t)size);
	return 0;
}

static int decode(struct run *run, const uint8_t *source, uint8_t *output)
{
	const struct dstor_pipeline *pipeline = run->pipeline;

	if (!pipeline->stages.bcpack)
		return decompress(run, source, output, pipeline->output_size);
	if (!pipeline->stages.compression)
		return unpack(run, source, pipeline->source_size, output);

	uint8_t *intermediate = run->scratch + scratch_plan(pipeline).intermediate;
	int r = decompress(run, source, intermediate, pipeline->intermediate_size);

	return r < 0 ? r : unpack(run, intermediate, pipeline->intermediate_size, output);
}

static bool swizzles_at(const struct dstor_pipeline *pipeline, size_t offset)
{
	return pipeline->stages.swizzle &&
	       (!pipeline->swizzle_tiles || offset / DSTOR_SWIZZLE_TILE_BYTES < pipeline->swizzle_tiles);
}

/* Returns where the piece is now: at @output, unless no step moves it. */
static const uint8_t *rearrange(struct run *run, const uint8_t *input, size_t offset, size_t length,
				uint8_t *output)
{
	const struct dstor_stages *stages = &run->pipeline->stages;
	bool swizzles = swizzles_at(run->pipeline, offset);
	const uint8_t *piece = input + offset;

	if (stages->shuffle) {
		uint8_t *unshuffled =
			swizzles ? run->scratch + scratch_plan(run->pipeline).unshuffled : output;

		dstor_shuffle_undo_part(run->decoder->level, stages->shuffle, stages->block_format, input,
					unshuffled, run->pipeline->output_size, offset, length);
		step_end(run, DSTOR_STEP_UNSHUFFLE);
		piece = unshuffled;
	}
	if (swizzles) {
		dstor_swizzle_apply(run->decoder->level, stages->swizzle, stages->element_bytes, piece,
				    output, length);
		step_end(run, DSTOR_STEP_SWIZZLE);
		piece = output;
	}
	return piece;
}

/* Copies the output's bytes from @start to @end, which are at @bytes, to their places. */
static void deliver(struct run *run, const uint8_t *bytes, size_t start, size_t end)
{
	const struct dstor_pipeline *pipeline = run->pipeline;

	if (pipeline->box_count) {
		for (size_t i = 0; i < pipeline->box_count; i++)
			dstor_box_place(&pipeline->boxes[i], bytes, start, end, run->dest);
	} else if (pipeline->rows.row_bytes) {
		struct dstor_box box =
			dstor_rows_box(&pipeline->rows, pipeline->keep_offset, pipeline->keep_size);

		dstor_box_place(&box, bytes, start, end, run->dest);
	} else if (bytes == run->dest + (start - pipeline->keep_offset)) {
		return;
	} else {
		memmove(run->dest + (start - pipeline->keep_offset), bytes, end - start);
	}
	step_end(run, DSTOR_STEP_COPY);
}

/* Takes the @length bytes at @offset of the output through every step after decoding. */
static void finish_piece(struct run *run, const uint8_t *input, size_t offset, size_t length)
{
	const struct dstor_pipeline *pipeline = run->pipeline;
	size_t keep_size = pipeline->box_count ? pipeline->output_size : pipeline->keep_size;
	size_t keep_start = dstor_max(offset, pipeline->keep_offset);
	size_t keep_end = dstor_min(offset + length, pipeline->keep_offset + keep_size);
	size_t kept = keep_end > keep_start ? keep_end - keep_start : 0;
	const uint8_t *piece = input + offset;

	if (!kept && !pipeline->check_output)
		return;
	if (rearranges(pipeline)) {
		bool lands_whole = kept == length && !pipeline->rows.row_bytes && !pipeline->box_count &&
				   !pipeline->write_only;

		piece = rearrange(run, input, offset, length,
				  lands_whole ? run->dest + (offset - pipeline->keep_offset)
					      : run->scratch + scratch_plan(pipeline).finished);
	}
	if (pipeline->check_output) {
		run->output_crc = libdeflate_crc32(run->output_crc, piece, length);
		step_end(run, DSTOR_STEP_OUTPUT_CRC);
	}
	if (kept)
		deliver(run, piece + (keep_start - offset), keep_start, keep_end);
}

/* A lone step gains nothing from pieces. */
static size_t piece_size(const struct dstor_pipeline *pipeline, bool in_place)
{
	int steps = !!pipeline->stages.shuffle + !!pipeline->stages.swizzle + pipeline->check_output;

	if (!rearranges(pipeline))
		steps += !in_place;
	else if (!dstor_pipeline_delivers_whole(pipeline))
		steps++;
	return steps > 1 || pipeline->swizzle_tiles ? PIECE_BYTES : pipeline->output_size;
}

int dstor_pipeline_run(const struct dstor_pipeline *pipeline, struct dstor_decoder *decoder,
		       const uint8_t *source, uint8_t *dest, uint8_t *scratch,
		       struct dstor_pipeline_report *report)
{
	struct run run = {pipeline, decoder, report, dest, scratch, 0, 0};
	size_t size = pipeline->output_size, piece;
	int r;

	if (!dstor_stages_any(&pipeline->stages) && !pipeline->check_source && !pipeline->check_output &&
	    (!pipeline->keep_size || (source == dest && dstor_pipeline_delivers_whole(pipeline))))
		return 0;
	run.step_start_ns = dstor_now_ns();

	if (pipeline->check_source) {
		uint32_t crc = libdeflate_crc32(0, source, pipeline->source_size);

		step_end(&run, DSTOR_STEP_SOURCE_CRC);
		r = judge_crc(&run, DSTOR_STEP_SOURCE_CRC, crc);
		if (r < 0)
			return r;
	}
	if (dstor_stages_decode(&pipeline->stages)) {
		uint8_t *output = decodes_to_scratch(pipeline) ? scratch : dest;

		r = decode(&run, source, output);
		if (r < 0)
			return r;
		source = output;
	}

	piece = piece_size(pipeline, source == dest);
	for (size_t offset = 0; offset < size; offset += piece)
		finish_piece(&run, source, offset, dstor_min(piece, size - offset));
	return pipeline->check_output ? judge_crc(&run, DSTOR_STEP_OUTPUT_CRC, run.output_crc) : 0;
}

const char *dstor_step_name(enum dstor_step step)
{
	static const char *const names[DSTOR_STEP_COUNT] = {
		"read", "source_crc", "decompress", "bcpack", "unshuffle", "swizzle", "output_crc", "copy",
	};

	return names[step];
}
