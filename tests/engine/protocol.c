/* A bad entry fails alone, and a broken protocol ends one connection. Against a real daemon. */
#include "tests/engine/raw.h"

#include "base/version.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

static struct test_daemon own_daemon;
static struct raw *bystander;

static void start(void)
{
	own_daemon = test_daemon_start(NULL);
	bystander = raw_start(own_daemon);
}

static void check_serves(struct raw *raw)
{
	memset(raw->buffer.data, 0, 5000);
	cr_assert_eq(raw_run(raw, raw_read(123, 5000)), 0);
	cr_assert_arr_eq(raw->buffer.data, raw->bytes + 123, 5000);
}

static void end(void)
{
	check_serves(bystander);
	test_daemon_stop(own_daemon);
}

#define assert_entry_fails(raw, model, change, code)                       \
	do {                                                               \
		struct dstor_ring_entry entry = (model);                   \
		change;                                                    \
		cr_assert_eq(raw_run(raw, entry), -(code), "%s", #change); \
	} while (0)

Test(protocol, a_bad_read_fails_with_its_cause, .init = start)
{
	const struct dstor_ring_entry good = raw_read(0, 4096);
	struct raw *raw = bystander;

	assert_entry_fails(raw, good, entry.source += (uint64_t)1 << 32, EBADF);
	assert_entry_fails(raw, good, entry.source = UINT64_MAX, EBADF);
	assert_entry_fails(raw, good, entry.source = RAW_BUFFER, EBADF);
	assert_entry_fails(raw, good, entry.dest = RAW_QUEUE, EBADF);
	assert_entry_fails(raw, good, entry.dest = 0, EBADF);
	assert_entry_fails(raw, good, entry.op = DSTOR_OP_READ_MEMORY, EBADF);
	assert_entry_fails(raw, good, entry.op = 0, EINVAL);
	assert_entry_fails(raw, good, entry.dest_offset = RAW_SIZE - 4095, EINVAL);
	assert_entry_fails(raw, good, entry.dest_offset = -(uint64_t)4096, EINVAL);
	assert_entry_fails(raw, good, entry.source_offset = -(uint64_t)1, EINVAL);
	assert_entry_fails(raw, good, entry.source_size = 8192, EINVAL);
	assert_entry_fails(raw, good, entry.flags = 1 << 30, EINVAL);
	assert_entry_fails(raw, good, entry.list = RAW_BUFFER, EINVAL);
	assert_entry_fails(raw, good, entry.dest_row_bytes = 1, EINVAL);
	assert_entry_fails(raw, good, (entry.dest_row_bytes = 1, entry.dest_row_pitch = 1 << 20), EINVAL);
	assert_entry_fails(raw, good, entry.stages[7] = 1, EINVAL);
	assert_entry_fails(raw, good, entry.output_size = entry.source_size = UINT32_MAX, E2BIG);
	cr_assert_arr_eq(raw->buffer.data, test_alloc(RAW_SIZE), RAW_SIZE);
	end();
}

Test(protocol, a_bad_list_of_boxes_writes_nothing, .init = start)
{
	const struct dstor_box fitting = {.row_bytes = 100, .rows = 1, .slices = 1, .dest_offset = 7};
	struct dstor_ring_entry good = raw_read(0, 4096);
	struct raw *raw = bystander;
	struct dstor_box *box = (void *)(raw->buffer.data + RAW_SIZE - sizeof(*box));

	good.list = RAW_BUFFER;
	good.list_count = 1;
	good.value = RAW_SIZE - sizeof(*box);
	good.output_size = 4096;
	good.dest_size = 100;
	*box = fitting;
	assert_entry_fails(raw, good, entry.list = RAW_FILE, EBADF);
	assert_entry_fails(raw, good, entry.list_count = 2, EINVAL);
	assert_entry_fails(raw, good, entry.value = UINT64_MAX, EINVAL);
	assert_entry_fails(raw, good, (entry.value = 0, entry.list_count = DSTOR_BOXES_MAX + 1), E2BIG);
	assert_entry_fails(raw, good, entry.dest_size = 99, EINVAL);
	assert_entry_fails(raw, good, entry.dest_offset = RAW_SIZE - 106, EINVAL);
	assert_entry_fails(raw, good, box->output_offset = 3997, EINVAL);
	*box = fitting;
	assert_entry_fails(raw, good, box->dest_offset = -(uint64_t)50, EINVAL);
	cr_assert_arr_eq(raw->buffer.data, test_alloc(RAW_SIZE), good.value);

	*box = fitting;
	cr_assert_eq(raw_run(raw, good), 0);
	cr_assert_arr_eq(raw->buffer.data + 7, raw->bytes, 100);
	end();
}

Test(protocol, a_bad_status_or_signal_writes_nothing, .init = start)
{
	for (int op = DSTOR_OP_STATUS; op <= DSTOR_OP_SIGNAL; op++) {
		const struct dstor_ring_entry good = {.op = (uint16_t)op, .dest = RAW_BUFFER, .value = 1};

		assert_entry_fails(bystander, good, entry.dest = RAW_FILE, EBADF);
		assert_entry_fails(bystander, good, entry.dest_offset = 4, EINVAL);
		assert_entry_fails(bystander, good, entry.dest_offset = RAW_SIZE, EINVAL);
		assert_entry_fails(bystander, good, entry.dest_offset = -(uint64_t)8, EINVAL);
		assert_entry_fails(bystander, good, entry.dest_row_bytes = 1, EINVAL);
		assert_entry_fails(bystander, good, entry.source = RAW_FILE, EINVAL);
		assert_entry_fails(bystander, good, entry.crc32 = 1, EINVAL);
		assert_entry_fails(bystander, good, entry.stages[7] = 1, EINVAL);
	}
	cr_assert_arr_eq(bystander->buffer.data, test_alloc(RAW_SIZE), RAW_SIZE);
	end();
}

Test(protocol, a_released_handle_is_stale_and_the_fence_still_fires, .init = start)
{
	struct dstor_message release = {.type = DSTOR_MESSAGE_RELEASE, .handle = RAW_FILE};
	struct dstor_message add = {.type = DSTOR_MESSAGE_ADD_FILE, .handle = RAW_FILE + ((uint64_t)1 << 32)};
	struct raw *raw = raw_start(own_daemon);
	struct dstor_ring_entry fresh = raw_read(100, 100);
	void *slot = raw->buffer.data + RAW_FENCE_OFFSET - 8;

	assert_ok(dstor_message_send(raw->socket, &release, NULL, 0));
	assert_ok(raw_call(raw, add, open(test_path("raw"), O_RDONLY | O_CLOEXEC)));
	fresh.source = add.handle;
	fresh.dest_offset = 100;

	raw_push(raw, raw_read(0, 100));
	raw_push(raw, fresh);
	raw_push(raw, (struct dstor_ring_entry){.op = DSTOR_OP_STATUS,
						.dest = RAW_BUFFER,
						.dest_offset = RAW_FENCE_OFFSET - 8,
						.value = 1});
	assert_ok(raw_run(raw, (struct dstor_ring_entry){.op = DSTOR_OP_SIGNAL,
							 .dest = RAW_BUFFER,
							 .dest_offset = RAW_FENCE_OFFSET,
							 .value = 9}));

	cr_assert_eq(dstor_status_slot_read(slot, 1), -EBADF);
	cr_assert_eq(dstor_timeline_value((void *)(raw->buffer.data + RAW_FENCE_OFFSET)), 9);
	cr_assert_arr_eq(raw->buffer.data, test_alloc(100), 100);
	cr_assert_arr_eq(raw->buffer.data + 100, raw->bytes + 100, 100);
	end();
}

Test(protocol, entries_that_change_while_they_run_each_end_once, .init = start)
{
	struct raw *raw = raw_start(own_daemon);
	uint8_t *bytes = (uint8_t *)raw->ring.entries;
	uint64_t random = test_seed();

	for (int round = 0; round < 300; round++) {
		for (int i = 0; i < RAW_CAPACITY; i++)
			raw_push(raw, raw_read(test_random_below(&random, RAW_SIZE),
					       (uint32_t)test_random_below(&random, 9000)));
		for (int i = 0; i < 400; i++) {
			if (i == 100)
				raw_submit(raw);
			bytes[test_random_below(&random, RAW_CAPACITY * sizeof(struct dstor_ring_entry))] =
				(uint8_t)test_random_below(&random, 5);
		}
		cr_assert(dstor_timeline_wait(&raw->ring.header->retired, raw->tail,
					      dstor_deadline_after(60000000000)));
		for (uint64_t position = raw->tail - RAW_CAPACITY; position < raw->tail; position++)
			if (!dstor_ring_has_ended(&raw->ring, position))
				cr_assert_fail("position %ju", (uintmax_t)position);
	}
	check_serves(raw);
	end();
}

Test(protocol, an_impossible_tail_ends_that_connection, .init = start)
{
	static const uint64_t tails[] = {0, RAW_CAPACITY + 2, UINT64_MAX};

	for (size_t i = 0; i < DSTOR_COUNT_OF(tails); i++) {
		struct raw *raw = raw_start(own_daemon);

		check_serves(raw);
		raw->tail = tails[i];
		raw_submit(raw);
		raw_await_end(raw);
	}
	end();
}

Test(protocol, room_that_an_earlier_engine_promised_is_not_taken_back, .init = start)
{
	bystander->ring.header->retiring = 3;
	check_serves(bystander);
	cr_assert_eq(bystander->ring.header->retiring, 3);
	end();
}

Test(protocol, a_doorbell_that_is_full_or_rung_for_nothing_harms_nobody, .init = start)
{
	struct raw *raw = raw_start(own_daemon);

	for (int i = 0; i < 1000; i++)
		eventfd_write(raw->doorbell, 1);
	check_serves(raw);

	eventfd_t rung;

	eventfd_read(raw->doorbell, &rung);
	eventfd_write(raw->doorbell, UINT64_MAX - 1);
	cr_assert_eq(fcntl(raw->doorbell, F_SETFL, 0), 0);
	end();
}

Test(protocol, the_wrong_kind_of_descriptor_is_refused, .init = start)
{
	struct dstor_message file = {.type = DSTOR_MESSAGE_ADD_FILE, .handle = RAW_QUEUE + 1};
	struct dstor_message memory = {
		.type = DSTOR_MESSAGE_ADD_MEMORY, .handle = RAW_QUEUE + 1, .body.memory.size = 8192};
	struct dstor_message queue = {
		.type = DSTOR_MESSAGE_ADD_QUEUE, .handle = RAW_QUEUE + 1, .body.queue.capacity = 64};
	struct dstor_memory small;
	int sealed = dstor_memory_create(&small, "small", 4096);
	int unsealed = memfd_create("unsealed", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	int plain = open(test_path("raw"), O_RDWR | O_CLOEXEC);

	cr_assert_eq(ftruncate(unsealed, 1 << 20), 0);
	assert_fails(raw_call(bystander, file, open(test_path("raw"), O_PATH | O_CLOEXEC)), EBADF,
		     "not open for reading");
	assert_fails(raw_call(bystander, file, open(test_path("raw"), O_WRONLY | O_CLOEXEC)), EBADF,
		     "not open for reading");
	assert_fails(raw_call(bystander, file, bystander->doorbell), EINVAL, "neither");
	assert_fails(raw_call(bystander, memory, unsealed), EINVAL, "F_SEAL_SHRINK");
	assert_fails(raw_call(bystander, memory, plain), EINVAL, "F_SEAL_SHRINK");
	assert_fails(raw_call(bystander, memory, sealed), EINVAL, "4096 bytes, not 8192");
	assert_fails(raw_call(bystander, queue, sealed), EINVAL, "4096 bytes");
	queue.body.queue.priority = 3;
	assert_fails(raw_call(bystander, queue, sealed), EINVAL, "priority 3");

	file.handle = RAW_BUFFER;
	assert_fails(raw_call(bystander, file, plain), EEXIST, "in use");
	file.handle = UINT64_MAX;
	assert_fails(raw_call(bystander, file, plain), EINVAL, "no handle");
	end();
}

Test(protocol, a_broken_message_ends_that_connection, .init = start)
{
	const struct dstor_message messages[] = {
		raw_hello(),
		{.type = 99},
		{.type = DSTOR_MESSAGE_REPLY},
		{.type = DSTOR_MESSAGE_ADD_FILE, .handle = RAW_QUEUE + 1},
		{.type = DSTOR_MESSAGE_RELEASE, .handle = RAW_QUEUE + 1},
		{.type = DSTOR_MESSAGE_RELEASE, .handle = RAW_FILE, .body.bytes[47] = 1},
		{.type = DSTOR_MESSAGE_GET_COUNTERS, .result = 1},
		{.type = DSTOR_MESSAGE_NUDGE, .handle = RAW_FILE},
	};
	struct raw *raw;

	for (size_t i = 0; i < DSTOR_COUNT_OF(messages); i++) {
		raw = raw_start(own_daemon);
		cr_assert_eq(raw_call(raw, messages[i], -1), -EPROTO, "message %zu", i);
		raw_await_end(raw);
	}
	raw = raw_start(own_daemon);
	cr_assert_eq(write(raw->socket, "stats\n", 6), 6);
	raw_await_end(raw);
	end();
}

Test(protocol, a_client_that_stops_reading_is_dropped, .init = start)
{
	struct dstor_message message = {.type = DSTOR_MESSAGE_GET_COUNTERS};
	struct raw *raw = raw_start(own_daemon);

	for (int i = 0; i < 1000000 && dstor_message_send(raw->socket, &message, NULL, 0) == 0; i++)
		continue;
	raw_await_end(raw);
	end();
}

/* Without the last notice, the library would take the daemon for dead and wait for its pipe for ever. */
Test(protocol, unread_notices_leave_room_for_the_last, .init = start)
{
	struct raw *raw = raw_start(own_daemon);

	for (int i = 0; i < 2000; i++) {
		atomic_store(&raw->ring.header->notice_wanted, 1);
		cr_assert_eq(raw_run(raw, raw_read(0, 0)), 0);
	}
	shutdown(raw->socket, SHUT_RDWR);
	cr_assert_eq(poll(&(struct pollfd){raw->lent.fd[0], POLLRDHUP, 0}, 1, -1), 1);
	raw_await_end(raw);
	end();
}

Test(protocol, a_newer_client_learns_both_versions, .init = start)
{
	struct raw *raw = raw_connect(own_daemon);
	struct dstor_message hello = raw_hello();

	hello.body.hello.oldest_version = 7;
	hello.body.hello.newest_version = 9;
	hello.body.bytes[47] = 1;
	assert_fails(raw_call(raw, hello, -1), EPROTONOSUPPORT, "7 to 9");
	cr_assert(strstr(raw->reply.text, "1 to 1") && raw->reply.body.hello.newest_version == 1);
	hello.body.hello.oldest_version = 1;
	assert_ok(raw_call(raw, hello, -1));
	cr_assert_str_eq(raw->reply.text, DSTOR_VERSION);
	end();
}
