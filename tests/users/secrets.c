/* What a client can do to a decoder, and what it can get out of one. The daemon has one worker for all. */
#include "base/cleanup.h"
#include "tests/bcpack/paint.h"
#include "tests/users/machine.h"

#include <string.h>

enum {
	OUTPUT = 16 * 1024, /* fits the worker's scratch */
	GUARD = 4096,
	KINDS = 5,
};

#define SECRET "mysecret"

struct user {
	struct dstor *ds;
	struct dstor_queue *queue;
	struct dstor_buffer *source;
	struct dstor_buffer *dest;
};

static struct user user_new(uid_t uid)
{
	struct user user = {.ds = connect_as(uid)};

	user.queue = queue_of(user.ds, DSTOR_PRIORITY_NORMAL);
	assert_ok(dstor_buffer_create(user.ds, 2 * OUTPUT, &user.source));
	assert_ok(dstor_buffer_create(user.ds, GUARD + OUTPUT + GUARD, &user.dest));
	return user;
}

struct stream {
	const uint8_t *bytes;
	uint32_t size;
	struct dstor_stages stages;
};

/* For decoder number @kind. */
static struct stream encode(unsigned kind, const uint8_t *bytes)
{
	static const uint8_t compressions[KINDS] = {DSTOR_COMPRESSION_DEFLATE, DSTOR_COMPRESSION_ZSTD,
						    DSTOR_COMPRESSION_LZ4, DSTOR_COMPRESSION_GDEFLATE};
	const struct dstor_bcpack_surface surface = {64, OUTPUT / 8 / 64, 1};
	struct stream stream = {.stages.compression = compressions[kind]};
	size_t size;

	if (stream.stages.compression) {
		stream.bytes = compress_bytes(stream.stages.compression, bytes, OUTPUT, &stream.size);
		return stream;
	}
	bytes = paint_encode(DSTOR_BLOCK_BC1, &surface, 1, bytes, &size);
	return (struct stream){memcpy(test_alloc(size), bytes, size),
			       (uint32_t)size,
			       {.bcpack = 1, .block_format = DSTOR_BLOCK_BC1}};
}

/* Copies @stream into the user's source, and returns the request that decodes it. */
static struct dstor_request prepare(const struct user *user, struct stream stream)
{
	memcpy(dstor_buffer_data(user->source), stream.bytes, stream.size);
	return (struct dstor_request){.source_buffer = user->source,
				      .source_size = stream.size,
				      .dest_buffer = user->dest,
				      .dest_offset = GUARD,
				      .dest_size = OUTPUT,
				      .stages = stream.stages};
}

static int run(const struct user *user, struct dstor_request request)
{
	enqueue(user->queue, request);
	return test_drain(user->ds, user->queue);
}

/* Overwrites @size bytes at @target again and again, for as long as many such requests take. */
static int run_while_scribbling(const struct user *user, struct dstor_request request, uint8_t *target,
				size_t size)
{
	struct dstor_fence *fence = NULL;
	uint64_t random = test_seed();

	assert_ok(dstor_fence_create(user->ds, 0, &fence));
	for (int i = 0; i < 50; i++)
		enqueue(user->queue, request);
	assert_ok(dstor_enqueue_signal(user->queue, fence, 1));
	assert_ok(dstor_submit(user->queue));
	while (!dstor_fence_value(fence))
		target[test_random_below(&random, size)] ^= (uint8_t)random;
	dstor_fence_destroy(fence);
	return test_drain(user->ds, user->queue);
}

Test(secrets, no_decoder_takes_a_length_or_an_address_from_a_clients_memory)
{
	machine_start("uring", NULL);

	struct user user = user_new(CULPRIT);
	uint8_t *dest = memset(dstor_buffer_data(user.dest), UNTOUCHED, GUARD + OUTPUT + GUARD);

	for (unsigned kind = 0; kind < KINDS; kind++) {
		struct dstor_request request = prepare(&user, encode(kind, machine.content));

		/* None of these streams has a checksum, so only a length or an address could fail it. */
		cr_assert_eq(run_while_scribbling(&user, request, dest + GUARD, OUTPUT), 0, "kind %u", kind);

		int r = run_while_scribbling(&user, request, dstor_buffer_data(user.source),
					     request.source_size);

		cr_assert(r == 0 || r == -EBADMSG, "kind %u gave %d", kind, r);
		cr_assert(is_untouched(dest, GUARD) && is_untouched(dest + GUARD + OUTPUT, GUARD), "kind %u",
			  kind);
	}
	dstor_disconnect(user.ds);
	assert_served(BYSTANDER);
	machine_end();
}

/* Keeping only a part sends the output through the worker's scratch. */
static struct dstor_request through_scratch(struct dstor_request request)
{
	request.output_size = OUTPUT;
	request.dest_size = OUTPUT - 1;
	return request;
}

/* With noise between them, they are literals for the compressors. */
static struct stream secrets(void)
{
	uint8_t *bytes = test_alloc(OUTPUT);

	test_fill(bytes, OUTPUT, test_seed());
	for (size_t at = 0; at < OUTPUT; at += 16)
		memcpy(bytes + at, SECRET, sizeof(SECRET) - 1);
	return (struct stream){.bytes = bytes, .size = OUTPUT};
}

