#include "tests/faults/work.h"

#include "base/cleanup.h"
#include "base/util.h"
#include "tests/faults/inject.h"
#include "tests/support/support.h"

#include <dstor/archive.h>

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define REQUIRE(condition, format, ...)                                        \
	do {                                                                   \
		if (!(condition)) {                                            \
			spared = true;                                         \
			cr_assert_fail("%s: " format, work_name, __VA_ARGS__); \
		}                                                              \
	} while (0)

/* Evaluates to whether the run goes on. */
#define CALL(call) (succeeds(call, #call) || succeeds(call, #call) || !(run.outcome->given_up = true))

enum {
	HALVES = 2 /* before and behind the wait, each with a status and a signal */
};

char work_name[128];

/* What the program itself brings. */
static struct {
	const char *socket;
	const char *exported_path;
	const char *archive_path;
	int cached_fd;
	int memfd;
	void *reservation;
	void *memory;
} own;

static struct run {
	struct outcome *outcome;
	struct dstor *ds;
	struct dstor_file *files[FILE_COUNT];
	struct dstor_archive *archive;
	struct dstor_buffer *source;
	struct dstor_buffer *dests[DEST_COUNT];
	struct dstor_queue *queue;
	struct dstor_fence *done;
	struct dstor_fence *gate;
	struct dstor_status *status;
	unsigned completions[ITEMS_MAX];
	int results[ITEMS_MAX];
	unsigned failed_requests;
} run;

/* With a daemon, the name under which it exports the file at @path. */
static const char *exported(const char *path)
{
	return own.socket ? test_format("export:" EXPORT_NAME "%s", strrchr(path, '/')) : path;
}

