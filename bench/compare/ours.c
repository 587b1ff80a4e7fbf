#include "bench/compare/ours.h"

#include "base/util.h"
#include "bench/run.h"

#include <stdio.h>

static const struct {
	enum wait_kind wait;
	uint32_t batches; /* in the depth; 0 to refill after any completion */
} variants[] = {{WAIT_COMPLETIONS, 0}, {WAIT_COMPLETIONS, 4}, {WAIT_FENCE, 4}, {WAIT_FENCE, 2}};

static int measure(struct contender *contender, unsigned variant, uint64_t duration_ns, double *value)
{
	const struct our_reader *reader = (const struct our_reader *)contender;
	const struct comparison *comparison = reader->comparison;
	uint32_t batches = variants[variant].batches;
	struct plan plan = {
		.clients = 1,
		.queues = 1,
		.depth = reader->depth,
		.batch = batches ? (uint32_t)dstor_max(reader->depth / batches, 1) : 1,
		.wait = variants[variant].wait,
		.pattern = comparison->pattern,
		.seed = dstor_now_ns(),
		.duration_ns = duration_ns,
	};
	struct run_result result;

	if (comparison->batch) {
		plan.batch = comparison->batch;
		plan.wait = WAIT_FENCE;
	}
	snprintf(contender->method, sizeof(contender->method),
		 "--direct --pattern %s --depth %u --batch %u --wait %s", pattern_names[plan.pattern],
		 plan.depth, plan.batch, wait_names[plan.wait]);

	int r = run_clients(reader->host, &plan, reader->workload, &result);

	if (r < 0)
		return r;
	*value = metric_of_run(comparison->metric, (double)result.total.latency_ns.count,
			       (double)result.total.bytes_out, (double)result.elapsed_ns,
			       (double)result.client_cpu_ns);
	return 0;
}

struct our_reader our_reader_make(const struct comparison *comparison, const struct host *host,
				  struct workload *workload, uint32_t depth)
{
	return (struct our_reader){
		.base = {.variant_count = comparison->batch ? 1 : DSTOR_COUNT_OF(variants),
			 .measure = measure},
		.comparison = comparison,
		.host = host,
		.workload = workload,
		.depth = depth,
	};
}
