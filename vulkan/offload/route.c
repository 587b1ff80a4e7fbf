#include "vulkan/offload/route.h"

#include "base/util.h"

/* In picoseconds a byte. The card is a middling one, on 16 lanes of PCIe 4. */
enum {
	CPU_READ_PS = 200,
	CPU_LZ4_PS = 250,
	CPU_DECOMPRESS_PS = 800,
	CPU_BCPACK_PS = 700,
	CPU_REORDER_PS = 100,
	BUS_PS = 40,
	GPU_DECODE_PS = 25,
	GPU_MOVE_PS = 5,
	GPU_COPY_PS = 15,
};

enum {
	GPU_STREAM_NS = 50,
	GPU_COPY_NS = 2000,
	DECODE_FLOOR_NS = 1000000, /* a lone tile keeps one workgroup this long */
	UPLOAD_FLOOR_NS = 10000,
	SURPRISE_MAX = 16, /* so that one submission that was preempted does not shut the GPU out */
	LESSONS_TO_A_PROBE = 4,
	FEW_TILES_WORK = 40000,
	FEW_TILES_SLOPE = 5,
	WATCH_NS = 2000000,
	FRAME_NS_MAX = 50000000, /* a longer one is a pause */
	/* The program's own frame runs before our decoding, and the verdicts are seen in the frame after. */
	FRAMES_TO_VERDICT = 2,
	/* Without a cap. Drivers reset a GPU that seems stuck, but a dispatch half idles at its ends. */
	DECODE_NS_MAX = 100000000,
	PART_MIN = 256 << 10,
};

static const double cpu_speed_min = 0.25, floor_rise_max = 1.25;
/* Above this share of the floor, a time tells of the slowest stream, and nothing of the slope. */
static const double floor_share_max = 0.87;

/* The forecast errs both ways, so frames aim below the cap. */
static const double cap_aim = 0.85;

static double larger(double a, double b)
{
	return a > b ? a : b;
}

static double smaller(double a, double b)
{
	return a < b ? a : b;
}

static double time_of(const struct dstor_pace *pace, uint64_t work)
{
	return pace->floor_ns + pace->slope * (double)work;
}

/* Each term takes the blame for the error by its share in the forecast. Neither can fall to zero. */
void dstor_pace_learn(struct dstor_pace *pace, uint64_t work, uint64_t ns)
{
	double forecast = time_of(pace, work), floor_share = pace->floor_ns / forecast;
	double error = smaller((double)ns / forecast, SURPRISE_MAX) - 1;
	/* A floor that is too high leaves little work, and so little to learn the slope from. */
	double blame = floor_share > floor_share_max ? 1
		       : error > 0		     ? floor_share * floor_share
						     : floor_share;

	pace->floor_ns = larger(pace->floor_ns * smaller(1 + error * blame / 2, floor_rise_max), 1);
	pace->slope = larger(pace->slope * (1 + error * (1 - blame) / 2), 1e-3);
	pace->lessons++;
}

/*
 * Where the floor alone takes nearly all of @ns or more, a little work costs next to nothing. But then some
 * submissions have the least, to show that it really is the floor.
 */
static uint64_t work_within(const struct dstor_pace *pace, double ns)
{
	double least = pace->lessons % LESSONS_TO_A_PROBE == LESSONS_TO_A_PROBE - 1 ? 0 : ns / 8;
	/* Uneven tiles can look like any slope, but a card runs a few of them side by side. */
	double few_tiles = smaller(least / FEW_TILES_SLOPE, FEW_TILES_WORK);
	double work = larger(larger(larger(ns - pace->floor_ns, least), 0) / pace->slope, few_tiles);

	return work < (double)INT64_MAX ? (uint64_t)work : INT64_MAX;
}

struct dstor_router dstor_router_make(unsigned cpu_count)
{
	return (struct dstor_router){.decoding = {DECODE_FLOOR_NS, .slope = 1},
				     .uploading = {UPLOAD_FLOOR_NS, .slope = 1},
				     .cpu_speed = cpu_count};
}

static uint64_t reorderings(const struct dstor_stages *stages)
{
	return !!stages->shuffle + !!stages->swizzle;
}

