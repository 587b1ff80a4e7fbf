#include "engine/trace.h"

#include "base/cleanup.h"
#include "base/error.h"
#include "base/thread.h"
#include "engine/trace_hooks.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

enum {
	BUFFER_BYTES = 4 << 20,
	/* A record is written out once it has waited this long, or has this much company. */
	FLUSH_NS = 20 * 1000 * 1000,
	FLUSH_BYTES = BUFFER_BYTES / 8,
	NAMED_BITS = 10,
};

struct buffer {
	struct dstor_trace_block block;
	uint8_t records[BUFFER_BYTES - sizeof(struct dstor_trace_block)];
};

struct dstor_tracer {
	struct dstor_engine *engine;
	struct dstor_tracer_config config;
	uint32_t serial;
	pthread_t thread;
	bool joined;
	struct buffer *buffers; /* two */

	/* Under the engine's lock. */
	struct dstor_tracer *next;
	struct named {
		uint64_t client;
		uint64_t handle;
	} named[1 << NAMED_BITS]; /* a cache: what it has forgotten is named again */

	/* Taken after the engine's, and never held while writing. */
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct buffer *filling;
	bool full; /* nothing more goes into this buffer, so that no record comes without its names */
	bool stopping;
	bool done;
};

atomic_uint dstor_tracer_count;

/* ---- The engine's side ---- */

static bool append(struct dstor_tracer *tracer, const struct dstor_trace_head *record)
{
	struct buffer *buffer = tracer->filling;
	uint32_t used = buffer->block.size;

	tracer->full |= record->size > sizeof(buffer->records) - used;
	if (tracer->full)
		return false;
	memcpy(buffer->records + used, record, record->size);
	buffer->block.size += record->size;
	if (used == 0 || (used < FLUSH_BYTES && buffer->block.size >= FLUSH_BYTES))
		pthread_cond_broadcast(&tracer->changed);
	return true;
}

static void append_name(struct dstor_tracer *tracer, const struct dstor_peer *peer, uint64_t handle,
			const char *text)
{
	const uint64_t golden = 0x9e3779b97f4a7c15;
	struct named *named = &tracer->named[(peer->id * golden + handle) * golden >> (64 - NAMED_BITS)];

	if (named->client == peer->id && named->handle == handle)
		return;

	size_t length = strnlen(text, DSTOR_TRACE_NAME_MAX);
	struct dstor_trace_name name = {
		.head = {DSTOR_TRACE_NAME, (uint16_t)(offsetof(struct dstor_trace_name, text) + length), 0,
			 peer->id, handle},
		.pid = (uint32_t)peer->pid,
	};

	memcpy(name.text, text, length);
	if (append(tracer, &name.head))
		*named = (struct named){peer->id, handle};
}

void dstor_trace_emit(const struct dstor_feed *feed, const struct dstor_source_file *file,
		      const struct dstor_trace_head *record)
{
	const struct dstor_peer *peer = feed->object.peer;

	for (struct dstor_tracer *tracer = peer->engine->tracers; tracer; tracer = tracer->next) {
		if (tracer->config.viewer != 0 && tracer->config.viewer != peer->uid)
			continue;

		DSTOR_LOCKED(&tracer->lock);

		append_name(tracer, peer, 0, peer->name);
		append_name(tracer, peer, feed->object.handle, feed->name);
		if (file)
			append_name(tracer, peer, file->object.handle, file->name);
		if (!append(tracer, record))
			tracer->filling->block.dropped += record->kind == DSTOR_TRACE_REQUEST;
	}
}

static void attach(struct dstor_tracer *tracer)
{
	DSTOR_LOCKED(&tracer->engine->lock);

	tracer->next = tracer->engine->tracers;
	tracer->engine->tracers = tracer;
	dstor_tracer_count++;
}

static void detach(struct dstor_tracer *tracer)
{
	DSTOR_LOCKED(&tracer->engine->lock);

	for (struct dstor_tracer **link = &tracer->engine->tracers; *link; link = &(*link)->next) {
		if (*link == tracer) {
			*link = tracer->next;
			dstor_tracer_count--;
			return;
		}
	}
}

/* ---- The writer's side ---- */

/* False once the deadline has passed. */
static bool await_change(struct dstor_tracer *tracer, uint64_t deadline_ns)
{
	struct timespec deadline = {(time_t)(deadline_ns / 1000000000), (long)(deadline_ns % 1000000000)};

	return pthread_cond_timedwait(&tracer->changed, &tracer->lock, &deadline) == 0;
}

static struct dstor_trace_block *take_block(struct dstor_tracer *tracer)
{
	DSTOR_LOCKED(&tracer->lock);
	struct dstor_trace_block *block = &tracer->filling->block;

