#include "daemon/report.h"

#include "base/cleanup.h"
#include "base/cli.h"
#include "base/util.h"
#include "base/version.h"

#include <string.h>

/* Both take over their arguments, and pass a NULL on, so that only the last result needs a check. */
static void put(json_t **object, const char *key, json_t *value)
{
	if (json_object_set_new(*object, key, value) < 0)
		json_decref(DSTOR_TAKE(*object));
}

static void append(json_t **array, json_t *value)
{
	if (json_array_append_new(*array, value) < 0)
		json_decref(DSTOR_TAKE(*array));
}

static void put_count(json_t **object, const char *key, uint64_t count)
{
	put(object, key, json_integer((json_int_t)dstor_min(count, INT64_MAX)));
}

static void put_node(json_t **object, int node)
{
	put(object, "numa_node", node < 0 ? json_null() : json_integer(node));
}

json_t *report_text(const char *text)
{
	DSTOR_CLEANUP(dstor_freep) char *escaped = dstor_cli_escape(text);

	return json_string(escaped);
}

static json_t *report_buckets(const struct dstor_histogram *histogram)
{
	json_t *array = json_array();

	for (int i = 0; i < DSTOR_HISTOGRAM_BUCKETS; i++)
		if (histogram->buckets[i])
			append(&array, json_pack("[i,I]", i, (json_int_t)histogram->buckets[i]));
	return array;
}

static json_t *report_latency(const struct dstor_histogram *histogram, bool histograms)
{
	json_t *object = json_object();

	put_count(&object, "p50", dstor_histogram_percentile(histogram, 50));
	put_count(&object, "p90", dstor_histogram_percentile(histogram, 90));
	put_count(&object, "p99", dstor_histogram_percentile(histogram, 99));
	put_count(&object, "p999", dstor_histogram_percentile(histogram, 99.9));
	put_count(&object, "max", histogram->max);
	if (histograms)
		put(&object, "buckets", report_buckets(histogram));
	return object;
}

static json_t *report_stages(const uint64_t *step_ns)
{
	json_t *object = json_object();

	for (enum dstor_step step = 0; step < DSTOR_STEP_COUNT; step++)
		put_count(&object, dstor_step_name(step), step_ns[step]);
	return object;
}

static json_t *report_reads(const struct dstor_totals *counters)
{
	json_t *object = json_object();

	put_count(&object, "direct", counters->direct_reads);
	put_count(&object, "cached", counters->cached_reads);
	put_count(&object, "in_place", counters->in_place_reads);
	put_count(&object, "retries", counters->retries);
	return object;
}

static void put_usage(json_t **object, const struct dstor_usage *usage, bool histograms)
{
	const struct dstor_totals *counters = &usage->counters;

	put_count(object, "requests", counters->requests);
	put_count(object, "failures", counters->failures);
	put_count(object, "cancelled", counters->cancelled);
	put_count(object, "bytes_read", counters->bytes_read);
	put_count(object, "bytes_written", counters->bytes_written);
	put_count(object, "depth", usage->depth);
	put_count(object, "staging_used_bytes", usage->staging_bytes);
	put(object, "reads", report_reads(counters));
	put(object, "latency_ns", report_latency(&counters->latency_ns, histograms));
	put(object, "stage_ns", report_stages(counters->step_ns));
}

const char *report_priority_name(int32_t priority)
{
	return priority < 0 ? "low" : priority == 0 ? "normal" : priority == 1 ? "high" : "realtime";
}

static json_t *report_queue(const struct dstor_queue_stats *queue, bool histograms)
{
	json_t *object = json_object();

	put_count(&object, "id", queue->id);
	put(&object, "name", report_text(queue->name));
	put(&object, "priority", json_string(report_priority_name(queue->priority)));
	put_count(&object, "capacity", queue->capacity);
	put_usage(&object, &queue->usage, histograms);
	return object;
}

static json_t *report_file(const struct dstor_file_stats *file)
{
	json_t *object = json_object();

	put(&object, "name", report_text(file->name));
	put(&object, "io", json_string(file->io));
	put(&object, "polled", json_boolean(file->polled));
	put(&object, "direct", json_boolean(file->direct));
	put_count(&object, "alignment_bytes", file->alignment);
	put_count(&object, "read_max_bytes", file->read_max);
	put_node(&object, file->numa_node);
	return object;
}

static json_t *report_client(const struct dstor_client_stats *client, bool histograms)
{
	json_t *object = json_object();
	json_t *queues = json_array();
	json_t *files = json_array();

	for (size_t i = 0; i < client->queue_count; i++)
		append(&queues, report_queue(&client->queues[i], histograms));
	for (size_t i = 0; i < client->file_count; i++)
		append(&files, report_file(&client->files[i]));

	put_count(&object, "id", client->id);
	put(&object, "name", report_text(client->name));
	put_count(&object, "pid", (uint64_t)client->pid);
	put_count(&object, "uid", client->uid);
	put_count(&object, "mapped_bytes", client->mapped_bytes);
	put_count(&object, "staging_limit_bytes", client->staging_limit);
	put_usage(&object, &client->usage, histograms);
	put(&object, "queues", queues);
	put(&object, "files", files);
	return object;
}

static json_t *report_amounts(const struct dstor_amounts *amounts)
{
	json_t *object = json_object();

	for (int quota = 0; quota < DSTOR_QUOTA_COUNT; quota++)
		put_count(&object, dstor_quota_names[quota], amounts->of[quota]);
	return object;
}

static json_t *report_quotas(const struct dstor_quotas *quotas)
{
	json_t *object = json_object();

	put(&object, "user", report_amounts(&quotas->user));
	put(&object, "total", report_amounts(&quotas->total));
	return object;
}

static json_t *report_user(const struct dstor_user_stats *user)
{
	json_t *object = json_object();

	put_count(&object, "uid", user->uid);
	put(&object, "held", report_amounts(&user->held));
	return object;
}

static json_t *report_daemon(const struct dstor_engine_stats *stats, bool histograms)
{
	json_t *object = json_object();

	put(&object, "version", json_string(DSTOR_VERSION));
	put_count(&object, "pid", (uint64_t)getpid());
	put_count(&object, "uptime_ns", stats->uptime_ns);
	put(&object, "io", json_string(stats->io));
	put(&object, "uring_error",
	    stats->uring_error ? report_text(strerror(stats->uring_error)) : json_null());
	put(&object, "simd", json_string(dstor_simd_name(stats->simd)));
	put_count(&object, "workers", stats->workers);
	put_node(&object, stats->numa_node);
	put_count(&object, "staging_limit_bytes", stats->staging_size);
	put_count(&object, "staging_peak_bytes", stats->staging_peak);
	put(&object, "staging_registered", json_boolean(stats->staging_registered));
	put_count(&object, "oversize_streams", stats->oversize_streams);
	put(&object, "quotas", report_quotas(&stats->quotas));
	put_usage(&object, &stats->usage, histograms);
	return object;
}

json_t *report_stats(const struct dstor_engine_stats *stats, bool histograms)
{
	json_t *object = json_object();
	json_t *users = json_array();
	json_t *clients = json_array();

	for (size_t i = 0; i < stats->user_count; i++)
		append(&users, report_user(&stats->users[i]));
	for (size_t i = 0; i < stats->client_count; i++)
		append(&clients, report_client(&stats->clients[i], histograms));
	put(&object, "daemon", report_daemon(stats, histograms));
	put(&object, "users", users);
	put(&object, "clients", clients);
	return object;
}
