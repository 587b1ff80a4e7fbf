/* What a program can ask of its engine, besides requests: staging, codecs and counters. */
#include "base/versioned.h"
#include "client/queue.h"
#include "engine/engine.h"
#include "engine/staging.h"

#include <string.h>

enum {
	CODEC_FIRST_SIZE = DSTOR_SIZE_UP_TO(struct dstor_codec, scratch_bytes),
	COUNTERS_FIRST_SIZE = DSTOR_SIZE_UP_TO(struct dstor_counters, copy_ns),
};

_Static_assert(sizeof(struct dstor_counters) < sizeof((struct dstor_message){0}.text), "they fit a reply");

static int set_staging(struct dstor *ds, uint64_t bytes)
{
	struct dstor_message message = {.type = DSTOR_MESSAGE_SET_STAGING, .body.staging.bytes = bytes};

	/* A new daemon would refuse every hello that brought such a size. */
	if (dstor_staging_check_size(bytes) < 0)
		return -EINVAL;

	/* First, for a daemon that takes over as soon as this one has answered. */
	uint64_t before = atomic_exchange(&ds->staging_bytes, bytes);
	int r = dstor_call(ds, &message, NULL);

	if (r < 0)
		atomic_store(&ds->staging_bytes, before);
	return r;
}

int dstor_set_staging(struct dstor *ds, uint64_t bytes)
{
	return DSTOR_REPORTED(ds, NULL, set_staging(ds, bytes));
}

static int register_codec(struct dstor *ds, const struct dstor_codec *codec)
{
	struct dstor_codec own;
	int r = dstor_versioned_read(&own, sizeof(own), CODEC_FIRST_SIZE, codec);

	if (r < 0)
		return r;
	if (own.compression < DSTOR_COMPRESSION_CUSTOM || own.compression > UINT8_MAX)
		return dstor_fail(EINVAL, "a codec's number is 128 to 255, not %u", own.compression);
	if (!own.decode)
		return dstor_fail(EINVAL, "the codec's decode is NULL");
	if (own.scratch_bytes > DSTOR_GIB)
		return dstor_fail(EINVAL, "a codec has at most 1 GiB of scratch");
	if (!ds->engine)
		return dstor_fail(ENOTSUP,
				  "a daemon runs no client's code: connect with DSTOR_HOST_EMBEDDED");
	return dstor_engine_add_codec(ds->engine, &own);
}

int dstor_register_codec(struct dstor *ds, const struct dstor_codec *codec)
{
	return DSTOR_REPORTED(ds, NULL, register_codec(ds, codec));
}

static int get_counters(struct dstor *ds, uint64_t handle, struct dstor_counters *out)
{
	struct dstor_message reply;
	int r = dstor_call(ds, &(struct dstor_message){.type = DSTOR_MESSAGE_GET_COUNTERS, .handle = handle},
			   &reply);

	return r < 0 ? r : dstor_versioned_write(out, reply.text, sizeof(*out), COUNTERS_FIRST_SIZE);
}

int dstor_get_counters(struct dstor *ds, struct dstor_counters *out)
{
	return DSTOR_REPORTED(ds, NULL, get_counters(ds, 0, out));
}

int dstor_queue_get_counters(struct dstor_queue *queue, struct dstor_counters *out)
{
	return DSTOR_REPORTED(queue->ds, queue->name, get_counters(queue->ds, queue->shared.handle, out));
}
