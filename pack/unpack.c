/* A few batches of streams load while the oldest is handed to the sink. */
#include "pack/unpack.h"

#include "base/cleanup.h"
#include "base/cli.h"
#include "base/error.h"
#include "base/units.h"
#include "base/util.h"
#include "encode/catalog.h"
#include "pack/commands.h"

#include <inttypes.h>
#include <string.h>

enum {
	BATCHES = 4,
	BATCH_STEPS_MAX = 512,
	BATCH_BYTES = 4 << 20, /* or one stream, if that is larger */
	PAGE = 4096,
	REAP_MAX = 64,
};

/* A stream; or all of an asset that is empty or cannot be loaded. */
struct step {
	struct dstor_asset asset;
	uint32_t stream;
	bool is_last;
	uint64_t position;
	uint32_t size;
	uint64_t buffer_offset;
	int result;
	char *cause; /* if it failed before it was enqueued */
};

struct batch {
	struct dstor_buffer *buffer;
	struct step steps[BATCH_STEPS_MAX];
	uint32_t count;
	uint32_t running;
	uint64_t used;
};

struct unpacker {
	struct pack_sink *sink;
	const char *only; /* the name of the one asset to load, or NULL for all */
	struct dstor *ds;
	struct dstor_archive *archive;
	struct dstor_queue *queue;
	struct batch batches[BATCHES];

	uint32_t next_asset; /* to enqueue */
	uint32_t next_stream;
	uint32_t end_asset;

	bool asset_has_failed; /* the one that the sink is at */
	uint32_t good_assets;
	uint32_t failed_assets;
	uint64_t bytes;
	uint64_t file_bytes; /* which lack the padding of tiles */
};

static void unpacker_free(struct unpacker *unpacker)
{
	dstor_archive_close(unpacker->archive);
	dstor_disconnect(unpacker->ds);
	for (size_t i = 0; i < BATCHES; i++)
		for (size_t j = 0; j < unpacker->batches[i].count; j++)
			free(unpacker->batches[i].steps[j].cause);
	free(unpacker);
}

DSTOR_DEFINE_CLEANUP(struct unpacker *, unpacker_free)

enum dstor_host pack_parse_host(const char *text)
{
	static const char *const names[] = {
		[DSTOR_HOST_AUTO] = "auto",
		[DSTOR_HOST_DAEMON] = "daemon",
		[DSTOR_HOST_EMBEDDED] = "embedded",
	};

	return (enum dstor_host)dstor_cli_choice("--host", text, names, DSTOR_COUNT_OF(names));
}

/* Every further asset would fail in the same way. */
static bool is_fatal(int result)
{
	return result == -ECONNRESET || result == -ENOMEM || result == -ENOSPC || result == -EDQUOT;
}

static int check_name(struct dstor_archive *archive, const struct dstor_asset *asset)
{
	struct dstor_asset found = {.struct_size = sizeof(found)};
	int r = dstor_archive_find(archive, asset->name, &found);

	/* Other failures are damage to the table of names, which is reported once and spares the asset. */
	if (r == -ENOENT || (r >= 0 && found.index != asset->index))
		return dstor_fail(EBADMSG, "its name leads to another asset, or to none");
	return dstor_name_check(asset->name);
}

static int describe_step(struct unpacker *unpacker, struct step *step)
{
	struct dstor_request stream;
	int r = dstor_archive_asset(unpacker->archive, step->asset.index, &step->asset);

	if (r >= 0 && step->stream == 0)
		r = check_name(unpacker->archive, &step->asset);
	if (r < 0 || !step->asset.stream_count)
		return r;
	r = dstor_archive_stream(unpacker->archive, step->asset.index, step->stream, &stream);
	if (r < 0)
		return r;
	step->position = stream.dest_offset;
	step->size = stream.dest_size;
	return 0;
}

static int load_step(struct unpacker *unpacker, struct dstor_queue *queue, const struct batch *batch,
		     const struct step *step)
{
	struct dstor_load load = {
		.struct_size = sizeof(load),
		.flags = DSTOR_LOAD_SKIP_SWIZZLE,
		.asset = step->asset.index,
		.dest_buffer = batch->buffer,
		.dest_offset = step->buffer_offset,
		.tag = batch - unpacker->batches,
		.user_data = step - batch->steps,
	};

	return dstor_archive_load_range(unpacker->archive, queue, &load, step->position, step->size);
}

