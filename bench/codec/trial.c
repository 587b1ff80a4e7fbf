#include "bench/codec/trial.h"

#include "base/array.h"
#include "base/cpu.h"
#include "base/error.h"
#include "base/util.h"
#include "bench/clock.h"
#include "bench/team.h"
#include "codec/pipeline.h"
#include "texture/cut.h"

#include <string.h>

enum {
	THREADS_MAX = 16, /* each holds a zstd 19 context or two */
	RECOVERY_NS = 3000000,
	SCRATCH_SIZE = 3 * DSTOR_CUT_STREAM_MAX, /* two streams between stages and a few tiles would do */
};

struct packed {
	struct dstor_choice choice;
	uint8_t *bytes;
	uint64_t pack_ns;
};

struct stream {
	struct dstor_choice_input input;
	void *memory; /* holds all that the stream points at */
	struct packed packed[WAY_COUNT];
};

struct trial {
	unsigned thread_count;
	struct dstor_chooser *choosers[THREADS_MAX][WAY_COUNT];
	enum dstor_simd level;
	struct dstor_decoder *decoder;
	struct dstor_decoder *avx2_decoder; /* only below a higher level */
	struct reference *reference;
	uint8_t *output;
	uint8_t *scratch;

	struct stream *streams;
	size_t count;
	size_t capacity;
	enum set set;
	atomic_size_t next_job;
	atomic_bool stop;
};

/* One way's streams through one decoder. */
struct pass {
	enum way way;
	enum measure measure;
	struct dstor_decoder *decoder;
	uint64_t ns[TALLY_ROUNDS_MAX];
};

int trial_new(enum dstor_simd level, struct reference *reference, struct trial **out)
{
	DSTOR_CLEANUP(trial_freep) struct trial *trial = calloc(1, sizeof(*trial));

	if (!trial)
		return dstor_fail(ENOMEM, "out of memory");
	trial->thread_count = (unsigned)dstor_min(dstor_cpu_count(), THREADS_MAX);
	trial->level = level;
	trial->reference = reference;
	trial->output = aligned_alloc(4096, DSTOR_CUT_STREAM_MAX);
	trial->scratch = aligned_alloc(4096, SCRATCH_SIZE);
	if (!trial->output || !trial->scratch)
		return dstor_fail(ENOMEM, "out of memory");

	int r = dstor_decoder_new(level, &trial->decoder);

	if (r >= 0 && level > DSTOR_SIMD_AVX2)
		r = dstor_decoder_new(DSTOR_SIMD_AVX2, &trial->avx2_decoder);
	for (unsigned i = 0; r >= 0 && i < trial->thread_count * WAY_COUNT; i++)
		r = dstor_chooser_new(&ways[i % WAY_COUNT].options, DSTOR_CUT_STREAM_MAX,
				      &trial->choosers[i / WAY_COUNT][i % WAY_COUNT]);
	if (r >= 0)
		*out = DSTOR_TAKE(trial);
	return r;
}

static void drop_streams(struct trial *trial)
{
	while (trial->count)
		free(trial->streams[--trial->count].memory);
}

void trial_free(struct trial *trial)
{
	if (!trial)
		return;
	for (unsigned i = 0; i < trial->thread_count * WAY_COUNT; i++)
		dstor_chooser_free(trial->choosers[i / WAY_COUNT][i % WAY_COUNT]);
	drop_streams(trial);
	dstor_decoder_free(trial->decoder);
	dstor_decoder_free(trial->avx2_decoder);
	free(trial->streams);
	free(trial->output);
	free(trial->scratch);
	free(trial);
}

int trial_add_stream(struct trial *trial, const struct dstor_choice_input *input)
{
	if (DSTOR_RESERVE(trial->streams, trial->capacity, trial->count + 1) < 0)
		return dstor_fail(ENOMEM, "no memory for its streams");

	size_t surfaces_size = input->surface_count * sizeof(*input->surfaces);
	size_t slot = dstor_align_up(input->size, 64);
	uint8_t *memory = malloc((1 + WAY_COUNT) * slot + surfaces_size);

	if (!memory)
		return dstor_fail(ENOMEM, "no memory for its streams");

	struct stream *stream = &trial->streams[trial->count++];

	*stream = (struct stream){.input = *input, .memory = memory};
	stream->input.bytes = memcpy(memory, input->bytes, input->size);
	stream->input.surfaces = memcpy(memory + (1 + WAY_COUNT) * slot, input->surfaces, surfaces_size);
	for (enum way way = 0; way < WAY_COUNT; way++)
		stream->packed[way].bytes = memory + (1 + way) * slot;
	return 0;
}

static bool is_packed(const struct trial *trial, enum way way)
{
	return (trial->set != SET_MIPS || ways[way].packs_mips) && way_is_available(way, trial->reference);
}

static int pack_by_reference(const struct trial *trial, enum way way, const struct dstor_choice_input *input,
			     struct packed *packed)
{
	int size = reference_pack(trial->reference, ways[way].options.level, input->bytes, input->size,
				  packed->bytes);

	if (size < 0)
		return size;
	if (!size)
		memcpy(packed->bytes, input->bytes, input->size);
	packed->choice = (struct dstor_choice){
		.stages.compression = size ? DSTOR_COMPRESSION_GDEFLATE : DSTOR_COMPRESSION_NONE,
		.stored_size = size ? (uint32_t)size : input->size,
	};
	return 0;
}

