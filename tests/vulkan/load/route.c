/* The router against machines that are only arithmetic. */
#include "vulkan/offload/route.h"
#include "base/util.h"
#include "tests/support/support.h"

enum {
	MS = 1000000,
	FRAME_NS = 16 * MS,
};

static const struct dstor_pipeline tile = {.stages.bcpack = 1, .source_size = 36000, .output_size = 65536};

/* Routes @count tiles at once, and gives how many go to the GPU. */
static unsigned route_tiles(struct dstor_router *router, unsigned count)
{
	unsigned on_gpu = 0;

	while (count--) {
		if (dstor_router_picks_gpu(router, dstor_cpu_work(&tile), dstor_gpu_work(&tile))) {
			router->gpu_backlog += dstor_gpu_work(&tile);
			on_gpu++;
		} else {
			router->cpu_backlog += dstor_cpu_work(&tile);
		}
	}
	return on_gpu;
}

static unsigned gpu_share(struct dstor_router router, unsigned count)
{
	return route_tiles(&router, count);
}

static struct dstor_router in_frames(unsigned cpu_count)
{
	struct dstor_router router = dstor_router_make(cpu_count);

	for (uint64_t frame = 1; frame < 40; frame++)
		dstor_router_note_batch(&router, true, frame * FRAME_NS);
	return router;
}

Test(route, a_stream_that_would_pass_the_cap_alone_stays)
{
	const struct dstor_pipeline huge = {.stages.compression = DSTOR_COMPRESSION_GDEFLATE,
					    .source_size = 128 << 20,
					    .output_size = 256 << 20};
	struct dstor_router router = in_frames(4);

	router.cap_ns = 2 * MS;
	cr_assert_not(dstor_router_picks_gpu(&router, dstor_cpu_work(&huge), dstor_gpu_work(&huge)));
	router.cap_ns = 8 * MS;
	cr_assert(dstor_router_picks_gpu(&router, dstor_cpu_work(&huge), dstor_gpu_work(&huge)));
}

Test(route, a_lone_small_stream_stays_and_a_lone_large_one_goes)
{
	const struct dstor_pipeline large = {.stages.compression = DSTOR_COMPRESSION_GDEFLATE,
					     .source_size = 8 << 20,
					     .output_size = 16 << 20};
	struct dstor_router router = dstor_router_make(64);

	cr_assert_eq(gpu_share(router, 1), 0);
	cr_assert(dstor_router_picks_gpu(&router, dstor_cpu_work(&large), dstor_gpu_work(&large)));
}

Test(route, under_a_large_load_both_sides_finish_together)
{
	for (unsigned cpus = 1; cpus <= 64; cpus *= 2) {
		struct dstor_router router = dstor_router_make(cpus);
		unsigned on_gpu = route_tiles(&router, 16384);
		double cpu_ns = (double)router.cpu_backlog / cpus;
		double gpu_ns = router.decoding.floor_ns + (double)router.gpu_backlog;

		cr_assert(on_gpu > 0 && on_gpu < 16384);
		cr_assert(cpu_ns > 0.98 * gpu_ns && cpu_ns < 1.02 * gpu_ns, "%u CPUs: %g and %g", cpus,
			  cpu_ns, gpu_ns);
	}
}

Test(route, frames_a_cap_and_a_slow_card_each_favour_the_cpu)
{
	struct dstor_router idle = dstor_router_make(4), framed = in_frames(4), capped = framed, slow = idle;

	capped.cap_ns = 2 * MS;
	for (int i = 0; i < 20; i++)
		dstor_pace_learn(&slow.decoding, MS, 100 * MS);
	cr_assert(gpu_share(idle, 1000) > 500 && gpu_share(framed, 1000) == 0);
	cr_assert_gt(gpu_share(framed, 16384), 2 * gpu_share(capped, 16384));
	cr_assert_gt(gpu_share(capped, 16384), 0);
	capped.cap_ns = (uint64_t)capped.decoding.floor_ns - 1;
	cr_assert_eq(gpu_share(capped, 16384), 0);
	cr_assert_lt(gpu_share(slow, 16384), 16384 / 8);

	dstor_router_note_batch(&framed, false, 41 * FRAME_NS);
	cr_assert_eq(gpu_share(framed, 1000), gpu_share(idle, 1000));
}

Test(route, the_speed_of_the_workers_is_learned_only_while_they_are_busy)
{
	struct dstor_router router = dstor_router_make(8);
	uint64_t now = 0;

	for (int i = 0; i < 50; i++) {
		router.cpu_backlog += MS;
		dstor_router_note_cpu(&router, MS, now += FRAME_NS);
	}
	cr_assert_float_eq(router.cpu_speed, 8, 1e-9);
	for (uint64_t speed = 2; speed <= 20; speed *= 10) {
		router.cpu_backlog = 100 * speed * FRAME_NS;
		for (int i = 0; i < 50; i++)
			dstor_router_note_cpu(&router, speed * FRAME_NS, now += FRAME_NS);
		cr_assert_float_eq(router.cpu_speed, (double)speed, 0.01);
	}
}

