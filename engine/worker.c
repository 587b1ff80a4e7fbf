#include "engine/worker.h"

#include "base/cleanup.h"
#include "base/error.h"
#include "base/thread.h"
#include "engine/reader.h"

#include <semaphore.h>

enum {
	/* After this much work a worker hands in what it has, and looks at the doorbells. */
	SLICE_NS = 50 * 1000,
	/* Leases come from the low end of the pool, so a large pool's rest is rarely used. */
	PINNED_BYTES_MAX = 32 << 20,
	GENTLE_CPU_SLICE_NS = 100 * 1000, /* the least that the kernel takes */
};

struct dstor_worker {
	struct dstor_engine *engine;
	unsigned index;
	pthread_t thread;
	struct dstor_tools tools;
	uid_t decoder_uid;
	uint64_t pinned_generation; /* of the pool that it has tried to pin, or 0 */
	unsigned pinned_spans;
	uint64_t listened_ns;

	sem_t started;
	int start_result;
	char start_error[128];

	struct dstor_hand hand;
	struct dstor_reader reader;
};

static void listen_to_bells(struct dstor_worker *worker, int timeout_ms)
{
	struct dstor_hand *hand = &worker->hand;
	int count = epoll_wait(worker->engine->crews[hand->crew].epoll, hand->bells,
			       DSTOR_COUNT_OF(hand->bells), timeout_ms);

	hand->bell_count = count > 0 ? (unsigned)count : 0;
}

/*
 * Pinned pages cannot move, so this waits for the first direct read, by when staging is on its node. A cached
 * read gains nothing by it, and would wait for the whole pool to be faulted in.
 */
static void pin_pool(struct dstor_worker *worker, const struct dstor_pool *pool)
{
	struct dstor_engine *engine = worker->engine;
	struct dstor_io *io = worker->reader.io;
	uint64_t size = dstor_min(pool->size, PINNED_BYTES_MAX);

	worker->pinned_generation = pool->generation;
	if (atomic_load(&engine->pinning) >= 0)
		atomic_store(&engine->pinning, io->ops->pin(io, pool->memory, size) ? 1 : -1);
}

/* The kernel would keep an old pool's pages for as long as they are pinned. */
static void unpin_old_pool(struct dstor_worker *worker)
{
	if (!worker->pinned_generation || worker->pinned_generation == worker->hand.pool_generation ||
	    worker->pinned_spans)
		return;
	worker->reader.io->ops->pin(worker->reader.io, NULL, 0);
	worker->pinned_generation = 0;
}

static void start_dealt(struct dstor_worker *worker, uint64_t now_ns)
{
	DSTOR_LIST_FOR_EACH(struct dstor_span, span, &worker->hand.dealt, link) {
		if (span->remote) {
			dstor_list_move(&worker->reader.ready, &span->link);
			continue;
		}
		if (span->direct && span->lease.data) {
			if (!worker->pinned_generation)
				pin_pool(worker, span->lease.pool);
			span->pinned = span->lease.pool->generation == worker->pinned_generation;
			worker->pinned_spans += span->pinned;
		}
		span->error = dstor_lease_map(&span->lease);
		dstor_reader_add(&worker->reader, span, now_ns);
	}
}

/* Starts the reads of what was dealt, and takes those that have ended. True if a doorbell rang. */
static bool advance_reads(struct dstor_worker *worker, enum dstor_io_wait wait, uint64_t now_ns)
{
	struct dstor_hand *hand = &worker->hand;
	bool has_new = !dstor_list_is_empty(&hand->dealt), all_cached = true;

	DSTOR_LIST_FOR_EACH(struct dstor_span, span, &hand->dealt, link)
		all_cached &= span->file && !span->direct && !span->remote;
	start_dealt(worker, now_ns);

	bool rang = dstor_reader_advance(&worker->reader, wait);

	if (has_new)
		hand->hits_page_cache = all_cached && !worker->reader.in_flight;
	return rang;
}

static void run_ready(struct dstor_worker *worker)
{
	uint64_t busy_ns = 0;

	DSTOR_LIST_FOR_EACH(struct dstor_span, span, &worker->reader.ready, link) {
		uint8_t *scratch =
			span->lease.pool ? dstor_pool_scratch(span->lease.pool, worker->index) : NULL;

		worker->pinned_spans -= span->pinned;
		if (span->decodes && span->uid != worker->decoder_uid) {
			dstor_decoder_forget(worker->tools.decoder);
			worker->decoder_uid = span->uid;
		}
		dstor_span_run(span, &worker->tools, scratch);
		dstor_lease_unmap(&span->lease);
		dstor_list_move(&worker->hand.finished, &span->link);

		for (int step = DSTOR_STEP_READ + 1; step < DSTOR_STEP_COUNT; step++)
			span->busy_ns += span->report.step_ns[step];
		busy_ns += span->busy_ns;
		if (busy_ns >= SLICE_NS)
			break;
	}
}

