/* The rows that decode from video memory to video memory, timed by the device. */
#include "base/error.h"
#include "base/parallel.h"
#include "base/util.h"
#include "bench/gpu/driver.h"
#include "vulkan/decode/decoder.h"

#include <string.h>

enum {
	ALIGNMENT = 64,
	FIRST_WARMING_NS = 400 * 1000 * 1000,
	WARMING_NS = 30 * 1000 * 1000,
	WIPED = 0x5a5a5a5a,
	/* A stream's task takes memory however small it is. */
	STREAMS_MAX = 1 << 20,
};

struct trial {
	struct session *session;
	struct dstor_gpu *gpu;
	struct row *row;
	struct samples samples;
	size_t repeats;
	size_t source_span, dest_span; /* of one repeat */

	struct dstor_gpu_decoder *decoder;
	struct dstor_gpu_batch *batch;
	bool has_driver;
	struct driver driver;
	struct dstor_gpu_buffer source, dest, readback;
	struct dstor_gpu_buffer original; /* the output, for the peer that copies */
};

static void trial_deinit(struct trial *trial)
{
	dstor_gpu_buffer_deinit(&trial->source);
	dstor_gpu_buffer_deinit(&trial->dest);
	dstor_gpu_buffer_deinit(&trial->readback);
	dstor_gpu_buffer_deinit(&trial->original);
	driver_deinit(&trial->driver);
	dstor_gpu_batch_freep(&trial->batch);
	dstor_gpu_decoder_freep(&trial->decoder);
	samples_deinit(&trial->samples);
}

static size_t span_of(uint32_t size)
{
	return dstor_align_up(size, ALIGNMENT);
}

static void lay_out(struct trial *trial)
{
	struct row *row = trial->row;

	for (size_t i = 0; i < trial->samples.count; i++) {
		const struct dstor_pipeline *pipeline = &trial->samples.items[i].pipeline;

		row->size += pipeline->output_size;
		row->stored_size += pipeline->source_size;
		trial->dest_span += span_of(pipeline->output_size);
		trial->source_span += span_of(pipeline->source_size);
	}
	trial->repeats = 1 + dstor_min((trial->session->size - 1) / dstor_max(row->size, 1),
				       STREAMS_MAX / dstor_max(trial->samples.count, 1));
	row->size *= trial->repeats;
	row->stored_size *= trial->repeats;
}

/* Sets the row's reason for a skip if the device cannot run a kernel. */
static int compile(struct trial *trial)
{
	struct dstor_gpu_decoder_options options = {.portable = trial->session->portable};
	int r = dstor_gpu_decoder_new(&trial->gpu->context, &options, &trial->decoder);

	for (size_t i = 0; r == 0 && i < trial->samples.count; i++)
		while ((r = dstor_gpu_decoder_ask(trial->decoder, &trial->samples.items[i].pipeline)) ==
		       -EAGAIN)
			dstor_gpu_decoder_wait(trial->decoder);
	if (r != -ENOTSUP)
		return r < 0 ? r : dstor_gpu_batch_new(trial->decoder, &trial->batch);
	trial->row->skipped = "the device cannot run its shader";
	return 0;
}

/* Each repeat has its own source and destination, so that no cache serves one from another. */
static int add_streams(struct trial *trial)
{
	size_t source = 0, dest = 0;
	int r = 0;

	for (size_t i = 0; r >= 0 && i < trial->repeats * trial->samples.count; i++) {
		const struct sample *sample = &trial->samples.items[i % trial->samples.count];
		struct dstor_gpu_stream stream = {.pipeline = &sample->pipeline,
						  .bytes = sample->source,
						  .source = trial->source.address + source,
						  .dest = trial->dest.address + dest};

		memcpy((uint8_t *)trial->readback.bytes + source, sample->source,
		       sample->pipeline.source_size);
		r = dstor_gpu_batch_add(trial->batch, &stream);
		if (r >= 0 && trial->has_driver)
			r = driver_add(&trial->driver, sample, stream.source, stream.dest);
		source += span_of(sample->pipeline.source_size);
		dest += span_of(sample->pipeline.output_size);
	}
	if (r >= 0 && trial->has_driver)
		r = driver_upload(&trial->driver, trial->gpu);
	if (r >= 0)
		r = dstor_gpu_begin(trial->gpu);
	if (r < 0)
		return r;
	vkCmdCopyBuffer(trial->gpu->commands, trial->readback.buffer, trial->source.buffer, 1,
			&(VkBufferCopy){.size = source});
	return dstor_gpu_finish(trial->gpu, NULL);
}

static int prepare(struct trial *trial)
{
	size_t size = trial->repeats * trial->dest_span;
	int r = dstor_gpu_buffer_init(&trial->source, trial->gpu, trial->repeats * trial->source_span,
				      DSTOR_GPU_DEVICE);

	if (r == 0)
		r = dstor_gpu_buffer_init(&trial->dest, trial->gpu, size, DSTOR_GPU_DEVICE);
	if (r == 0)
		r = dstor_gpu_buffer_init(&trial->readback, trial->gpu, size, DSTOR_GPU_HOST);
	if (r == 0 && !trial->has_driver)
		r = dstor_gpu_buffer_init(&trial->original, trial->gpu, size, DSTOR_GPU_DEVICE);
	return r < 0 ? r : add_streams(trial);
}

static int run_side(struct trial *trial, bool is_ours, double *seconds)
{
	if (!is_ours && !trial->has_driver)
		return dstor_gpu_copy(trial->gpu, &trial->original, &trial->dest, seconds);

	int r = dstor_gpu_begin(trial->gpu);

	if (r == 0 && is_ours)
		r = dstor_gpu_batch_record(trial->batch, trial->gpu->commands);
	else if (r == 0)
		driver_record(&trial->driver, trial->gpu->commands);
	return r < 0 ? r : dstor_gpu_finish(trial->gpu, seconds);
}