uint64_t dstor_cpu_work(const struct dstor_pipeline *pipeline)
{
	const struct dstor_stages *stages = &pipeline->stages;
	uint64_t ps = (uint64_t)pipeline->source_size * CPU_READ_PS +
		      pipeline->output_size *
			      (!!stages->bcpack * CPU_BCPACK_PS + reorderings(stages) * CPU_REORDER_PS);

	if (stages->compression)
		ps += (uint64_t)(stages->bcpack ? pipeline->intermediate_size : pipeline->output_size) *
		      (stages->compression == DSTOR_COMPRESSION_LZ4 ? CPU_LZ4_PS : CPU_DECOMPRESS_PS);
	return ps / 1000;
}

uint64_t dstor_gpu_work(const struct dstor_pipeline *pipeline)
{
	const struct dstor_stages *stages = &pipeline->stages;
	uint64_t ps = (dstor_stages_decode(stages) ? GPU_DECODE_PS : 0) + reorderings(stages) * GPU_MOVE_PS;

	/* The bus works while the shaders do. */
	return GPU_STREAM_NS +
	       dstor_max((uint64_t)pipeline->source_size * BUS_PS, pipeline->output_size * ps) / 1000;
}

uint64_t dstor_upload_work(uint64_t size, bool is_on_device)
{
	return GPU_COPY_NS + size * (is_on_device ? GPU_COPY_PS : BUS_PS) / 1000;
}

bool dstor_router_picks_gpu(const struct dstor_router *router, uint64_t cpu_work, uint64_t gpu_work)
{
	uint64_t backlog = router->gpu_backlog + gpu_work;
	double gpu_ns = time_of(&router->decoding, backlog);

	if (router->cap_ns && router->frame_ns > 0) {
		double frames = (double)backlog / (double)(dstor_router_decode_allowance(router, 0) + 1);

		/* A stream is not spread over frames. */
		if (time_of(&router->decoding, gpu_work) > (double)router->cap_ns)
			return false;
		gpu_ns = larger(gpu_ns, frames * router->frame_ns);
	}
	/* One worker decodes a stream, however many there are. */
	return gpu_ns + FRAMES_TO_VERDICT * router->frame_ns <
	       (double)router->cpu_backlog / router->cpu_speed + (double)cpu_work;
}

void dstor_router_note_cpu(struct dstor_router *router, uint64_t work, uint64_t now_ns)
{
	router->cpu_backlog -= work;
	router->watch_done += work;
	if (now_ns - router->watch_began_ns < WATCH_NS)
		return;

	double speed = (double)router->watch_done / (double)(now_ns - router->watch_began_ns);

	/* Workers that may have run dry have shown only what they can do at least. */
	if (speed > router->cpu_speed || router->watch_backlog > 2 * router->watch_done)
		router->cpu_speed =
			larger(router->cpu_speed + (speed - router->cpu_speed) / 4, cpu_speed_min);
	router->watch_began_ns = now_ns;
	router->watch_backlog = router->cpu_backlog;
	router->watch_done = 0;
}

void dstor_router_note_batch(struct dstor_router *router, bool is_frame, uint64_t now_ns)
{
	double ns = (double)dstor_min(now_ns - router->frame_began_ns, FRAME_NS_MAX);

	if (!is_frame)
		router->frame_ns = 0;
	else if (router->frame_began_ns)
		router->frame_ns += (ns - router->frame_ns) / 4;
	router->frame_began_ns = is_frame ? now_ns : 0;
}

static double aim_ns(const struct dstor_router *router)
{
	return cap_aim * (double)router->cap_ns;
}

uint64_t dstor_router_upload_allowance(const struct dstor_router *router)
{
	/* Half is kept for decoding, or steady uploads would starve it. */
	return router->cap_ns
		       ? work_within(&router->uploading, aim_ns(router) / (router->gpu_backlog ? 2 : 1))
		       : UINT64_MAX;
}

uint64_t dstor_router_decode_allowance(const struct dstor_router *router, uint64_t upload_work)
{
	double spent = upload_work ? time_of(&router->uploading, upload_work) : 0;

	return router->cap_ns ? work_within(&router->decoding, aim_ns(router) - spent)
			      : dstor_router_decode_limit(router);
}

uint64_t dstor_router_decode_limit(const struct dstor_router *router)
{
	return work_within(&router->decoding, DECODE_NS_MAX);
}

uint64_t dstor_router_part_limit(const struct dstor_router *router)
{
	if (!router->cap_ns)
		return UINT64_MAX;
	return dstor_max(dstor_min(work_within(&router->uploading, aim_ns(router) / 2), UINT32_MAX) * 1000 /
				 BUS_PS,
			 PART_MIN);
}
