/* A residency with a carrier. The random sessions check its promises. */
#include "tests/residency/carrier.h"

TestSuite(carried, .init = sample_connect, .fini = program_finish);

static struct shown *start(struct recipe recipe, uint32_t slots)
{
	program_start((struct dstor_residency_options){
		.slots = slots, .max_loads = slots, .carrier = carrier_new(test_seed())});
	return program_add(asset_pack(recipe, (struct dstor_writer_options){0}),
			   (struct dstor_streamed_options){0});
}

static const struct recipe square = {"R8G8B8A8_UNORM", .width = 1024, .height = 1024};

Test(carried, the_carrier_hears_of_urgent_and_unwanted_loads)
{
	struct shown *shown = start(square, 100);

	program_settle();
	program_want_all(shown, 2);
	program_frame();
	cr_assert(carrier_count_wanted(0) == 5 && carrier.promotions == 0);
	program_want_all(shown, 0);
	program_frame();
	cr_assert(carrier_count_wanted(0) == CARRIER_BUSY_ROOM && carrier.promotions == 5);
	program_want_all(shown, 3);
	program_frame();
	cr_assert_eq(carrier_count_wanted(0), 1);
	cr_assert_eq(shown->min_mips[0], 4, "nothing has ended");
	cr_assert_eq(program_settle(), DSTOR_RESIDENCY_COMPLETE);
}

Test(carried, a_failure_leaves_a_blur_and_its_cause)
{
	struct shown *shown = start(square, 100);
	struct dstor_error error = {0};

	program_settle();
	carrier.refusal = -EBADMSG;
	program_want_all(shown, 3);
	cr_assert_eq(program_settle(), DSTOR_RESIDENCY_BLURRED);
	assert_ok(dstor_residency_take_error(program.residency, &error));
	cr_assert(error.failures >= 1 && error.code == -EBADMSG && shown->min_mips[0] == 4);
	cr_assert_str_eq(error.message, "refused");
}

Test(carried, misuse_is_refused)
{
	struct {
		struct dstor_carrier known;
		void *newer;
	} functions = {.known = *carrier_new(0), .newer = &functions};
	struct dstor_residency_options options = {sizeof(options), .slots = 1, .carrier = &functions.known};
	struct dstor_residency *residency;

	functions.known.promote = NULL;
	assert_fails(dstor_residency_create(client.ds, &options, &residency), EINVAL, "promote");
	functions.known.reserved = 1;
	assert_fails(dstor_residency_create(client.ds, &options, &residency), EINVAL, "reserved");
	functions.known.struct_size = sizeof(functions);
	assert_fails(dstor_residency_create(client.ds, &options, &residency), ENOTSUP, "newer");
	start(square, 1);
	assert_fails(dstor_residency_end_load(program.residency, 0, 0, NULL), EINVAL, "load 0");
	program_frame();
	assert_fails(dstor_residency_wait(program.residency, 0), EINVAL, "carrier");
	assert_fails(dstor_residency_end_load(program.residency, 1, 0, NULL), EINVAL, "load 1");
	assert_fails(dstor_residency_end_load(program.residency, 0, 1, NULL), EINVAL, "result");
	carrier_end_some();
	assert_fails(dstor_residency_end_load(program.residency, 0, 0, NULL), EINVAL, "load 0");
}
