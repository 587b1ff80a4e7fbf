#include "bench/plan.h"

const char *const wait_names[WAIT_COUNT] = {[WAIT_COMPLETIONS] = "completions", [WAIT_FENCE] = "fence"};
const char *const priority_names[PRIORITY_COUNT] = {"low", "normal", "high", "realtime"};

void tally_add(struct tally *sum, const struct tally *part)
{
	sum->bytes_in += part->bytes_in;
	sum->bytes_out += part->bytes_out;
	dstor_histogram_add(&sum->latency_ns, &part->latency_ns);
}