/* A frame with endless work, on a card with that pace. Gives its time. */
static double run_frame(struct dstor_router *router, struct dstor_pace card, double noise)
{
	uint64_t work = dstor_max(dstor_router_decode_allowance(router, 0), dstor_gpu_work(&tile));
	double ns = (card.floor_ns + card.slope * (double)work) * noise;

	dstor_pace_learn(&router->decoding, work, (uint64_t)ns);
	return ns;
}

Test(route, frames_settle_below_the_cap_on_any_card_and_after_a_stall)
{
	uint64_t state = test_seed();

	for (int i = 0; i < 200; i++) {
		struct dstor_pace card = {.floor_ns = (double)test_random_below(&state, MS),
					  .slope = (double)(1 + test_random_below(&state, 200)) / 10};
		struct dstor_router router = in_frames(4);

		router.cap_ns = 2 * MS + test_random_below(&state, 6 * MS);
		for (int frame = 0; frame < 400; frame++) {
			bool stalls = frame >= 200 && frame <= 200 + i % 10;
			double noise = stalls ? 1000 : 0.95 + (double)test_random_below(&state, 100) / 1000;
			double ns = run_frame(&router, card, noise), cap = (double)router.cap_ns;

			cr_assert(frame % 200 < 150 || (ns > 0.6 * cap && ns < cap),
				  "frame %d takes %g of %g with %g + %g", frame, ns, cap, card.floor_ns,
				  card.slope);
		}
	}
}

Test(route, a_cap_below_the_floor_still_gets_work_done)
{
	struct dstor_pace card = {.floor_ns = 3 * MS, .slope = 0.5};
	struct dstor_router router = in_frames(4);
	uint64_t work = 0;

	router.cap_ns = MS;
	for (int frame = 0; frame < 1000; frame++) {
		work += dstor_router_decode_allowance(&router, 0);
		cr_assert_lt(run_frame(&router, card, 1), 1.1 * card.floor_ns);
	}
	cr_assert_gt(work, 1000 * 32 * dstor_gpu_work(&tile));
}

Test(route, large_streams_share_a_frame_whose_floor_fills_the_cap)
{
	const uint64_t stream_work = 16 * dstor_gpu_work(&tile);
	struct dstor_router router = in_frames(4);
	uint64_t streams = 0;

	router.cap_ns = 2 * MS;
	for (int frame = 0; frame < 1000; frame++) {
		uint64_t count = dstor_max(dstor_router_decode_allowance(&router, 0) / stream_work, 1);

		dstor_pace_learn(&router.decoding, count * stream_work, 2 * MS + count * stream_work / 2);
		streams += count;
	}
	cr_assert_gt(streams, 3 * 1000);
}

/* As GDeflate on an H200: a dispatch lasts as long as its slowest tile, so a few more look costly. */
static uint64_t uneven_tiles_a_frame(uint64_t quickest_ns, uint64_t alike_in_a_row)
{
	const uint64_t frames = 4000, slowest_ns = 2 * MS + MS / 5;
	struct dstor_router router = in_frames(4);
	uint64_t state = test_seed(), tiles = 0, tile_ns = 0;

	router.cap_ns = 2 * MS;
	for (uint64_t frame = 0; frame < frames; frame++) {
		uint64_t count =
			dstor_max(dstor_router_decode_allowance(&router, 0) / dstor_gpu_work(&tile), 1);
		uint64_t work = count * dstor_gpu_work(&tile), ns = 0;

		for (; count--; tiles++) {
			if (tiles % alike_in_a_row == 0)
				tile_ns = quickest_ns + test_random_below(&state, slowest_ns - quickest_ns);
			ns = dstor_max(ns, tile_ns + work / 2);
		}
		dstor_pace_learn(&router.decoding, work, ns);
		cr_assert(frame < 100 || ns < slowest_ns + router.cap_ns / 8);
	}
	return tiles / frames;
}

Test(route, a_cap_among_the_times_of_single_tiles_still_gets_work_done)
{
	cr_assert_gt(uneven_tiles_a_frame(MS, 1), 32);
	cr_assert_gt(uneven_tiles_a_frame(MS / 4, 1), 16);
	cr_assert_gt(uneven_tiles_a_frame(MS / 4, 4), 16);
}

Test(route, uploads_leave_decoding_half_of_the_cap)
{
	struct dstor_router router = in_frames(4);

	cr_assert(dstor_router_upload_allowance(&router) == UINT64_MAX &&
		  dstor_router_decode_allowance(&router, MS) == 99 * MS);
	router.cap_ns = 4 * MS;

	uint64_t alone = dstor_router_upload_allowance(&router);

	router.gpu_backlog = 1;

	uint64_t uploads = dstor_router_upload_allowance(&router);
	double ns = router.uploading.floor_ns + (double)uploads + router.decoding.floor_ns +
		    (double)dstor_router_decode_allowance(&router, uploads);

	cr_assert(alone > 3 * MS && uploads <= 2 * MS);
	cr_assert_float_eq(ns, 0.85 * 4 * MS, 10);
	cr_assert_leq(dstor_upload_work(dstor_router_part_limit(&router), false), 2 * MS);
	cr_assert_eq(dstor_router_decode_allowance(&router, 2 * alone), 0);
}
