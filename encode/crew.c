#include "encode/crew.h"

#include "base/cleanup.h"
#include "base/error.h"
#include "base/thread.h"
#include "encode/choice.h"

#include <string.h>

enum {
	BATCH_PIECES_MAX = 128,
	BATCH_BYTES = 256 << 10, /* or one stream, if that is larger */
	BATCHES_PER_THREAD = 3,
	BUFFERS_PER_THREAD = BATCHES_PER_THREAD + 2, /* with its input and its chooser's trial */
};

/* Large streams get fewer threads rather than more memory than this. */
#define BUFFERS_MAX (2 * DSTOR_GIB)

struct batch {
	struct dstor_piece pieces[BATCH_PIECES_MAX];
	int count;
	uint8_t *bytes;
	bool is_done;
	int result;
	char cause[DSTOR_ERROR_TEXT_MAX];
};

struct worker {
	struct dstor_crew *crew;
	struct dstor_chooser *chooser;
	const struct dstor_choice_options *chosen_for; /* the options that it was made with */
	uint8_t *raw;
	pthread_t thread;
	bool is_running;
};

struct dstor_crew {
	const struct dstor_new_asset *inputs;
	size_t input_count;
	const struct dstor_writer_options *options;
	int folder_fd;
	uint32_t largest_stream;
	struct worker *workers;
	size_t worker_count;
	struct batch *batches;
	size_t batch_count;

	pthread_mutex_t lock; /* for what follows, and each batch's is_done */
	pthread_cond_t has_room;
	pthread_cond_t has_result;
	uint32_t next_input;
	uint64_t next_position;
	uint64_t begun; /* batches, as are the next two */
	uint64_t handed_over;
	uint64_t released;
	bool is_stopping;
};

static void cut_pieces(struct dstor_crew *crew, struct batch *batch)
{
	uint32_t used = 0;

	for (batch->count = 0; batch->count < BATCH_PIECES_MAX && crew->next_input < crew->input_count;) {
		const struct dstor_new_asset *input = &crew->inputs[crew->next_input];
		uint64_t left = input->input.source->repeats ? 0 : input->size - crew->next_position;
		uint32_t size = left ? dstor_new_asset_cut(input, crew->next_position) : 0;

		if (used && used + size > BATCH_BYTES)
			return;
		used += size;
		batch->pieces[batch->count++] = (struct dstor_piece){
			.input = crew->next_input,
			.stream = {.position = crew->next_position, .size = size},
		};
		crew->next_position = size == left ? 0 : crew->next_position + size;
		crew->next_input += size == left;
	}
}

/* NULL once there is no more to do. */
static struct batch *begin_batch(struct dstor_crew *crew)
{
	DSTOR_LOCKED(&crew->lock);

	while (!crew->is_stopping && crew->begun - crew->released == crew->batch_count)
		pthread_cond_wait(&crew->has_room, &crew->lock);
	if (crew->is_stopping || crew->next_input == crew->input_count)
		return NULL;

	struct batch *batch = &crew->batches[crew->begun++ % crew->batch_count];

	batch->is_done = false;
	cut_pieces(crew, batch);
	return batch;
}

static bool are_same(const struct dstor_choice_options *a, const struct dstor_choice_options *b)
{
	return a->codec == b->codec && a->level == b->level && a->optimize == b->optimize &&
	       a->shuffle == b->shuffle && a->zopfli == b->zopfli && a->for_gpu == b->for_gpu;
}

static int choose(struct worker *worker, const struct dstor_choice_options *wanted,
		  const struct dstor_choice_input *input, void *dest, struct dstor_choice *choice)
{
	const struct dstor_writer_options *options = worker->crew->options;

	if (!worker->chosen_for || !are_same(worker->chosen_for, wanted)) {
		struct dstor_chooser *chooser = NULL;
		int r = dstor_chooser_new(wanted, worker->crew->largest_stream, &chooser);

		if (r < 0)
			return r;
		dstor_chooser_free(worker->chooser);
		worker->chooser = chooser;
		worker->chosen_for = wanted;
	}
	return options->choose ? options->choose(worker->chooser, input, dest, choice, options->context)
			       : dstor_chooser_run(worker->chooser, input, dest, choice);
}