static int enqueue_step(struct unpacker *unpacker, struct batch *batch, struct step *step)
{
	if (!batch->buffer || dstor_buffer_size(batch->buffer) < step->size) {
		dstor_buffer_destroy(DSTOR_TAKE(batch->buffer));

		int r = dstor_buffer_create(unpacker->ds, dstor_max(step->size, BATCH_BYTES), &batch->buffer);

		if (r < 0)
			return r;
	}

	int r = load_step(unpacker, unpacker->queue, batch, step);

	if (r > 0)
		batch->running += r;
	return r;
}

static int fill_batch(struct unpacker *unpacker, struct batch *batch)
{
	while (batch->count < BATCH_STEPS_MAX && unpacker->next_asset < unpacker->end_asset) {
		struct step *step = &batch->steps[batch->count];

		*step = (struct step){
			.asset = {.struct_size = sizeof(step->asset), .index = unpacker->next_asset},
			.stream = unpacker->next_stream,
			.buffer_offset = batch->used,
		};

		int r = describe_step(unpacker, step);

		if (batch->used && batch->used + step->size > BATCH_BYTES)
			break;
		if (r >= 0)
			r = enqueue_step(unpacker, batch, step);
		if (is_fatal(r))
			return r;
		if (r < 0) {
			step->result = r;
			step->cause = strdup(dstor_error_text());
		}

		step->is_last = r < 0 || step->stream + 1 >= step->asset.stream_count;
		unpacker->next_asset += step->is_last;
		unpacker->next_stream = step->is_last ? 0 : step->stream + 1;
		/* On a page boundary, a plain stream needs no copy. */
		batch->used = dstor_align_up(batch->used + step->size, PAGE);
		batch->count++;
	}
	return dstor_submit(unpacker->queue);
}

static int await_batch(struct unpacker *unpacker, const struct batch *batch)
{
	while (batch->running) {
		struct dstor_completion ended[REAP_MAX];
		int count = dstor_queue_reap(unpacker->queue, ended, REAP_MAX, -1);

		if (count < 0)
			return count;
		for (int i = 0; i < count; i++) {
			struct batch *owner = &unpacker->batches[ended[i].tag];

			owner->steps[ended[i].user_data].result = ended[i].result;
			owner->running--;
		}
	}
	return 0;
}

static int begin_asset(struct unpacker *unpacker, const struct dstor_asset *asset)
{
	struct pack_sink *sink = unpacker->sink;
	bool is_texture = asset->kind == DSTOR_ASSET_TEXTURE;
	struct dstor_origin origin = {.size = asset->size};
	int r = is_texture ? dstor_archive_origin(unpacker->archive, asset->index, &origin) : 0;

	unpacker->file_bytes += origin.size;
	return r >= 0 && sink->begin ? sink->begin(sink, asset, is_texture ? &origin : NULL) : r;
}

/* A queue has words only for its first failure, so the stream is loaded again in a queue of its own. */
static int fail_damaged(struct unpacker *unpacker, const struct batch *batch, const struct step *step)
{
	const struct dstor_queue_options options = {
		.struct_size = sizeof(options), .capacity = 1, .flags = DSTOR_QUEUE_COMPLETIONS};
	struct dstor_error error = {.struct_size = sizeof(error)};
	struct dstor_queue *queue = NULL;
	struct dstor_completion ended;

	if (dstor_queue_create(unpacker->ds, &options, &queue) == 0 &&
	    load_step(unpacker, queue, batch, step) > 0 && dstor_submit(queue) == 0 &&
	    dstor_queue_reap(queue, &ended, 1, -1) > 0)
		dstor_queue_take_error(queue, &error);
	dstor_queue_destroy(queue);
	return dstor_fail(EBADMSG, "stream %u is damaged%s%s", step->stream, error.failures ? ": " : "",
			  error.message);
}

static int deliver_step(struct unpacker *unpacker, const struct batch *batch, const struct step *step)
{
	struct pack_sink *sink = unpacker->sink;
	int r = step->result;

	if (step->cause)
		return dstor_fail(-r, "%s", step->cause);
	if (r == -EBADMSG)
		return fail_damaged(unpacker, batch, step);
	if (r < 0)
		return dstor_fail(-r, "cannot load stream %u: %s", step->stream,
				  r == -ENODATA ? "the archive was cut short" : strerror(-r));

	if (step->stream == 0)
		r = begin_asset(unpacker, &step->asset);
	if (r >= 0 && step->size && sink->write)
		r = sink->write(sink, step->position,
				(uint8_t *)dstor_buffer_data(batch->buffer) + step->buffer_offset,
				step->size);
	if (r >= 0 && step->is_last && sink->finish)
		r = sink->finish(sink);
	return r;
}