/* Else a thread that is woken for a realtime request often waits for the next clock tick. */
static void set_gentle(struct dstor_worker *worker, bool gentle)
{
	worker->reader.gentle = gentle;
	if (worker->hand.crew == DSTOR_CREW_ORDINARY)
		dstor_thread_set_slice(gentle ? GENTLE_CPU_SLICE_NS : 0);
}

static void work(struct dstor_worker *worker)
{
	static const enum dstor_io_wait waits[] = {
		[DSTOR_NEXT_WORK] = DSTOR_IO_POLL,
		[DSTOR_NEXT_WAIT] = DSTOR_IO_WAIT,
		[DSTOR_NEXT_LISTEN] = DSTOR_IO_LISTEN,
	};
	struct dstor_hand *hand = &worker->hand;
	uint64_t now_ns = dstor_now_ns();
	enum dstor_next next;

	while ((next = dstor_dispatch(worker->engine, hand, now_ns)) != DSTOR_NEXT_STOP) {
		unpin_old_pool(worker);
		if (next == DSTOR_NEXT_IDLE) {
			listen_to_bells(worker, -1);
			worker->listened_ns = now_ns = dstor_now_ns();
			continue;
		}
		if (worker->reader.gentle != hand->gentle)
			set_gentle(worker, hand->gentle);

		bool rang = advance_reads(worker, waits[next], now_ns);

		/* A worker counts as asleep until its next visit, so that comes before any long work. */
		if (next == DSTOR_NEXT_WORK || !hand->decode_spans)
			run_ready(worker);
		hand->has_ready = !dstor_list_is_empty(&worker->reader.ready);

		now_ns = dstor_now_ns();
		if (rang || (!hand->crew_has_idlers && now_ns - worker->listened_ns >= SLICE_NS)) {
			listen_to_bells(worker, 0);
			worker->listened_ns = now_ns;
		}
	}
}

static void *run(void *argument)
{
	struct dstor_worker *worker = argument;
	struct dstor_engine *engine = worker->engine;
	enum dstor_crew_kind crew =
		worker->index + 1 == engine->worker_count ? DSTOR_CREW_REALTIME : DSTOR_CREW_ORDINARY;
	struct dstor_io_setup setup = {.bell_fd = engine->crews[crew].epoll,
				       .drain_fd = engine->drain_pipe[1],
				       .passthrough = !engine->embedded};
	struct dstor_io *io = NULL;

	/* A ring belongs to the thread that makes it. */
	int r = engine->io->ops->create(&setup, &io);

	/* All workers get the same answer from the kernel. */
	if (r == 0 && worker->index == 0)
		engine->passthrough = io->passthrough;
	worker->start_result = r;
	snprintf(worker->start_error, sizeof(worker->start_error), "%s", dstor_error_text());
	sem_post(&worker->started);
	if (r < 0)
		return NULL;

	dstor_hand_init(&worker->hand, crew, io->depth);
	dstor_reader_init(&worker->reader, io);
	work(worker);
	io->ops->destroy(io);
	return NULL;
}

static void worker_free(struct dstor_worker *worker)
{
	if (worker->tools.decoder)
		dstor_decoder_free(worker->tools.decoder);
	sem_destroy(&worker->started);
	free(worker);
}

DSTOR_DEFINE_CLEANUP(struct dstor_worker *, worker_free)

int dstor_worker_start(struct dstor_engine *engine, unsigned index, struct dstor_worker **out)
{
	DSTOR_CLEANUP(worker_freep) struct dstor_worker *worker = calloc(1, sizeof(*worker));

	if (!worker)
		return dstor_fail(ENOMEM, "out of memory");
	worker->engine = engine;
	worker->index = index;
	sem_init(&worker->started, 0, 0);

	int r = dstor_decoder_new(engine->simd, &worker->tools.decoder);

	if (r == 0)
		r = dstor_thread_start(&worker->thread,
				       index + 1 == engine->worker_count ? "dstor-realtime" : "dstor-worker",
				       run, worker);
	if (r < 0)
		return r;

	TEMP_FAILURE_RETRY(sem_wait(&worker->started));
	if (worker->start_result < 0) {
		pthread_join(worker->thread, NULL);
		return dstor_fail(-worker->start_result, "%s", worker->start_error);
	}
	*out = DSTOR_TAKE(worker);
	return 0;
}

void dstor_worker_join(struct dstor_worker *worker)
{
	if (!worker)
		return;
	pthread_join(worker->thread, NULL);
	worker_free(worker);
}

pthread_t dstor_worker_thread(const struct dstor_worker *worker)
{
	return worker->thread;
}

bool dstor_worker_name_suspect(struct dstor_worker *worker)
{
	_Atomic uint8_t *suspect = atomic_load(&worker->tools.suspect);

	if (suspect)
		atomic_store(suspect, 1);
	return suspect;
}