/* An idle H100 falls to a sixth of its clock, and one run does not raise it. */
static int warm_up(struct trial *trial, bool is_ours, uint64_t duration_ns)
{
	bool has_clocks = trial->gpu->properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU;
	uint64_t end = dstor_now_ns() + duration_ns;
	int r;

	do
		r = run_side(trial, is_ours, NULL);
	while (r == 0 && has_clocks && dstor_now_ns() < end);
	return r;
}

static int wipe(struct trial *trial)
{
	int r = dstor_gpu_begin(trial->gpu);

	if (r < 0)
		return r;
	vkCmdFillBuffer(trial->gpu->commands, trial->dest.buffer, 0, VK_WHOLE_SIZE, WIPED);
	return dstor_gpu_finish(trial->gpu, NULL);
}

static int check_repeat(void *context, size_t repeat)
{
	const struct trial *trial = context;
	const uint8_t *output = (const uint8_t *)trial->readback.bytes + repeat * trial->dest_span;

	for (size_t i = 0; i < trial->samples.count; i++) {
		const struct sample *sample = &trial->samples.items[i];

		if (dstor_gpu_batch_verdict(trial->batch, (uint32_t)(repeat * trial->samples.count + i)) < 0)
			return dstor_fail(EBADMSG, "refused stream %zu", i);
		if (memcmp(output, sample->plain, sample->pipeline.output_size) != 0)
			return dstor_fail(EBADMSG, "gave wrong bytes for stream %zu", i);
		output += span_of(sample->pipeline.output_size);
	}
	return 0;
}

static int time_side(struct trial *trial, bool is_ours, double *rate)
{
	double seconds = 0;
	int r = warm_up(trial, is_ours, WARMING_NS);

	if (r == 0)
		r = wipe(trial);
	if (r == 0)
		r = run_side(trial, is_ours, &seconds);
	if (r == 0)
		r = dstor_gpu_copy(trial->gpu, &trial->dest, &trial->readback, NULL);
	if (r < 0)
		return r;
	*rate = (double)trial->row->size / seconds / 1e9;
	r = dstor_parallel(0, trial->repeats, check_repeat, trial);
	return r < 0 ? dstor_fail(-r, "%s: %s %s", trial->row->name,
				  is_ours ? "dstor" : trial->row->peer_name, dstor_error_text())
		     : 0;
}

static int run_rounds(struct trial *trial)
{
	struct row *row = trial->row;
	int r = warm_up(trial, true, FIRST_WARMING_NS);

	row->peer_name = trial->has_driver ? "driver" : "copy";
	row->ratio_target = trial->has_driver ? 0.7 : 0;
	if (r == 0 && !trial->has_driver)
		r = dstor_gpu_copy(trial->gpu, &trial->dest, &trial->original, NULL);
	for (unsigned round = 0; r == 0 && round < trial->session->rounds; round++) {
		r = time_side(trial, true, &row->ours.values[round]);
		if (r == 0)
			r = time_side(trial, false, &row->peer.values[round]);
	}
	return r;
}

static int measure(struct session *session, struct row *row, struct dstor_stages stages)
{
	DSTOR_CLEANUP(trial_deinit)
	struct trial trial = {.session = session, .gpu = session->gpu, .row = row};
	int r = samples_init(&trial.samples, session, stages);

	if (r == 0 && !trial.samples.count)
		row->skipped = "no stream suits it";
	else if (r == 0)
		r = compile(&trial);
	if (r < 0 || row->skipped)
		return r;
	trial.has_driver = stages.compression && driver_init(&trial.driver, trial.gpu);
	lay_out(&trial);
	r = prepare(&trial);
	return r < 0 ? r : run_rounds(&trial);
}

int measure_bcpack(struct session *session)
{
	struct row *row = session_add_row(session, "bcpack");

	row->target = 100;
	return measure(session, row, (struct dstor_stages){.bcpack = 1});
}

int measure_formats(struct session *session)
{
	static const char *const names[] = {"bc1", "bc2", "bc3", "bc4", "bc5", "bc6h", "bc7"};
	int r = 0;

	for (size_t i = 0; r == 0 && i < DSTOR_COUNT_OF(names); i++)
		r = measure(
			session, session_add_row(session, "bcpack-%s", names[i]),
			(struct dstor_stages){.bcpack = 1, .block_format = (uint8_t)(DSTOR_BLOCK_BC1 + i)});
	return r;
}

int measure_gdeflate(struct session *session)
{
	struct row *row = session_add_row(session, "gdeflate");

	row->target = 60;
	return measure(session, row, (struct dstor_stages){.compression = DSTOR_COMPRESSION_GDEFLATE});
}

int measure_shuffles(struct session *session)
{
	static const char *const names[] = {"fields", "xbox", "xbox-stripes"};
	int r = 0;

	for (size_t i = 0; r == 0 && i < DSTOR_COUNT_OF(names); i++)
		r = measure(session, session_add_row(session, "unshuffle-%s", names[i]),
			    (struct dstor_stages){.shuffle = (uint8_t)(DSTOR_SHUFFLE_FIELDS + i)});
	return r;
}

int measure_swizzles(struct session *session)
{
	static const char *const names[] = {"2d-to-rows", "2d-from-rows", "3d-to-rows", "3d-from-rows"};
	int r = 0;

	for (size_t i = 0; r == 0 && i < DSTOR_COUNT_OF(names); i++)
		r = measure(session, session_add_row(session, "swizzle-%s", names[i]),
			    (struct dstor_stages){.swizzle = (uint8_t)(DSTOR_SWIZZLE_2D_TO_ROWS + i)});
	return r;
}
