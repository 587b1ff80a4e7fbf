#include "tests/compat/conversation/recorder.h"

#include "base/cleanup.h"
#include "tests/compat/conversation/transcript.h"
#include "tests/support/process.h"
#include "tests/support/support.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <zlib.h>

enum {
	HEX_BYTES = 48, /* on a line */
	FILLING = 0xa5,
};

static struct dstor *ds;
static struct test_daemon own_daemon;
static bool listening;
static struct dstor_message asked;

/* The library's monitor speaks to the next daemon. This holds it back until that is ready. */
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

/* ---- The daemon ---- */

static void resume_daemon(void)
{
	kill(own_daemon.process.pid, SIGCONT);
}

static void pause_daemon(void)
{
	kill(own_daemon.process.pid, SIGSTOP);
	cr_assert_gt(waitpid(own_daemon.process.pid, NULL, WUNTRACED), 0);
	forget_shared_words();
}

static void start_daemon(void)
{
	const char *config = test_format(
		"{\"exports\": {\"assets\": {\"path\": \"%s\", \"everyone\": true}}}", test_path(""));

	own_daemon = test_daemon_start_at(
		test_path("socket"),
		TEST_ARGS("--config", test_write_file("config", config, strlen(config))));
	pause_daemon();
	say("start assets");
}

static bool has_settled(const struct dstor_ring *ring)
{
	return dstor_timeline_value(&ring->header->retired) == ring->header->submitted;
}

/* ---- Messages ---- */

static bool is_in(const struct field *field, const struct dstor_message *message)
{
	return !field->type || field->type == message->type;
}

/* The name of the descriptor that @message brings, which is described if it is new. */
static const char *describe_descriptor(const struct dstor_message *message, int fd)
{
	bool is_queue = message->type == DSTOR_MESSAGE_ADD_QUEUE;
	struct memory *memory = memory_find(message->handle);

	if (message->type == DSTOR_MESSAGE_ADD_FILE) {
		say("open file %s %s", message->text, fcntl(fd, F_GETFL) & O_DIRECT ? "direct" : "cached");
		return "file";
	}
	if (!memory)
		memory = memory_add(message->handle, fd, is_queue ? message->body.queue.capacity : 0,
				    message->body.queue.flags);
	return memory->name;
}

static void say_message(const struct dstor_message *message, int fd)
{
	struct dstor_message unsaid = *message;

	say_client_stores();

	const char *descriptor = fd < 0 ? NULL : describe_descriptor(message, fd);

	say("send");
	for (const struct field *field = message_layout.fields; field->name; field++) {
		if (field->writer != CLIENT || !is_in(field, message) || !field_value(field, message))
			continue;
		say_field(field, message);
		memset((char *)&unsaid + field->offset, 0, field->size);
	}
	if (descriptor)
		say_more("+%s", descriptor);
	cr_assert_arr_eq(&unsaid, &(struct dstor_message){0}, sizeof(unsaid), "layouts.c lacks a field");
}

static void say_reply(const struct dstor_message *reply)
{
	say("reply type=%u result=%d", reply->type, reply->result);
	if (reply->result < 0)
		return;
	if (asked.type == DSTOR_MESSAGE_HELLO)
		say_more("hello.magic=%#x hello.oldest_version=%u hello.newest_version>=%u +notices +drain",
			 reply->body.hello.magic, reply->body.hello.oldest_version,
			 reply->body.hello.newest_version);
	if (asked.type == DSTOR_MESSAGE_ADD_QUEUE)
		say_more("+%s.doorbell", memory_find(asked.handle)->name);
	if (asked.type != DSTOR_MESSAGE_GET_COUNTERS && asked.type != DSTOR_MESSAGE_ADD_EXPORT)
		return;

	for (const struct field *field = message_layout.fields; field->name; field++) {
		if (strcmp(field->name, "counters.struct_size") == 0 && field->type == asked.type)
			say_more("%s>=%" PRIu64, field->name, field_value(field, reply));
		else if (field->type == asked.type && field->style != OPAQUE)
			say_field(field, reply);
	}
	if (asked.type == DSTOR_MESSAGE_ADD_EXPORT)
		say("keep");
}

__typeof__(sendmsg) __real_sendmsg, __wrap_sendmsg;
__typeof__(recvmsg) __real_recvmsg, __wrap_recvmsg;
__typeof__(send) __real_send, __wrap_send;

/* The library sends so what has a reply. */
ssize_t __wrap_sendmsg(int socket, const struct msghdr *packet, int flags)
{
	DSTOR_LOCKED(&turn);
	int fd = -1;

	asked = *(struct dstor_message *)packet->msg_iov->iov_base;
	if (packet->msg_controllen)
		memcpy(&fd, (char *)packet->msg_control + CMSG_LEN(0), sizeof(fd));
	if (asked.type == DSTOR_MESSAGE_HELLO)
		say_rings();
	say_message(&asked, fd);
	resume_daemon();
	return __real_sendmsg(socket, packet, flags);
}

ssize_t __wrap_recvmsg(int socket, struct msghdr *packet, int flags)
{
	DSTOR_LOCKED(&turn);
	ssize_t size = __real_recvmsg(socket, packet, flags);
	struct memory *queue = asked.type == DSTOR_MESSAGE_ADD_QUEUE ? memory_find(asked.handle) : NULL;

	cr_assert_eq(size, sizeof(struct dstor_message));
	/* A ring that is taken over has all of its groups marked for a moment. */
	assert_eventually(!queue || !queue->ring.header->marked[0]);
	pause_daemon();
	say_reply(packet->msg_iov->iov_base);
	if (queue && queue->ring.header->submitted)
		say("wake %s.doorbell", queue->name);
	return size;
}