/* The ways take turns on each stream. */
static int pack_streams(void *context, unsigned thread)
{
	struct trial *trial = context;

	for (size_t job; !trial->stop && (job = trial->next_job++) < trial->count * WAY_COUNT;) {
		struct stream *stream = &trial->streams[job / WAY_COUNT];
		enum way way = job % WAY_COUNT;
		struct packed *packed = &stream->packed[way];

		if (!is_packed(trial, way))
			continue;

		uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
		int r = ways[way].reference_packs
				? pack_by_reference(trial, way, &stream->input, packed)
				: dstor_chooser_run(trial->choosers[thread][way], &stream->input,
						    packed->bytes, &packed->choice);

		if (r < 0)
			return r;
		packed->pack_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start;
	}
	return 0;
}

static bool run_pass(struct trial *trial, const struct pass *pass, const struct dstor_pipeline *pipeline,
		     const uint8_t *source)
{
	struct dstor_pipeline_report report = {0};

	if (ways[pass->way].reference_decodes && pipeline->stages.compression)
		return reference_decode(trial->reference, source, pipeline->source_size, trial->output,
					pipeline->output_size);
	return dstor_pipeline_run(pipeline, pass->decoder, source, trial->output, trial->scratch, &report) ==
	       0;
}

static int decode(struct trial *trial, const struct pass *pass, size_t index, bool check)
{
	const struct stream *stream = &trial->streams[index];
	const struct packed *packed = &stream->packed[pass->way];
	const uint8_t *bytes = stream->input.bytes;
	struct dstor_pipeline pipeline = {
		.stages = packed->choice.stages,
		.source_size = packed->choice.stored_size,
		.intermediate_size = packed->choice.intermediate_size,
		.output_size = stream->input.size,
		.keep_size = stream->input.size,
	};

	/* The last way's output must not pass for this one's. */
	for (size_t i = 0; check && i < pipeline.output_size; i++)
		trial->output[i] = (uint8_t)~bytes[i];
	if ((check && dstor_pipeline_check(&pipeline) < 0) ||
	    !run_pass(trial, pass, &pipeline, packed->bytes) ||
	    (check && memcmp(trial->output, bytes, pipeline.output_size) != 0))
		return dstor_fail(EIO, "stream %zu does not come back as it was from '%s'", index,
				  ways[pass->way].name);
	return 0;
}

/* Some CPUs lower their clock for AVX-512, and keep it low for as long as any vector code follows. */
static void let_clock_recover(void)
{
	for (uint64_t end = clock_ns(CLOCK_MONOTONIC) + RECOVERY_NS; clock_ns(CLOCK_MONOTONIC) < end;)
		continue;
}

static int decode_all(struct trial *trial, const struct pass *pass, bool check, uint64_t *ns)
{
	if (trial->level > DSTOR_SIMD_AVX2)
		let_clock_recover();

	uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	int r = 0;

	for (size_t i = 0; r >= 0 && i < trial->count; i++)
		r = decode(trial, pass, i, check);
	*ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start;
	return r;
}

static int compare_times(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

/* The checked pass also warms up. In each round after it, another way goes first. */
static int time_decoding(struct trial *trial, unsigned rounds, struct sums *sums)
{
	struct pass passes[2 * WAY_COUNT];
	size_t count = 0;
	int r = 0;

	for (enum way way = 0; way < WAY_COUNT; way++) {
		if (is_packed(trial, way))
			passes[count++] = (struct pass){way, MEASURE_DECODE_NS, trial->decoder, {0}};
		if (is_packed(trial, way) && trial->avx2_decoder)
			passes[count++] =
				(struct pass){way, MEASURE_DECODE_AVX2_NS, trial->avx2_decoder, {0}};
	}
	for (size_t i = 0; r >= 0 && i < count; i++)
		r = decode_all(trial, &passes[i], true, &passes[i].ns[0]);
	for (size_t i = 0; r >= 0 && i < rounds * count; i++) {
		struct pass *pass = &passes[(i + i / count) % count];

		r = decode_all(trial, pass, false, &pass->ns[i / count]);
	}
	for (struct pass *pass = passes; rounds && pass < passes + count; pass++) {
		uint64_t *measures = sums->measures[pass->way];

		qsort(pass->ns, rounds, sizeof(*pass->ns), compare_times);
		measures[pass->measure] = (pass->ns[(rounds - 1) / 2] + pass->ns[rounds / 2]) / 2;
		if (trial->level == DSTOR_SIMD_AVX2)
			measures[MEASURE_DECODE_AVX2_NS] = measures[MEASURE_DECODE_NS];
	}
	return r;
}

static void count_stream(const struct trial *trial, const struct stream *stream, struct sums *sums)
{
	sums->streams++;
	sums->bytes += stream->input.size;
	for (enum way way = 0; way < WAY_COUNT; way++) {
		const struct packed *packed = &stream->packed[way];
		const struct dstor_stages *stages = &packed->choice.stages;

		if (!is_packed(trial, way))
			continue;
		sums->measures[way][MEASURE_STORED_BYTES] += packed->choice.stored_size;
		sums->measures[way][MEASURE_PACK_NS] += packed->pack_ns;
		sums->kinds[way][stages->compression + (stages->bcpack	  ? KIND_BCPACK
							: stages->shuffle ? KIND_SHUFFLED
									  : 0)]++;
	}
}

int trial_run(struct trial *trial, enum set set, unsigned rounds, struct sums *sums)
{
	*sums = (struct sums){.files = 1};
	trial->set = set;
	trial->next_job = 0;

	int r = team_run(trial->thread_count, pack_streams, trial, &trial->stop);

	if (r >= 0)
		r = time_decoding(trial, set == SET_MIPS ? 0 : rounds, sums);
	for (size_t i = 0; r >= 0 && i < trial->count; i++)
		count_stream(trial, &trial->streams[i], sums);
	drop_streams(trial);
	return r;
}
