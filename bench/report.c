#include "bench/report.h"

#include "base/units.h"
#include "base/util.h"
#include "bench/clock.h"
#include "bench/output.h"

#include <inttypes.h>
#include <string.h>

static const struct {
	const char *key;
	const char *label;
	double percent;
} percentiles[] = {{"p50", "p50", 50}, {"p90", "p90", 90}, {"p99", "p99", 99}, {"p999", "p99.9", 99.9}};

struct time_text {
	char text[24];
};

/* Three digits, more or less. */
static struct time_text format_time(double ns)
{
	static const char *const units[] = {"ns", "us", "ms", "s"};
	struct time_text out;
	size_t unit = 0;

	for (; ns >= 999.5 && unit + 1 < DSTOR_COUNT_OF(units); unit++)
		ns /= 1000;
	snprintf(out.text, sizeof(out.text), "%.*f %s", ns < 9.995 ? 2 : ns < 99.95 ? 1 : 0, ns, units[unit]);
	return out;
}

/* Bytes a nanosecond are GB/s. */
static double per_ns(const struct report *report, uint64_t amount)
{
	return (double)amount / (double)report->result->elapsed_ns;
}

static double per_request(const struct report *report, uint64_t amount)
{
	return (double)amount / (double)report->result->total.latency_ns.count;
}

static bool uses_priority(const struct plan *plan, size_t index)
{
	for (uint32_t i = 0; i < plan->queues; i++)
		if (plan->priorities[i] - DSTOR_PRIORITY_LOW == (int32_t)index)
			return true;
	return false;
}

static void print_latency(const struct dstor_histogram *latency_ns)
{
	for (size_t i = 0; i < DSTOR_COUNT_OF(percentiles); i++)
		printf("%s %s, ", percentiles[i].label,
		       format_time((double)dstor_histogram_percentile(latency_ns, percentiles[i].percent))
			       .text);
	printf("max %s\n", format_time((double)latency_ns->max).text);
}

static void print_plan(const struct report *report)
{
	const struct plan *plan = report->plan;

	printf("requests  %s, up to %s each, depth %u", pattern_names[plan->pattern],
	       dstor_format_size(report->workload->largest_output).text, plan->depth);
	if (plan->batch > 1)
		printf(", batches of %u", plan->batch);
	if (plan->wait == WAIT_FENCE)
		printf(", on a fence");
	if (plan->queues > 1)
		printf(", %u queues", plan->queues);
	if (plan->clients > 1)
		printf(", %u clients", plan->clients);
	putchar('\n');
}

static void print_priorities(const struct report *report)
{
	size_t used = 0;

	for (size_t i = 0; i < PRIORITY_COUNT; i++)
		used += uses_priority(report->plan, i);
	for (size_t i = PRIORITY_COUNT; used > 1 && i-- > 0;) {
		const struct tally *tally = &report->result->priorities[i];

		if (!uses_priority(report->plan, i))
			continue;
		printf("%-9s %.3f GB/s out, %.0f requests/s, ", priority_names[i],
		       per_ns(report, tally->bytes_out),
		       per_ns(report, tally->latency_ns.count) * NS_PER_SECOND);
		print_latency(&tally->latency_ns);
	}
}

static void print_cpu(const struct report *report)
{
	const struct run_result *result = report->result;

	printf("CPU       %s a request in ", format_time(per_request(report, result->client_cpu_ns)).text);
	if (report->host->embedded)
		printf("the client and its embedded engine together\n");
	else if (result->daemon_cpu_ns)
		printf("the client, %s in the daemon\n",
		       format_time(per_request(report, result->daemon_cpu_ns)).text);
	else
		printf("the client; the daemon's clock is out of reach\n");
}

