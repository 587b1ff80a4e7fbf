#include "client/connection.h"

#include "base/thread.h"
#include "base/version.h"
#include "base/versioned.h"
#include "client/cleanup.h"
#include "client/queue.h"
#include "engine/engine.h"
#include "engine/trace.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

enum {
	OPTIONS_FIRST_SIZE = DSTOR_SIZE_UP_TO(struct dstor_options, reconnect_timeout_ns),
	OPTIONS_LEAST_SIZE = offsetof(struct dstor_options, reconnect_timeout_ns),
};

#define RECONNECT_DEFAULT_NS ((int64_t)5 * 1000 * 1000 * 1000)

const char *dstor_version(void)
{
	return DSTOR_VERSION;
}

const char *dstor_last_error(void)
{
	return dstor_error_text();
}

static int check_options(const struct dstor_options *options)
{
	const uint32_t debug_flags = DSTOR_DEBUG_LOG | DSTOR_DEBUG_BREAK | DSTOR_DEBUG_XBOX_LIMITS;

	if (options->host > DSTOR_HOST_EMBEDDED)
		return dstor_fail(EINVAL, "unknown host %u", options->host);
	if (options->debug & ~debug_flags)
		return dstor_fail(EINVAL, "unknown debug flags in %#x", options->debug);
	return 0;
}

/* Tries each in turn. The result is that of a daemon which exists, and the text tells of all. */
static int reach_any_daemon(struct dstor *ds, const struct dstor_address_candidates *candidates)
{
	char earlier[DSTOR_ERROR_TEXT_MAX] = "";
	int result = -ENOENT;

	for (size_t i = 0; i < candidates->count; i++) {
		memcpy(ds->path, candidates->paths[i], sizeof(ds->path));

		int r = dstor_link_daemon(ds);

		if (r == 0)
			return 0;
		if (r != -ENOENT) {
			result = r;
			snprintf(ds->passed_over, sizeof(ds->passed_over), "a daemon was passed over: %.400s",
				 dstor_error_text());
		}
		dstor_error_set("%s%s%s", earlier, i ? "; " : "", dstor_error_text());
		snprintf(earlier, sizeof(earlier), "%s", dstor_error_text());
	}
	return result;
}

static int embed(struct dstor *ds, const struct dstor_options *options)
{
	struct dstor_engine_config config = {
		.workers = options->workers, .staging_bytes = options->staging_bytes, .embedded = true};
	int ends[2];
	int r = dstor_engine_new(&config, &ds->engine);

	if (r == 0)
		r = dstor_trace_file_open(ds->engine, &ds->trace);
	if (r < 0)
		return r;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return dstor_fail_errno("cannot create a socket pair");
	r = dstor_engine_serve(ds->engine, ends[1]);
	if (r == 0)
		return dstor_link_embedded(ds, ends[0]);
	close(ends[0]);
	close(ends[1]);
	return r;
}

static int reach_host(struct dstor *ds, const struct dstor_options *options)
{
	struct dstor_address_candidates candidates;

	if (options->host != DSTOR_HOST_EMBEDDED) {
		dstor_address_candidates(options->socket_path, &candidates);

		int r = reach_any_daemon(ds, &candidates);

		if (r == 0)
			dstor_trace_file_decline();
		if (r == 0 || candidates.named || options->host == DSTOR_HOST_DAEMON)
			return r;
	}
	return embed(ds, options);
}

static struct dstor *connection_allocate(void)
{
	struct dstor *ds = calloc(1, sizeof(*ds));
	uint8_t *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (!ds || page == MAP_FAILED || madvise(page, 1, MADV_WIPEONFORK) < 0) {
		if (page != MAP_FAILED)
			munmap(page, 1);
		free(ds);
		return NULL;
	}
	*page = 1;
	ds->original = page;
	ds->socket = ds->notice_socket = ds->drain_pipe = ds->poll_fd = -1;
	pthread_mutex_init(&ds->roster_lock, NULL);
	pthread_mutex_init(&ds->poll_lock, NULL);
	pthread_mutex_init(&ds->queues_lock, NULL);
	pthread_mutex_init(&ds->cells_lock, NULL);
	pthread_mutex_init(&ds->call_lock, NULL);
	pthread_cond_init(&ds->relinked, NULL);
	pthread_mutex_init(&ds->wire_lock, NULL);
	pthread_mutex_init(&ds->lock, NULL);
	dstor_list_init(&ds->queues);
	dstor_list_init(&ds->slabs);
	dstor_list_init(&ds->resources);
	dstor_list_init(&ds->released);
	return ds;
}

int dstor_connect(const struct dstor_options *options, struct dstor **out)
{
	struct dstor_options own;
	int r = dstor_versioned_read(
		&own, sizeof(own), options && options->struct_size ? OPTIONS_LEAST_SIZE : OPTIONS_FIRST_SIZE,
		options);

	if (r == 0)
		r = check_options(&own);
	if (r < 0)
		return dstor_debug_call(own.debug, r, __func__, NULL, NULL);

	DSTOR_CLEANUP(dstor_disconnectp) struct dstor *ds = connection_allocate();

	if (!ds)
		return dstor_fail(ENOMEM, "out of memory");
	ds->debug = own.debug;
	ds->staging_bytes = own.staging_bytes;
	ds->reconnect_timeout_ns = own.reconnect_timeout_ns ? own.reconnect_timeout_ns : RECONNECT_DEFAULT_NS;
	r = reach_host(ds, &own);
	if (r == 0)
		r = dstor_thread_start(&ds->monitor, "dstor-monitor", dstor_monitor_run, ds);
	if (r < 0)
		return DSTOR_REPORTED(ds, NULL, r);

	/* It is no error, so it does not trap. */
	if (ds->passed_over[0])
		dstor_debug_error(ds->debug & DSTOR_DEBUG_LOG, ds->passed_over);
	ds->monitor_started = true;
	*out = DSTOR_TAKE(ds);
	return 0;
}

enum dstor_host dstor_host(const struct dstor *ds)
{
	return ds->engine ? DSTOR_HOST_EMBEDDED : DSTOR_HOST_DAEMON;
}

void dstor_disconnect(struct dstor *ds)
{
	if (!ds)
		return;
	/* The rest is the parent's. This copy would keep the daemon from seeing the parent's death. */
	if (dstor_is_inherited(ds)) {
		dstor_closep(&ds->socket);
		return;
	}

	dstor_link_leave(ds);
	if (ds->monitor_started)
		pthread_join(ds->monitor, NULL);
	dstor_trace_file_close(ds->trace);
	dstor_engine_free(ds->engine);

	DSTOR_LIST_FOR_EACH(struct dstor_queue, queue, &ds->queues, link)
		dstor_queue_free(queue);
	dstor_resources_free(ds);
	dstor_slabs_free(ds);

	dstor_closep(&ds->socket);
	dstor_closep(&ds->notice_socket);
	dstor_closep(&ds->drain_pipe);
	dstor_closep(&ds->poll_fd);
	pthread_mutex_destroy(&ds->roster_lock);
	pthread_mutex_destroy(&ds->poll_lock);
	pthread_mutex_destroy(&ds->queues_lock);
	pthread_mutex_destroy(&ds->cells_lock);
	pthread_mutex_destroy(&ds->call_lock);
	pthread_cond_destroy(&ds->relinked);
	pthread_mutex_destroy(&ds->wire_lock);
	pthread_mutex_destroy(&ds->lock);
	munmap(ds->original, 1);
	free(ds->records);
	free(ds->free_handles);
	free(ds);
}
