#include "engine/stats.h"

#include "base/cleanup.h"
#include "base/error.h"
#include "engine/feed.h"

#include <string.h>

DSTOR_DEFINE_CLEANUP(struct dstor_engine_stats *, dstor_engine_stats_free)

void dstor_totals_add(struct dstor_totals *sum, const struct dstor_totals *part)
{
	sum->requests += part->requests;
	sum->failures += part->failures;
	sum->cancelled += part->cancelled;
	sum->bytes_read += part->bytes_read;
	sum->bytes_written += part->bytes_written;
	sum->direct_reads += part->direct_reads;
	sum->cached_reads += part->cached_reads;
	sum->in_place_reads += part->in_place_reads;
	sum->retries += part->retries;
	for (int step = 0; step < DSTOR_STEP_COUNT; step++)
		sum->step_ns[step] += part->step_ns[step];
	dstor_histogram_add(&sum->latency_ns, &part->latency_ns);
}

static uint64_t depth_of(const struct dstor_feed *feed)
{
	uint64_t submitted = atomic_load(&feed->ring.header->submitted);

	return (dstor_feed_can_reach(feed, submitted) ? submitted : feed->submitted) - feed->ended;
}

static void add_feed(struct dstor_usage *usage, const struct dstor_feed *feed)
{
	dstor_totals_add(&usage->counters, &feed->counters);
	usage->depth += depth_of(feed);
	usage->staging_bytes += feed->staging_bytes;
}

/* Garbage keeps its counters until they are added to its peer's. */
static void add_peer(struct dstor_usage *usage, const struct dstor_peer *peer)
{
	dstor_totals_add(&usage->counters, &peer->past);
	DSTOR_LIST_FOR_EACH(struct dstor_object, object, &peer->objects, link)
		if (object->kind == DSTOR_OBJECT_FEED)
			add_feed(usage, (struct dstor_feed *)object);
	DSTOR_LIST_FOR_EACH(struct dstor_object, object, &peer->garbage, link)
		if (object->kind == DSTOR_OBJECT_FEED)
			add_feed(usage, (struct dstor_feed *)object);
}

void dstor_counters_of(const struct dstor_peer *peer, const struct dstor_feed *feed,
		       struct dstor_counters *out)
{
	struct dstor_usage usage = {0};
	const struct dstor_totals *totals = &usage.counters;

	pthread_mutex_lock(&peer->engine->lock);
	if (feed)
		add_feed(&usage, feed);
	else
		add_peer(&usage, peer);
	pthread_mutex_unlock(&peer->engine->lock);

	*out = (struct dstor_counters){
		.struct_size = sizeof(*out),
		.requests = totals->requests,
		.failures = totals->failures,
		.cancelled = totals->cancelled,
		.bytes_read = totals->bytes_read,
		.bytes_written = totals->bytes_written,
		.depth = usage.depth,
		.staging_used_bytes = usage.staging_bytes,
		.direct_reads = totals->direct_reads,
		.cached_reads = totals->cached_reads,
		.in_place_reads = totals->in_place_reads,
		.retries = totals->retries,
		.latency_p50_ns = dstor_histogram_percentile(&totals->latency_ns, 50),
		.latency_p90_ns = dstor_histogram_percentile(&totals->latency_ns, 90),
		.latency_p99_ns = dstor_histogram_percentile(&totals->latency_ns, 99),
		.latency_p999_ns = dstor_histogram_percentile(&totals->latency_ns, 99.9),
		.latency_max_ns = totals->latency_ns.max,
		.read_ns = totals->step_ns[DSTOR_STEP_READ],
		.source_crc_ns = totals->step_ns[DSTOR_STEP_SOURCE_CRC],
		.decompress_ns = totals->step_ns[DSTOR_STEP_DECOMPRESS],
		.bcpack_ns = totals->step_ns[DSTOR_STEP_BCPACK],
		.unshuffle_ns = totals->step_ns[DSTOR_STEP_UNSHUFFLE],
		.swizzle_ns = totals->step_ns[DSTOR_STEP_SWIZZLE],
		.output_crc_ns = totals->step_ns[DSTOR_STEP_OUTPUT_CRC],
		.copy_ns = totals->step_ns[DSTOR_STEP_COPY],
	};
}

static const char *io_of(const struct dstor_source_file *source)
{
	if (source->nvme)
		return "nvme";
	return source->remote ? "pread" : source->object.peer->engine->io->name;
}

