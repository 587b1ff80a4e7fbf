#include "bench/compare/table.h"

#include "bench/output.h"

#include <stdio.h>

static const struct {
	const char *unit;
	const char *key;
	int decimals;
} metrics[METRIC_COUNT] = {
	[METRIC_GB_PER_SECOND] = {"GB/s", "gb_out_per_second", 3},
	[METRIC_REQUESTS_PER_SECOND] = {"requests/s", "requests_per_second", 0},
	[METRIC_CPU_NS_PER_REQUEST] = {"ns/request", "cpu_ns_per_request", 0},
	[METRIC_MILLISECONDS] = {"ms", "milliseconds", 3},
};

static const struct outcome_case *worst_case(const struct outcome *outcome)
{
	const struct outcome_case *worst = &outcome->cases[0];

	for (size_t i = 1; i < outcome->case_count; i++)
		if (outcome->cases[i].duel.ratio.median < worst->duel.ratio.median)
			worst = &outcome->cases[i];
	return worst;
}

static bool is_met(const struct comparison *comparison, const struct duel *duel)
{
	return duel->ratio.median >= comparison->target;
}

void table_print_heading(void)
{
	printf("\nA ratio above 1 favours dstor.\n\n");
	printf("%-16s %9s %9s %-10s %7s  %-18s %6s\n", "comparison", "dstor", "peer", "unit", "ratio",
	       "min to max", "target");
}

void table_print_row(const struct comparison *comparison, const struct outcome *outcome)
{
	if (outcome->skipped) {
		printf("%-16s skipped: %s\n", comparison->name, outcome->skipped);
		return;
	}

	const struct outcome_case *worst = worst_case(outcome);
	const struct duel *duel = &worst->duel;
	int decimals = metrics[comparison->metric].decimals;
	char spread[64];

	snprintf(spread, sizeof(spread), "%.2f to %.2f", duel->ratio.min, duel->ratio.max);
	printf("%-16s %9.*f %9.*f %-10s %7.3f  %-18s %6.3g  %s", comparison->name, decimals,
	       duel->ours.median, decimals, duel->peer.median, metrics[comparison->metric].unit,
	       duel->ratio.median, spread, comparison->target, is_met(comparison, duel) ? "met" : "MISSED");
	if (outcome->case_count > 1)
		printf(" (worst of %zu: %s)", outcome->case_count, worst->name);
	putchar('\n');
}

void table_print_method(const struct comparison *comparison, const struct outcome *outcome)
{
	if (outcome->skipped)
		return;

	const struct duel *duel = &worst_case(outcome)->duel;

	printf("\n%s: %s, against %s\n  dstor: %s\n  peer:  %s\n", comparison->name, comparison->work,
	       comparison->peer, duel->our_method, duel->peer_method);
	for (size_t i = 0; outcome->case_count > 1 && i < outcome->case_count; i++)
		printf("  %-16s %5.2f%s", outcome->cases[i].name, outcome->cases[i].duel.ratio.median,
		       i % 4 == 3 || i + 1 == outcome->case_count ? "\n" : " ");
}

static void put_duel(json_t **object, const struct duel *duel, unsigned rounds)
{
	output_put(object, "dstor", series_to_json(&duel->ours, rounds));
	output_put(object, "peer", series_to_json(&duel->peer, rounds));
	output_put(object, "ratio", series_to_json(&duel->ratio, rounds));
}

static json_t *cases_to_json(const struct outcome *outcome, unsigned rounds)
{
	json_t *cases = json_array();

	for (size_t i = 0; i < outcome->case_count; i++) {
		json_t *object = json_pack("{s:s}", "name", outcome->cases[i].name);

		put_duel(&object, &outcome->cases[i].duel, rounds);
		output_append(&cases, object);
	}
	return cases;
}

json_t *table_row_to_json(const struct comparison *comparison, const struct outcome *outcome, unsigned rounds)
{
	json_t *row =
		json_pack("{s:s,s:s,s:s,s:s,s:f,s:s?}", "name", comparison->name, "work", comparison->work,
			  "against", comparison->peer, "unit", metrics[comparison->metric].key, "target",
			  comparison->target, "skipped", outcome->skipped);

	if (outcome->skipped)
		return row;

	const struct duel *duel = &worst_case(outcome)->duel;

	output_put(&row, "met", json_boolean(is_met(comparison, duel)));
	put_duel(&row, duel, rounds);
	output_put(&row, "dstor_method", json_string(duel->our_method));
	output_put(&row, "peer_method", json_string(duel->peer_method));
	if (outcome->case_count > 1)
		output_put(&row, "cases", cases_to_json(outcome, rounds));
	return row;
}