static void leave_secrets(const struct user *owner, struct stream stream)
{
	cr_assert_eq(run(owner, through_scratch(prepare(owner, stream))), 0);
	cr_assert(memmem(dstor_buffer_data(owner->dest), OUTPUT, SECRET, sizeof(SECRET) - 1));
}

static void assert_no_secret(const struct user *spy)
{
	cr_assert_null(
		memmem(dstor_buffer_data(spy->dest), GUARD + OUTPUT + GUARD, SECRET, sizeof(SECRET) - 1));
}

Test(secrets, nothing_left_in_a_decoder_or_its_scratch_reaches_another_user)
{
	uint64_t random = test_seed();

	machine_start("uring", NULL);

	struct user owner = user_new(BYSTANDER), spy = user_new(CULPRIT);
	uint8_t *stream = dstor_buffer_data(spy.source);
	struct stream hidden[KINDS], probes[2 * KINDS];

	for (unsigned kind = 0; kind < KINDS; kind++) {
		hidden[kind] = encode(kind, secrets().bytes);
		probes[kind] = encode(kind, machine.content);
		probes[KINDS + kind] = encode(kind, test_alloc(OUTPUT));
	}
	for (unsigned round = 0; round < 30 * KINDS; round++) {
		struct dstor_request request = prepare(&spy, probes[round % DSTOR_COUNT_OF(probes)]);

		leave_secrets(&owner, hidden[round % KINDS]);
		if (test_random_below(&random, 2))
			request.source_size = 1 + (uint32_t)test_random_below(&random, request.source_size);
		else
			stream[test_random_below(&random, request.source_size)] =
				(uint8_t)test_random_below(&random, 3);

		int r = run(&spy, test_random_below(&random, 2) ? through_scratch(request) : request);

		cr_assert(r == 0 || r == -EBADMSG, "round %u gave %d", round, r);
		assert_no_secret(&spy);
	}
	dstor_disconnect(owner.ds);
	dstor_disconnect(spy.ds);
	machine_end();
}

Test(secrets, a_read_that_comes_up_short_shows_nothing_left_in_staging)
{
	machine_start("uring", NULL);

	struct user owner = user_new(BYSTANDER), spy = user_new(CULPRIT);
	const char *path = test_write_file("short", machine.content, 100);
	struct dstor_request request = {.source_size = OUTPUT, .dest_buffer = spy.dest, .dest_size = OUTPUT};

	for (uint32_t flags = 0; flags <= DSTOR_FILE_CACHED; flags += DSTOR_FILE_CACHED) {
		assert_ok(dstor_file_open(spy.ds, path, flags, &request.file));
		for (request.source_offset = 0; request.source_offset < 9000; request.source_offset += 2999) {
			leave_secrets(&owner, secrets());
			cr_assert_eq(run(&spy, request), -ENODATA);
			cr_assert_eq(run(&spy, through_scratch(request)), -ENODATA);
			assert_no_secret(&spy);
		}
	}
	dstor_disconnect(owner.ds);
	dstor_disconnect(spy.ds);
	machine_end();
}

/* A sanitizer's shadow is left out by its size. */
static bool daemon_has_privately(const void *bytes, size_t size)
{
	DSTOR_CLEANUP(dstor_fclosep) FILE *maps = machine_open_proc("maps");
	DSTOR_CLEANUP(dstor_fclosep) FILE *memory = machine_open_proc("mem");
	static uint8_t copy[4 << 20];
	char line[512];

	while (fgets(line, sizeof(line), maps)) {
		char *rest;
		uint64_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);

		if (strncmp(rest, " rw-p", 5) != 0 || end - start > sizeof(copy))
			continue;

		ssize_t got = pread(fileno(memory), copy, end - start, (off_t)start);

		if (got > 0 && memmem(copy, (size_t)got, bytes, size))
			return true;
	}
	return false;
}

/* Some builds of zstd hide old literals from every stream, so this looks in the daemon itself. */
Test(secrets, a_workers_zstd_context_is_wiped_when_the_user_changes)
{
	/* Its literals repeat one byte 100 times, and are expanded nowhere but in the context. */
	static const uint8_t frame[] = "\x28\xb5\x2f\xfd\0\0\x25\0\0\x45\x06S";
	uint8_t literals[100];

	/* meson has the heap filled with a random byte, which may be this one. */
	unsetenv("MALLOC_PERTURB_");
	machine_start("uring", NULL);

	struct user owner = user_new(BYSTANDER), next = user_new(CULPRIT);
	struct dstor_request request = prepare(
		&owner, (struct stream){frame, sizeof(frame), {.compression = DSTOR_COMPRESSION_ZSTD}});

	memset(literals, 'S', sizeof(literals));
	request.dest_size = sizeof(literals);
	cr_assert_eq(run(&owner, request), 0);
	cr_assert(daemon_has_privately(literals, sizeof(literals) / 2));
	/* This overwrites only the first few by itself. */
	cr_assert_eq(run(&next, prepare(&next, encode(1, test_alloc(OUTPUT)))), 0);
	cr_assert(!daemon_has_privately(literals, sizeof(literals) / 2));
	dstor_disconnect(owner.ds);
	dstor_disconnect(next.ds);
	machine_end();
}