static bool describe_object(struct dstor_client_stats *client, const struct dstor_object *object)
{
	if (object->kind == DSTOR_OBJECT_REGION) {
		client->mapped_bytes += ((const struct dstor_region *)object)->memory.size;
		return true;
	}
	if (object->kind == DSTOR_OBJECT_SOURCE) {
		const struct dstor_source_file *source = (const struct dstor_source_file *)object;
		struct dstor_file_stats *file = &client->files[client->file_count++];

		*file = (struct dstor_file_stats){
			.name = strdup(source->name),
			.io = io_of(source),
			.direct = source->direct,
			.polled = source->nvme && source->nvme->polled,
			.alignment = source->alignment,
			.read_max = source->read_max,
			.numa_node = source->numa_node,
		};
		return file->name;
	}

	const struct dstor_feed *feed = (const struct dstor_feed *)object;
	struct dstor_queue_stats *queue = &client->queues[client->queue_count++];

	client->mapped_bytes += feed->memory.size;
	queue->id = feed->id;
	queue->name = strdup(feed->name);
	queue->priority = (int32_t)feed->level + DSTOR_RING_PRIORITY_LOW;
	queue->capacity = feed->ring.capacity;
	add_feed(&queue->usage, feed);
	return queue->name;
}

static bool describe_peer(struct dstor_client_stats *client, const struct dstor_peer *peer)
{
	size_t counts[DSTOR_OBJECT_FEED + 1] = {0};

	DSTOR_LIST_FOR_EACH(struct dstor_object, object, &peer->objects, link)
		counts[object->kind]++;

	client->id = peer->id;
	client->pid = peer->pid;
	client->uid = peer->uid;
	client->name = strdup(peer->name);
	client->staging_limit = peer->staging.limit;
	client->queues = calloc(dstor_max(1, counts[DSTOR_OBJECT_FEED]), sizeof(*client->queues));
	client->files = calloc(dstor_max(1, counts[DSTOR_OBJECT_SOURCE]), sizeof(*client->files));
	if (!client->name || !client->queues || !client->files)
		return false;

	add_peer(&client->usage, peer);
	DSTOR_LIST_FOR_EACH(struct dstor_object, object, &peer->objects, link)
		if (!describe_object(client, object))
			return false;
	return true;
}

static bool may_see(uid_t viewer, uid_t owner)
{
	return viewer == 0 || viewer == owner;
}

static bool describe_users(struct dstor_engine_stats *stats, const struct dstor_ledger *ledger, uid_t viewer)
{
	size_t visible = 0;

	DSTOR_LIST_FOR_EACH(struct dstor_account, account, &ledger->accounts, link)
		visible += may_see(viewer, account->uid);

	stats->quotas = ledger->quotas;
	stats->users = calloc(dstor_max(1, visible), sizeof(*stats->users));
	if (!stats->users)
		return false;
	DSTOR_LIST_FOR_EACH(struct dstor_account, account, &ledger->accounts, link)
		if (may_see(viewer, account->uid))
			stats->users[stats->user_count++] =
				(struct dstor_user_stats){account->uid, account->used};
	return true;
}

static bool is_visible(const struct dstor_peer *peer, uid_t viewer)
{
	return peer->name && !peer->closed && may_see(viewer, peer->uid);
}

static bool describe_engine(struct dstor_engine_stats *stats, struct dstor_engine *engine, uid_t viewer)
{
	DSTOR_LOCKED(&engine->lock);
	size_t visible = 0;

	stats->io = engine->io->name;
	stats->uring_error = engine->uring_error;
	stats->staging_registered = atomic_load(&engine->pinning) > 0;
	stats->simd = engine->simd;
	stats->workers = engine->worker_count - 1;
	stats->numa_node = engine->placement.node;
	stats->uptime_ns = dstor_now_ns() - engine->started_ns;
	stats->staging_size = engine->staging.pool->size;
	stats->staging_peak = engine->staging.peak;
	stats->oversize_streams = engine->staging.oversize_streams;
	stats->usage.counters = engine->past;

	DSTOR_LIST_FOR_EACH(struct dstor_peer, peer, &engine->peers, link) {
		add_peer(&stats->usage, peer);
		visible += is_visible(peer, viewer);
	}

	stats->clients = calloc(dstor_max(1, visible), sizeof(*stats->clients));
	if (!stats->clients)
		return false;
	DSTOR_LIST_FOR_EACH(struct dstor_peer, peer, &engine->peers, link)
		if (is_visible(peer, viewer) && !describe_peer(&stats->clients[stats->client_count++], peer))
			return false;
	return describe_users(stats, &engine->ledger, viewer);
}

int dstor_engine_stats_new(struct dstor_engine *engine, uid_t viewer, struct dstor_engine_stats **out)
{
	DSTOR_CLEANUP(dstor_engine_stats_freep) struct dstor_engine_stats *stats = calloc(1, sizeof(*stats));

	if (!stats || !describe_engine(stats, engine, viewer))
		return dstor_fail(ENOMEM, "out of memory");
	*out = DSTOR_TAKE(stats);
	return 0;
}

void dstor_engine_stats_free(struct dstor_engine_stats *stats)
{
	if (!stats)
		return;
	for (size_t i = 0; i < stats->client_count; i++) {
		struct dstor_client_stats *client = &stats->clients[i];

		for (size_t j = 0; j < client->queue_count; j++)
			free(client->queues[j].name);
		for (size_t j = 0; j < client->file_count; j++)
			free(client->files[j].name);
		free(client->queues);
		free(client->files);
		free(client->name);
	}
	free(stats->clients);
	free(stats->users);
	free(stats);
}