	while (!tracer->stopping && block->size == 0)
		pthread_cond_wait(&tracer->changed, &tracer->lock);

	uint64_t deadline_ns = dstor_now_ns() + FLUSH_NS;

	while (!tracer->stopping && block->size < FLUSH_BYTES && await_change(tracer, deadline_ns))
		continue;
	block->flags = tracer->stopping ? DSTOR_TRACE_LAST : 0;
	tracer->filling = &tracer->buffers[tracer->filling == tracer->buffers];
	tracer->filling->block = (struct dstor_trace_block){0};
	tracer->full = false;
	return block;
}

/* This thread blocks every signal, so SIGPIPE and SIGXFSZ come as errors. */
static bool write_all(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));

		if (written < 0)
			return false;
		done += (size_t)written;
	}
	return true;
}

static bool write_block(const struct dstor_tracer *tracer, struct dstor_trace_block *block)
{
	memcpy(block->magic, DSTOR_TRACE_MAGIC, sizeof(block->magic));
	block->version = DSTOR_TRACE_VERSION;
	block->pid = (uint32_t)getpid();
	block->serial = tracer->serial;
	block->written_ns = dstor_now_ns();
	return write_all(tracer->config.fd, block, sizeof(*block) + block->size);
}

static void *run(void *argument)
{
	struct dstor_tracer *tracer = argument;
	const struct dstor_tracer_config *config = &tracer->config;
	bool written =
		(!config->preamble || write_all(config->fd, config->preamble, strlen(config->preamble))) &&
		write_block(tracer, &(struct dstor_trace_block){.flags = DSTOR_TRACE_FIRST});

	for (bool last = false; written && !last;) {
		struct dstor_trace_block *block = take_block(tracer);

		last = block->flags & DSTOR_TRACE_LAST;
		written = write_block(tracer, block);
	}
	if (!written && config->path)
		dprintf(STDERR_FILENO, "libdstor: the trace ends here: cannot write %s: %m\n", config->path);
	detach(tracer);
	shutdown(config->fd, SHUT_RDWR);

	DSTOR_LOCKED(&tracer->lock);

	tracer->done = true;
	pthread_cond_broadcast(&tracer->changed);
	return NULL;
}

/* ---- Its life ---- */

static void release(struct dstor_tracer *tracer)
{
	pthread_cond_destroy(&tracer->changed);
	pthread_mutex_destroy(&tracer->lock);
	munmap(tracer->buffers, 2 * sizeof(struct buffer));
	free(tracer);
}

int dstor_tracer_new(struct dstor_engine *engine, const struct dstor_tracer_config *config,
		     struct dstor_tracer **out)
{
	static atomic_uint serials;
	struct dstor_tracer *tracer = calloc(1, sizeof(*tracer));
	/* Populated, so that nobody takes a page fault under the engine's lock. */
	struct buffer *buffers = tracer ? mmap(NULL, 2 * sizeof(*buffers), PROT_READ | PROT_WRITE,
					       MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0)
					: MAP_FAILED;
	pthread_condattr_t monotonic;

	if (buffers == MAP_FAILED) {
		free(tracer);
		return dstor_fail(ENOMEM, "out of memory for a trace");
	}
	tracer->engine = engine;
	tracer->config = *config;
	tracer->serial = ++serials;
	tracer->buffers = tracer->filling = buffers;
	pthread_mutex_init(&tracer->lock, NULL);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&tracer->changed, &monotonic);
	pthread_condattr_destroy(&monotonic);

	/* First, so that whoever has read the preamble misses nothing. */
	attach(tracer);

	int r = dstor_thread_start(&tracer->thread, "dstor-trace", run, tracer);

	if (r < 0) {
		detach(tracer);
		release(tracer);
		return r;
	}
	*out = tracer;
	return 0;
}

static bool ask_for_last_block(struct dstor_tracer *tracer, uint64_t deadline_ns)
{
	DSTOR_LOCKED(&tracer->lock);

	tracer->stopping = true;
	pthread_cond_broadcast(&tracer->changed);
	while (!tracer->done && await_change(tracer, deadline_ns))
		continue;
	return tracer->done;
}

static void join(struct dstor_tracer *tracer)
{
	if (!tracer->joined)
		pthread_join(tracer->thread, NULL);
	tracer->joined = true;
}

void dstor_tracer_stop(struct dstor_tracer *tracer, uint64_t deadline_ns)
{
	detach(tracer);
	if (ask_for_last_block(tracer, deadline_ns))
		join(tracer);
}

void dstor_tracer_free(struct dstor_tracer *tracer)
{
	if (!tracer)
		return;
	dstor_tracer_stop(tracer, 0);
	join(tracer);
	release(tracer);
}