static int encode_piece(struct worker *worker, struct dstor_piece *piece, uint8_t *dest)
{
	struct dstor_pack_stream *stream = &piece->stream;
	const struct dstor_crew *crew = worker->crew;
	struct dstor_texture_stream raw;
	struct dstor_choice choice = {0};

	if (crew->inputs[piece->input].input.source->repeats)
		return 0;

	int r = dstor_new_asset_read(&crew->inputs[piece->input], crew->folder_fd, stream->position,
				     stream->size, worker->raw, &raw);

	if (r >= 0 && stream->size)
		r = choose(worker, &crew->inputs[piece->input].options->choice, &raw.input, dest, &choice);
	if (r < 0)
		return r;
	stream->stages = choice.stages;
	stream->stored_size = choice.stored_size;
	stream->intermediate_size = choice.intermediate_size;
	stream->crc32 = libdeflate_crc32(0, dest, stream->stored_size);
	piece->bytes = dest;
	/* Not the CRC alone, which is the same for all files that end with their own. */
	piece->hash = (uint64_t)stream->crc32 << 32 | libdeflate_adler32(1, dest, stream->stored_size);
	return 0;
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	struct dstor_crew *crew = worker->crew;

	for (struct batch *batch; (batch = begin_batch(crew));) {
		uint8_t *dest = batch->bytes;

		batch->result = 0;
		for (int i = 0; i < batch->count && batch->result >= 0; i++) {
			batch->result = encode_piece(worker, &batch->pieces[i], dest);
			dest += batch->pieces[i].stream.stored_size;
		}
		if (batch->result < 0)
			snprintf(batch->cause, sizeof(batch->cause), "%s", dstor_error_text());

		DSTOR_LOCKED(&crew->lock);

		batch->is_done = true;
		pthread_cond_signal(&crew->has_result);
	}
	dstor_chooser_free(worker->chooser);
	return NULL;
}

int dstor_crew_next(struct dstor_crew *crew, const struct dstor_piece **pieces)
{
	DSTOR_LOCKED(&crew->lock);
	struct batch *batch = &crew->batches[crew->handed_over % crew->batch_count];

	crew->released = crew->handed_over;
	pthread_cond_signal(&crew->has_room);
	if (crew->handed_over == crew->begun && crew->next_input == crew->input_count)
		return 0;
	while (crew->handed_over == crew->begun || !batch->is_done)
		pthread_cond_wait(&crew->has_result, &crew->lock);
	crew->handed_over++;
	if (batch->result < 0)
		return dstor_fail(-batch->result, "%s", batch->cause);
	*pieces = batch->pieces;
	return batch->count;
}

static int start_worker(struct worker *worker)
{
	worker->raw = malloc(worker->crew->largest_stream);
	if (!worker->raw)
		return dstor_fail(ENOMEM, "no memory for a packing thread");

	int r = dstor_thread_start(&worker->thread, "dstor-pack", work, worker);

	worker->is_running = r == 0;
	return r;
}

static uint32_t largest_stream(const struct dstor_new_asset *inputs, size_t count)
{
	uint32_t largest = DSTOR_STREAM_SIZE_MIN;

	for (size_t i = 0; i < count; i++)
		largest = (uint32_t)dstor_max(largest, inputs[i].largest_stream);
	return largest;
}

int dstor_crew_new(const struct dstor_new_asset *inputs, size_t count,
		   const struct dstor_writer_options *options, int folder_fd, struct dstor_crew **out)
{
	DSTOR_CLEANUP(dstor_crew_freep) struct dstor_crew *crew = malloc(sizeof(*crew));
	uint32_t largest = largest_stream(inputs, count);
	uint64_t batch_bytes = dstor_max(largest, BATCH_BYTES);
	size_t threads = dstor_min(options->threads, BUFFERS_MAX / (BUFFERS_PER_THREAD * batch_bytes));

	if (!crew)
		return dstor_fail(ENOMEM, "no memory for the packing threads");
	*crew = (struct dstor_crew){
		.inputs = inputs,
		.input_count = count,
		.options = options,
		.folder_fd = folder_fd,
		.largest_stream = largest,
		.workers = calloc(threads, sizeof(struct worker)),
		.batches = calloc(threads * BATCHES_PER_THREAD, sizeof(struct batch)),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.has_room = PTHREAD_COND_INITIALIZER,
		.has_result = PTHREAD_COND_INITIALIZER,
	};
	if (!crew->workers || !crew->batches)
		return dstor_fail(ENOMEM, "no memory for the packing threads");
	crew->worker_count = threads;
	crew->batch_count = threads * BATCHES_PER_THREAD;

	for (size_t i = 0; i < crew->batch_count; i++)
		if (!(crew->batches[i].bytes = malloc(batch_bytes)))
			return dstor_fail(ENOMEM, "no memory for the packing threads");
	for (size_t i = 0; i < threads; i++) {
		crew->workers[i].crew = crew;

		int r = start_worker(&crew->workers[i]);

		if (r < 0)
			return r;
	}
	*out = DSTOR_TAKE(crew);
	return 0;
}

void dstor_crew_free(struct dstor_crew *crew)
{
	if (!crew)
		return;
	pthread_mutex_lock(&crew->lock);
	crew->is_stopping = true;
	pthread_cond_broadcast(&crew->has_room);
	pthread_mutex_unlock(&crew->lock);

	for (size_t i = 0; i < crew->worker_count; i++) {
		if (crew->workers[i].is_running)
			pthread_join(crew->workers[i].thread, NULL);
		free(crew->workers[i].raw);
	}
	for (size_t i = 0; i < crew->batch_count; i++)
		free(crew->batches[i].bytes);
	free(crew->workers);
	free(crew->batches);
	free(crew);
}
