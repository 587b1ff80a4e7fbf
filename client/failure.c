/* A queue's error record. The engine sends numbers; the words are made here, where the names are known. */
#include "base/cleanup.h"
#include "base/util.h"
#include "base/versioned.h"
#include "client/inspect.h"
#include "client/queue.h"
#include "codec/pipeline.h"

#include <inttypes.h>
#include <string.h>

enum {
	/* These leave room for the cause, which comes last. */
	QUEUE_NAME_SHOWN = 24,
	PATH_SHOWN = 80,
};

/* What the step that failed should have given. */
static uint32_t expected_size(const struct dstor_ring_entry *entry, struct dstor_verdict verdict)
{
	if (verdict.step == DSTOR_STEP_DECOMPRESS && entry->intermediate_size)
		return entry->intermediate_size;
	return entry->output_size ? entry->output_size : entry->dest_size;
}

static void describe_cause(char *text, size_t size, const struct dstor_queue *queue,
			   const struct dstor_ring_entry *entry, struct dstor_verdict verdict, bool exported)
{
	errno = -verdict.result;
	if (verdict.flaw != DSTOR_FLAW_NONE)
		dstor_flaw_describe(text, size, verdict.step, verdict.flaw, verdict.detail,
				    expected_size(entry, verdict), entry->crc32);
	else if (verdict.result == -ENODATA)
		snprintf(text, size, "past the end of the file");
	else if (verdict.result == -ECONNRESET && queue->lost) /* a read from a server can give it too */
		snprintf(text, size, "%s%s", dstor_lost_text(queue->ds), queue->ds->lost_cause);
	else if (verdict.result == -EDQUOT)
		snprintf(text, size, "the stream passes the daemon's quota %s.staging_bytes",
			 verdict.detail ? "total" : "user");
	else if (verdict.result == -ESTALE && exported)
		snprintf(text, size, "the restarted daemon has another file there, or denies it");
	else if (verdict.result == -EBADF)
		snprintf(text, size, "a handle is stale");
	else
		snprintf(text, size, "%m");
}

/* The end of @text, cut between UTF-8 characters. */
static const char *end_of(const char *text, size_t room)
{
	size_t length = strlen(text);

	if (length > room)
		for (text += length - room; (*text & 0xc0) == 0x80;)
			text++;
	return text;
}

/* How much of the start of @text fits, likewise. */
static int start_length(const char *text, size_t room)
{
	size_t length = strnlen(text, room);

	while (length && (text[length] & 0xc0) == 0x80)
		length--;
	return (int)length;
}

static void describe(const struct dstor_queue *queue, uint64_t position, struct dstor_verdict verdict,
		     struct dstor_error *error)
{
	const struct dstor_ring_entry *entry = &queue->ring.entries[position & queue->ring.mask];
	const struct dstor_slot *slot = dstor_queue_slot(queue, position);
	const char *path =
		slot->op == DSTOR_OP_READ_FILE ? ((struct dstor_file *)slot->source)->path : "memory";
	const char *shown_path = end_of(path, PATH_SHOWN);
	char text[2 * sizeof(error->message)];
	error->tag = entry->tag;
	error->user_data = entry->user_data;
	error->code = verdict.result;

	size_t length = (size_t)snprintf(
		text, sizeof(text),
		"%s%s%s%s, %u bytes at offset %" PRIu64 ": %s: ", end_of(queue->name, QUEUE_NAME_SHOWN),
		*queue->name ? ": " : "", shown_path == path ? "" : "...", shown_path, entry->source_size,
		entry->source_offset,
		verdict.step < DSTOR_STEP_COUNT ? dstor_step_name(verdict.step) : "a later stage");

	describe_cause(text + length, sizeof(text) - length, queue, entry, verdict,
		       dstor_path_is_export(path));
	snprintf(error->message, sizeof(error->message), "%.*s",
		 start_length(text, sizeof(error->message) - 1), text);
}

void dstor_queue_note_failure(struct dstor_queue *queue, uint64_t position)
{
	struct dstor_verdict verdict = queue->ring.outcomes[position & queue->ring.mask].verdict;
	struct dstor_slot *slot = dstor_queue_slot(queue, position);

	if (!dstor_result_is_failure(verdict.result) || slot->failure_noted)
		return;
	slot->failure_noted = true;
	queue->failures_noted++;
	if (queue->error.failures == 0 || position < queue->error_position) {
		queue->error_position = position;
		describe(queue, position, verdict, &queue->error);
	}
	queue->error.failures += queue->error.failures < UINT32_MAX;

	if (queue->ds->debug & DSTOR_DEBUG_ERRORS) {
		struct dstor_error error;

		describe(queue, position, verdict, &error);
		dstor_debug_error(queue->ds->debug, error.message);
	}
}

void dstor_queue_note_failures(struct dstor_queue *queue)
{
	dstor_queue_reclaim(queue);

	/* A completion can tell of a failure long before it retires. */
	if (atomic_load(&queue->ring.header->failures) != queue->failures_noted)
		for (uint64_t position = queue->reclaimed; position < queue->submitted; position++)
			if (dstor_ring_has_ended(&queue->ring, position))
				dstor_queue_note_failure(queue, position);
}

static int take_error(struct dstor_queue *queue, struct dstor_error *out)
{
	DSTOR_LOCKED(&queue->lock);

	dstor_queue_note_failures(queue);

	int r = dstor_versioned_write(out, &queue->error, sizeof(queue->error), DSTOR_ERROR_FIRST_SIZE);

	if (r == 0)
		queue->error = (struct dstor_error){0};
	return r;
}

int dstor_queue_take_error(struct dstor_queue *queue, struct dstor_error *out)
{
	return DSTOR_REPORTED(queue->ds, queue->name, take_error(queue, out));
}
