#include "bench/compare/duel.h"

#include "tests/bench/run.h"

#include <string.h>

/* Gives prepared figures, and notes each call as its letter and the variant. */
struct scripted {
	struct contender base;
	char letter;
	const double *values;
};

static char calls[64];

static int measure(struct contender *contender, unsigned variant, uint64_t duration_ns, double *value)
{
	struct scripted *scripted = (struct scripted *)contender;

	(void)duration_ns;
	snprintf(calls + strlen(calls), sizeof(calls) - strlen(calls), "%c%u ", scripted->letter, variant);
	snprintf(contender->method, sizeof(contender->method), "%c%u", scripted->letter, variant);
	*value = *scripted->values++;
	return *value < 0 ? dstor_fail(EIO, "as scripted") : 0;
}

Test(duel, each_side_runs_its_best_variant_and_the_order_alternates)
{
	struct scripted ours = {{2, measure, ""}, 'o', (const double[]){90, 70, 8, 6, 3}};
	struct scripted peer = {{3, measure, ""}, 'p', (const double[]){10, 30, 20, 2, 1, 6}};
	struct duel duel = {0};

	assert_ok(duel_run(&(struct duel_rules){"test", 3, 1000, false}, &ours.base, &peer.base, &duel));
	cr_assert_str_eq(calls, "p0 p1 p2 o0 o1 p1 o0 o0 p1 p1 o0 ");
	cr_assert_str_eq(duel.our_method, "o0");
	cr_assert_str_eq(duel.peer_method, "p1");
	assert_close(duel.ours.median, 6);
	assert_close(duel.peer.median, 2);

	/* The median of each round's ratio, not the ratio of the medians. */
	assert_close(duel.ratio.median, 4);
	assert_close(duel.ratio.min, 0.5);
	assert_close(duel.ratio.max, 6);
}

Test(duel, where_lower_is_better_the_choice_and_the_ratio_turn_round)
{
	struct scripted ours = {{1, measure, ""}, 'o', (const double[]){1, 2, 4}};
	struct scripted peer = {{2, measure, ""}, 'p', (const double[]){30, 10, 20, 20}};
	struct duel duel = {0};

	assert_ok(duel_run(&(struct duel_rules){"test", 2, 1000, true}, &ours.base, &peer.base, &duel));
	cr_assert_str_eq(duel.peer_method, "p1");
	assert_close(duel.ratio.median, 7.5);
}

Test(duel, a_failure_or_an_empty_measurement_ends_it)
{
	struct scripted ours = {{1, measure, ""}, 'o', (const double[]){1, -1, 0}};
	struct scripted peer = {{1, measure, ""}, 'p', (const double[]){1, 1, 1}};
	struct duel_rules rules = {"test", 3, 1000, false};
	struct duel duel = {0};

	assert_fails(duel_run(&rules, &ours.base, &peer.base, &duel), EIO, "as scripted");
	assert_fails(duel_run(&rules, &ours.base, &peer.base, &duel), ERANGE, "too short");
}