/* The daemon hears each nudge before the next, so that the library has to send them all. */
static void await_heard(const struct dstor_ring *ring)
{
	resume_daemon();
	assert_eventually(!ring->header->nudged && !ring->header->marked[0] &&
			  (!ring->header->closing || has_settled(ring)));
	pause_daemon();
	/* dstor_queue_destroy() is about to wait for this, and to release the ring. */
	if (ring->header->closing)
		say_daemon_stores();
}

ssize_t __wrap_send(int socket, const void *bytes, size_t size, int flags)
{
	if (!listening)
		return __real_send(socket, bytes, size, flags);

	DSTOR_LOCKED(&turn);
	const struct dstor_message *message = bytes;
	struct memory *memory = memory_find(message->handle);

	say_message(message, -1);

	ssize_t sent = __real_send(socket, bytes, size, flags);

	if (message->type == DSTOR_MESSAGE_NUDGE)
		await_heard(&memory->ring);
	else if (memory)
		memory->handle = 0;
	return sent;
}

/* ---- For the script ---- */

struct dstor *record_start(const char *path, struct dstor_options options)
{
	transcript_open(path);
	cr_assert_eq(chdir(test_path("")), 0);
	program_invocation_short_name = test_format("recorder");
	record_comment("The greeting.");
	start_daemon();
	options.host = DSTOR_HOST_DAEMON;
	options.socket_path = own_daemon.socket;
	options.reconnect_timeout_ns = -1;
	listening = true;
	assert_ok(dstor_connect(&options, &ds));
	return ds;
}

static uint64_t count_links(void)
{
	DSTOR_LOCKED(&ds->call_lock);

	return ds->links;
}

void record_restart(void)
{
	uint64_t links = count_links();

	pthread_mutex_lock(&turn);
	say_client_stores();
	kill(own_daemon.process.pid, SIGKILL);
	test_finish(own_daemon.process);
	say("kill\nclosed notices\nclosed drain");
	start_daemon();
	pthread_mutex_unlock(&turn);
	assert_eventually(count_links() > links);
}

void record_finish(void)
{
	listening = false;
	resume_daemon();
	dstor_disconnect(ds);
	test_daemon_stop(own_daemon);
	say("shutdown\nnotice notices %d\nstop", DSTOR_NOTICE_FINISHED);
	transcript_close();
}

void record_comment(const char *text)
{
	say("\n# %s", text);
}

void record_noise(const char *path, size_t size)
{
	uint8_t *bytes = test_alloc(size);
	uint32_t state = 1;

	for (size_t i = 0; i < size; i++)
		bytes[i] = (uint8_t)((state = state * 1103515245 + 12345) >> 24);
	test_write_file(path, bytes, size);
	say("noise %s %zu", path, size);
}

uint64_t record_append(const char *path, const void *bytes, size_t size)
{
	DSTOR_CLEANUP(dstor_closep) int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
	off_t offset = lseek(fd, 0, SEEK_END);

	cr_assert_eq(write(fd, bytes, size), (ssize_t)size);
	say("append %s", path);
	for (size_t start = 0; start < size; start += HEX_BYTES) {
		char hex[2 * HEX_BYTES + 1];

		for (size_t i = 0; i < dstor_min(HEX_BYTES, size - start); i++)
			snprintf(hex + 2 * i, 3, "%02x", ((const uint8_t *)bytes)[start + i]);
		say_more("%s", hex);
	}
	return (uint64_t)offset;
}

struct dstor_fence *record_fence(uint64_t value)
{
	struct dstor_fence *fence = NULL;

	assert_ok(dstor_fence_create(ds, value, &fence));
	memory_watch(memory_find(fence->cells.handle), fence->cells.offset, &timeline_layout);
	return fence;
}

struct dstor_status *record_status(uint32_t count)
{
	struct dstor_status *status = NULL;

	assert_ok(dstor_status_create(ds, count, &status));
	for (uint32_t i = 0; i < count; i++)
		memory_watch(memory_find(status->cells.handle), status->cells.offset + i * slot_layout.size,
			     &slot_layout);
	return status;
}

struct dstor_buffer *record_buffer(uint64_t size)
{
	struct dstor_buffer *buffer = NULL;

	assert_ok(dstor_buffer_create(ds, size, &buffer));
	memset(dstor_buffer_data(buffer), FILLING, size);
	say("fill %s %#x", memory_find(buffer->shared.handle)->name, FILLING);
	return buffer;
}

void record_ends(struct dstor_queue *queue, uint64_t held)
{
	say_client_stores();
	resume_daemon();
	assert_eventually(!held ||
			  dstor_timeline_value(&queue->ring.header->completed) + held == queue->requests);
	DSTOR_LIST_FOR_EACH(struct dstor_queue, each, &ds->queues, link)
		assert_eventually(held || has_settled(&each->ring));
	pause_daemon();
	say_daemon_stores();
}

void record_bytes(struct dstor_buffer *buffer, uint64_t offset, uint64_t size)
{
	say("crc %s %" PRIu64 " %" PRIu64 " %#lx", memory_find(buffer->shared.handle)->name, offset, size,
	    crc32_z(0, (uint8_t *)dstor_buffer_data(buffer) + offset, size));
}

void record_notice(void)
{
	say("notice notices %d", DSTOR_NOTICE_PROGRESS);
}