void work_prepare(const char *socket)
{
	items_make(!socket);
	own.socket = socket;
	own.exported_path = exported(items.paths[SOURCE_EXPORTED]);
	own.archive_path = exported(items.archive_path);
	own.cached_fd = open(items.paths[SOURCE_CACHED], O_RDONLY | O_CLOEXEC);
	own.memfd = memfd_create("imported", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	own.reservation = mmap(NULL, SMALL_DEST_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	own.memory = test_alloc(SMALL_DEST_SIZE);
	cr_assert(own.cached_fd >= 0 && ftruncate(own.memfd, SMALL_DEST_SIZE) == 0 &&
		  own.reservation != MAP_FAILED);
}

static void note_failure(const char *call, int result, const char *text)
{
	struct failure *failure = &run.outcome->failures[run.outcome->count];

	if (run.outcome->count == FAILURES_MAX)
		return;
	run.outcome->count++;
	failure->call = call;
	failure->result = result;
	snprintf(failure->text, sizeof(failure->text), "%s", text);
}

static bool succeeds(int result, const char *call)
{
	if (result < 0)
		note_failure(call, result, dstor_last_error());
	/* So that no failure can pass with an earlier one's text. */
	dstor_error_set("no cause was given");
	return result >= 0;
}

static bool connect_and_open(void)
{
	struct dstor_options options = {.struct_size = sizeof(options),
					.host = own.socket ? DSTOR_HOST_DAEMON : DSTOR_HOST_EMBEDDED,
					.socket_path = own.socket,
					.staging_bytes = STAGING_SIZE / 2,
					.workers = 1,
					.reconnect_timeout_ns = -1};

	return CALL(dstor_connect(&options, &run.ds)) && CALL(dstor_set_staging(run.ds, STAGING_SIZE)) &&
	       (own.socket || CALL(dstor_register_codec(run.ds, &inverting_codec))) &&
	       CALL(dstor_file_open(run.ds, items.paths[SOURCE_DIRECT], 0, &run.files[SOURCE_DIRECT])) &&
	       CALL(dstor_file_open_fd(run.ds, own.cached_fd, DSTOR_FILE_CACHED,
				       &run.files[SOURCE_CACHED])) &&
	       CALL(dstor_file_open(run.ds, items.paths[SOURCE_REMOTE], 0, &run.files[SOURCE_REMOTE])) &&
	       CALL(dstor_file_open(run.ds, own.exported_path, 0, &run.files[SOURCE_EXPORTED])) &&
	       CALL(dstor_archive_open(run.ds, own.archive_path, 0, &run.archive));
}

static uint8_t *place_of(const struct item *item)
{
	return (uint8_t *)dstor_buffer_data(run.dests[item->dest]) + item->place;
}

static bool create_handles(void)
{
	struct dstor_queue_options options = {.struct_size = sizeof(options),
					      .capacity = 2 * ITEMS_MAX,
					      .flags = DSTOR_QUEUE_COMPLETIONS | DSTOR_QUEUE_MANUAL_SUBMIT,
					      .name = "swept"};
	struct dstor_buffer **dests = run.dests;

	if (!CALL(dstor_buffer_create(run.ds, MEMORY_SIZE, &run.source)) ||
	    !CALL(dstor_buffer_create(run.ds, DEST_SIZE, &dests[DEST_CREATED])) ||
	    !CALL(dstor_buffer_create_at(run.ds, own.reservation, SMALL_DEST_SIZE, &dests[DEST_PLACED])) ||
	    !CALL(dstor_buffer_import(run.ds, own.memfd, &dests[DEST_IMPORTED])) ||
	    !CALL(own.socket ? dstor_buffer_create(run.ds, SMALL_DEST_SIZE, &dests[DEST_WRAPPED])
			     : dstor_buffer_wrap(run.ds, own.memory, SMALL_DEST_SIZE, &dests[DEST_WRAPPED])))
		return false;

	memcpy(dstor_buffer_data(run.source), items.bytes, MEMORY_SIZE);
	for (const struct item *item = items.list; item < items.list + items.count; item++)
		memset(place_of(item), UNTOUCHED, item->span);
	return CALL(dstor_queue_create(run.ds, &options, &run.queue)) &&
	       CALL(dstor_fence_create(run.ds, 0, &run.done)) &&
	       CALL(dstor_fence_create(run.ds, 0, &run.gate)) &&
	       CALL(dstor_status_create(run.ds, HALVES, &run.status));
}

static bool enqueue_item(const struct item *item)
{
	struct dstor_request request = item->request;
	struct dstor_load load = {.struct_size = sizeof(load),
				  .name = ASSET_NAME,
				  .dest_buffer = run.dests[item->dest],
				  .dest_offset = item->place,
				  .user_data = request.user_data};

	if (item->source == SOURCE_ARCHIVE)
		return CALL(dstor_archive_load(run.archive, run.queue, &load));
	request.file = item->source < (int)FILE_COUNT ? run.files[item->source] : NULL;
	request.source_buffer = request.file ? NULL : run.source;
	request.dest_buffer = run.dests[item->dest];
	return CALL(dstor_enqueue_read(run.queue, &request));
}

static size_t start_of(unsigned half)
{
	return half == 0 ? 0 : half == 1 ? items.first_held : items.count;
}

static bool enqueue_half(unsigned half)
{
	for (size_t i = start_of(half); i < start_of(half + 1); i++)
		if (!enqueue_item(&items.list[i]))
			return false;
	return CALL(dstor_enqueue_status(run.queue, run.status, half)) &&
	       CALL(dstor_enqueue_signal(run.queue, run.done, half + 1));
}

static bool start_loading(void)
{
	if (!enqueue_half(0) || !CALL(dstor_enqueue_wait(run.queue, run.gate, 1)) || !enqueue_half(1) ||
	    !CALL(dstor_poll_arm_fence(run.done, HALVES)) || !CALL(dstor_submit(run.queue)))
		return false;

	/* Its requests keep it. */
	dstor_file_close(DSTOR_TAKE(run.files[SOURCE_CACHED]));
	return CALL(dstor_cancel(run.queue, UINT64_MAX, TAG_CANCELLED)) &&
	       CALL(dstor_promote(run.queue, UINT64_MAX, TAG_PROMOTED, DSTOR_PRIORITY_REALTIME)) &&
	       CALL(dstor_fence_wait(run.done, 1, -1));
}

static bool finish_loading(void)
{
	if (!CALL(dstor_fence_signal(run.gate, 1)))
		return false;
	TEMP_FAILURE_RETRY(poll(&(struct pollfd){dstor_poll_fd(run.ds), POLLIN, 0}, 1, -1));
	REQUIRE(dstor_fence_value(run.done) == HALVES, "%s", "the descriptor is readable before the fence");
	return true;
}

/* All must be there, since the last fence is. */
static void reap(void)
{
	struct dstor_completion completions[2 * ITEMS_MAX];
	int count = dstor_queue_reap(run.queue, completions, DSTOR_COUNT_OF(completions), 0);

	for (int i = 0; i < count; i++) {
		uint64_t number = completions[i].user_data;
		int result = completions[i].result;

		REQUIRE(number < items.count, "%s", "a completion is of no request");
		run.completions[number]++;
		run.results[number] = result ? result : run.results[number];
		run.failed_requests += result && result != -ECANCELED;
	}
}

static void judge_item(size_t number, const struct dstor_error *error)
{
	const struct item *item = &items.list[number];
	int result = run.results[number];

	REQUIRE(run.completions[number] == (item->source == SOURCE_ARCHIVE ? ASSET_STREAMS : 1),
		"item %zu has %u completions", number, run.completions[number]);
	if (result == 0 || result == -ECANCELED)
		REQUIRE(result == item->result && memcmp(place_of(item), item->expected, item->span) == 0,
			"item %zu gave %d, or wrong bytes", number, result);
	/* An error record has room for the first failure's cause alone, and not for why a daemon went. */
	else if (result == -ECONNRESET)
		succeeds(dstor_submit(run.queue) < 0 ? result : -EPROTO, "a request");
	else if (result != item->result)
		note_failure("a request", result, error->user_data == number ? error->message : "");
}

static void judge_status(unsigned half)
{
	int due = 0;

	for (size_t i = start_of(half); i < start_of(half + 1); i++)
		if (run.results[i] && (due == 0 || due == -ECANCELED))
			due = run.results[i];
	REQUIRE(dstor_status_result(run.status, half) == due, "status %u is %d, not %d", half,
		dstor_status_result(run.status, half), due);
}

static void judge(const struct dstor_error errors[HALVES])
{
	reap();
	for (unsigned half = 0; half < HALVES; half++) {
		for (size_t i = start_of(half); i < start_of(half + 1); i++)
			judge_item(i, &errors[half]);
		judge_status(half);
	}
	REQUIRE(errors[0].failures + errors[1].failures == run.failed_requests,
		"the error records count %u and %u failures, not %u", errors[0].failures, errors[1].failures,
		run.failed_requests);
}

static void load(void (*midway)(void))
{
	struct dstor_error errors[HALVES] = {0};
	struct dstor_counters counters = {.struct_size = sizeof(counters)};

	if (!start_loading() || !CALL(dstor_queue_take_error(run.queue, &errors[0])))
		return;
	if (midway)
		midway();
	if (!finish_loading() || !CALL(dstor_queue_take_error(run.queue, &errors[1])))
		return;
	judge(errors);
	(void)CALL(dstor_queue_get_counters(run.queue, &counters));
}

void work_run(void (*midway)(void), struct outcome *outcome)
{
	run = (struct run){.outcome = outcome};
	outcome->count = 0;
	outcome->given_up = false;
	/* So that importing has pages to allocate. */
	fallocate(own.memfd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, SMALL_DEST_SIZE);

	spared = false;
	if (connect_and_open() && create_handles())
		load(midway);

	/* The rest is left to disconnecting. */
	dstor_archive_close(run.archive);
	dstor_queue_destroy(run.queue);
	dstor_buffer_destroy(run.dests[DEST_PLACED]);
	dstor_buffer_destroy(run.dests[DEST_WRAPPED]);
	dstor_fence_destroy(run.gate);
	dstor_disconnect(run.ds);
	spared = true;
}