static void fail_asset(struct unpacker *unpacker, const struct dstor_asset *asset)
{
	if (asset->name)
		dstor_cli_message("%s: %s", asset->name, dstor_error_text());
	else
		dstor_cli_message("asset %u: %s", asset->index, dstor_error_text());
	if (unpacker->sink->discard)
		unpacker->sink->discard(unpacker->sink);
	unpacker->asset_has_failed = true;
	unpacker->failed_assets++;
}

static int deliver_batch(struct unpacker *unpacker, struct batch *batch)
{
	for (struct step *step = batch->steps; step < batch->steps + batch->count; step++) {
		if (step->stream == 0)
			unpacker->asset_has_failed = false;

		int r = unpacker->asset_has_failed ? 0 : deliver_step(unpacker, batch, step);

		free(DSTOR_TAKE(step->cause));
		if (r < 0 && unpacker->only)
			return r;
		if (is_fatal(r))
			return dstor_fail(-r, "%s: %s", step->asset.name, dstor_error_text());
		if (r < 0)
			fail_asset(unpacker, &step->asset);
		unpacker->good_assets += step->is_last && !unpacker->asset_has_failed;
		unpacker->bytes += step->size;
	}
	batch->count = 0;
	batch->used = 0;
	dstor_cli_progress("%s: %u of %u assets, %s", unpacker->sink->doing,
			   unpacker->good_assets + unpacker->failed_assets,
			   unpacker->only ? 1 : unpacker->end_asset, dstor_format_size(unpacker->bytes).text);
	return 0;
}

static int run_batches(struct unpacker *unpacker)
{
	int r = 0;

	for (size_t i = 0; i < BATCHES && r >= 0; i++)
		r = fill_batch(unpacker, &unpacker->batches[i]);
	for (size_t i = 0; r >= 0 && unpacker->batches[i].count; i = (i + 1) % BATCHES) {
		r = await_batch(unpacker, &unpacker->batches[i]);
		if (r >= 0)
			r = deliver_batch(unpacker, &unpacker->batches[i]);
		if (r >= 0)
			r = fill_batch(unpacker, &unpacker->batches[i]);
	}
	return r;
}

static int choose_assets(struct unpacker *unpacker)
{
	struct dstor_asset asset = {.struct_size = sizeof(asset)};
	int r = unpacker->only ? dstor_archive_find(unpacker->archive, unpacker->only, &asset) : 0;

	unpacker->next_asset = asset.index;
	unpacker->end_asset = unpacker->only ? asset.index + 1 : dstor_archive_asset_count(unpacker->archive);
	return r;
}

static int unpack(const char *path, const char *only, enum dstor_host host, struct pack_sink *sink)
{
	DSTOR_CLEANUP(unpacker_freep) struct unpacker *unpacker = calloc(1, sizeof(*unpacker));
	const struct dstor_options options = {.struct_size = sizeof(options), .host = host};
	const struct dstor_queue_options queue_options = {
		.struct_size = sizeof(queue_options),
		.capacity = BATCHES * BATCH_STEPS_MAX,
		.flags = DSTOR_QUEUE_COMPLETIONS | DSTOR_QUEUE_MANUAL_SUBMIT,
		.name = "dspack",
	};

	if (!unpacker)
		return dstor_fail(ENOMEM, "no memory to load %s", path);
	unpacker->sink = sink;
	unpacker->only = only;

	int r = dstor_connect(&options, &unpacker->ds);

	if (r >= 0)
		r = dstor_archive_open(unpacker->ds, path, 0, &unpacker->archive);
	if (r >= 0)
		r = choose_assets(unpacker);
	if (r >= 0)
		r = dstor_queue_create(unpacker->ds, &queue_options, &unpacker->queue);
	if (r >= 0 && sink->prepare)
		r = sink->prepare(sink);
	if (r >= 0)
		r = run_batches(unpacker);
	if (r < 0 || only)
		return r;

	if (unpacker->failed_assets)
		return dstor_fail(EBADMSG, "%u of the %u assets in %s failed", unpacker->failed_assets,
				  dstor_archive_asset_count(unpacker->archive), path);
	r = dstor_archive_read_index(unpacker->archive);
	if (r < 0)
		return r;
	dstor_cli_progress_end();
	printf("%s %u asset%s, %s\n", sink->done, unpacker->good_assets, pack_plural(unpacker->good_assets),
	       dstor_format_size(unpacker->file_bytes).text);
	return 0;
}

int pack_unpack(const char *path, enum dstor_host host, struct pack_sink *sink)
{
	return dstor_cli_status(unpack(path, NULL, host, sink));
}

int pack_unpack_asset(const char *path, const char *name, enum dstor_host host, struct pack_sink *sink)
{
	int r = unpack(path, name, host, sink);

	dstor_cli_progress_end();
	return r;
}