void report_print(const struct report *report)
{
	const struct run_result *result = report->result;
	const struct tally *total = &result->total;

	printf("host      ");
	host_print(report->host, &result->engine, result->direct);
	print_plan(report);
	printf("done      %" PRIu64 " request%s in %s: %s in, %s out%s\n", total->latency_ns.count,
	       total->latency_ns.count == 1 ? "" : "s", format_time((double)result->elapsed_ns).text,
	       dstor_format_size(total->bytes_in).text, dstor_format_size(total->bytes_out).text,
	       strcmp(report->check, "crc") == 0     ? ", every CRC checked"
	       : strcmp(report->check, "pread") == 0 ? ", every byte checked"
						     : "");
	printf("rate      %.3f GB/s in, %.3f GB/s out, %.0f requests/s\n", per_ns(report, total->bytes_in),
	       per_ns(report, total->bytes_out), per_ns(report, total->latency_ns.count) * NS_PER_SECOND);
	printf("latency   ");
	print_latency(&total->latency_ns);
	print_priorities(report);
	print_cpu(report);
}

static json_t *latency_to_json(const struct dstor_histogram *latency_ns)
{
	json_t *object = json_object();

	for (size_t i = 0; i < DSTOR_COUNT_OF(percentiles); i++)
		output_put(&object, percentiles[i].key,
			   json_integer((json_int_t)dstor_histogram_percentile(latency_ns,
									       percentiles[i].percent)));
	output_put(&object, "max", json_integer((json_int_t)latency_ns->max));
	return object;
}

static json_t *tally_to_json(const struct report *report, const struct tally *tally)
{
	json_t *object = json_object();

	output_put(&object, "requests", json_integer((json_int_t)tally->latency_ns.count));
	output_put(&object, "bytes_in", json_integer((json_int_t)tally->bytes_in));
	output_put(&object, "bytes_out", json_integer((json_int_t)tally->bytes_out));
	output_put(&object, "requests_per_second",
		   json_real(per_ns(report, tally->latency_ns.count) * NS_PER_SECOND));
	output_put(&object, "gb_in_per_second", json_real(per_ns(report, tally->bytes_in)));
	output_put(&object, "gb_out_per_second", json_real(per_ns(report, tally->bytes_out)));
	output_put(&object, "latency_ns", latency_to_json(&tally->latency_ns));
	return object;
}

static json_t *plan_to_json(const struct report *report)
{
	const struct plan *plan = report->plan;
	json_t *object = json_object();

	output_put(&object, "largest_request_bytes", json_integer(report->workload->largest_output));
	output_put(&object, "pattern", json_string(pattern_names[plan->pattern]));
	output_put(&object, "depth", json_integer(plan->depth));
	output_put(&object, "batch", json_integer(plan->batch));
	output_put(&object, "wait", json_string(wait_names[plan->wait]));
	output_put(&object, "queues", json_integer(plan->queues));
	output_put(&object, "clients", json_integer(plan->clients));
	output_put(&object, "check", json_string(report->check));
	return object;
}

json_t *report_to_json(const struct report *report)
{
	const struct run_result *result = report->result;
	json_t *object = json_object();
	json_t *priorities = json_object();
	json_t *cpu = json_object();

	for (size_t i = 0; i < PRIORITY_COUNT; i++)
		if (uses_priority(report->plan, i))
			output_put(&priorities, priority_names[i],
				   tally_to_json(report, &result->priorities[i]));
	output_put(&cpu, "client", json_real(per_request(report, result->client_cpu_ns)));
	output_put(&cpu, "daemon",
		   result->daemon_cpu_ns ? json_real(per_request(report, result->daemon_cpu_ns))
					 : json_null());

	output_put(&object, "command", json_string(report->command));
	output_put(&object, "path", output_text(report->workload->path));
	output_put(&object, "host", host_to_json(report->host, &result->engine, result->direct));
	output_put(&object, "settings", plan_to_json(report));
	output_put(&object, "elapsed_ns", json_integer((json_int_t)result->elapsed_ns));
	output_put(&object, "total", tally_to_json(report, &result->total));
	output_put(&object, "priorities", priorities);
	output_put(&object, "cpu_ns_per_request", cpu);
	return object;
}
