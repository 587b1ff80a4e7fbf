/* From packed streams in host memory to finished textures, through the public API. */
#include "base/error.h"
#include "base/util.h"
#include "bench/clock.h"
#include "bench/gpu/images.h"

enum {
	POLL_US = 1000
};

/* The first two start with the raw textures, and the next two with the streams in staging. */
enum side {
	BUS,
	PLAIN,
	STAGED,
	STAGED_AND_COPIED,
	ON_GPU,
	ON_CPU,
	ON_EITHER,
	SIDE_COUNT,
};

struct turn {
	double gpu_ns, wall_ns, cpu_ns;
	double decode_ns;
	double enqueue_ns;	  /* of this thread */
	double crc_ns, stages_ns; /* of the workers */
	double gpu_share;	  /* of the bytes that were decoded */
};

struct trial {
	struct session *session;
	struct images *images;
	struct dstor_gpu_buffer sink;
	struct dstor_vulkan *context;
	struct dstor_vulkan_queue *queue;
	struct turn turns[SERIES_ROUNDS_MAX][SIDE_COUNT];
};

static void trial_deinit(struct trial *trial)
{
	dstor_vulkan_destroy(trial->context);
	dstor_gpu_buffer_deinit(&trial->sink);
	images_freep(&trial->images);
}

static uint64_t cpu_ns(const struct session *session)
{
	return clock_ns(CLOCK_PROCESS_CPUTIME_ID) + host_cpu_ns(&session->host);
}

static int await_reads(struct dstor *ds, struct dstor_counters *counters)
{
	int r;

	counters->struct_size = sizeof(*counters);
	while ((r = dstor_get_counters(ds, counters)) == 0 && counters->depth)
		usleep(POLL_US);
	return r;
}

static uint64_t stages_ns(const struct dstor_counters *counters)
{
	return counters->decompress_ns + counters->bcpack_ns + counters->unshuffle_ns + counters->swizzle_ns;
}

static int load(struct trial *trial, enum side side, struct turn *turn)
{
	struct dstor_vulkan_load model = {
		.flags = side == STAGED_AND_COPIED ? 0 : DSTOR_VULKAN_LOAD_STORAGE_IMAGE,
		.decode = side == ON_EITHER ? DSTOR_VULKAN_DECODE_ON_EITHER
			  : side == ON_CPU  ? DSTOR_VULKAN_DECODE_ON_CPU
					    : DSTOR_VULKAN_DECODE_ON_GPU};
	struct dstor_vulkan_stats before = images_stats(trial->context);
	struct dstor_vulkan_progress progress = {.struct_size = sizeof(progress)};
	struct dstor_counters first = {0}, counted = {0};
	int r = await_reads(trial->session->ds, &first);
	uint64_t start = dstor_now_ns(), cpu_start = cpu_ns(trial->session),
		 own_start = clock_ns(CLOCK_THREAD_CPUTIME_ID), last = 0;

	if (r == 0)
		r = images_enqueue(trial->images, trial->queue, model, &last);
	turn->enqueue_ns = (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - own_start);
	if (r == 0 && side < ON_GPU) {
		r = await_reads(trial->session->ds, &counted);
		start = dstor_now_ns();
		cpu_start = cpu_ns(trial->session);
	}
	if (r == 0)
		r = dstor_vulkan_wait(trial->queue, trial->session->gpu->queue, last, -1);
	turn->wall_ns = (double)(dstor_now_ns() - start);

	/* This frees the staging, and takes the last timestamps. */
	if (r == 0)
		r = dstor_vulkan_check(vkQueueWaitIdle(trial->session->gpu->queue), "wait for the device");
	if (r == 0)
		r = dstor_vulkan_get_progress(trial->queue, &progress);
	turn->cpu_ns = (double)(cpu_ns(trial->session) - cpu_start);
	if (r == 0)
		r = images_check_loads(trial->context, trial->queue);
	if (r == 0)
		r = await_reads(trial->session->ds, &counted);
	if (r < 0)
		return r;

	struct dstor_vulkan_stats after = images_stats(trial->context);
	double on_gpu = (double)(after.gpu_decoded_bytes - before.gpu_decoded_bytes);

	turn->crc_ns = (double)(counted.source_crc_ns - first.source_crc_ns);
	turn->stages_ns = (double)(stages_ns(&counted) - stages_ns(&first));
	turn->gpu_ns = (double)(after.gpu_ns - before.gpu_ns);
	turn->decode_ns = (double)(after.gpu_decode_ns - before.gpu_decode_ns);
	turn->gpu_share =
		on_gpu > 0 ? on_gpu / (on_gpu + (double)(after.cpu_decoded_bytes - before.cpu_decoded_bytes))
			   : 0;
	return 0;
}

static int run_side(struct trial *trial, enum side side, struct turn *turn)
{
	struct images *images = trial->images;
	int r = side == BUS ? 0 : images_wipe(images);
	uint64_t start = dstor_now_ns();
	double seconds = 0;

	if (r < 0)
		return r;
	if (side > PLAIN) {
		r = load(trial, side, turn);
	} else {
		r = side == BUS ? dstor_gpu_copy(images->gpu, &images->loaded, &trial->sink, &seconds)
				: images_copy_plainly(images, &seconds);
		*turn = (struct turn){.gpu_ns = seconds * 1e9, .wall_ns = (double)(dstor_now_ns() - start)};
	}
	return r < 0 || side == BUS ? r : images_check(images, side == PLAIN ? "the plain copy" : "dstor");
}

static struct row *add_row(const struct trial *trial, const char *name, const char *peer_name)
{
	struct row *row = session_add_row(trial->session, "%s", name);

	row->size = trial->images->size;
	row->stored_size = trial->images->stored_size;
	row->peer_name = peer_name;
	return row;
}

static void add_rows(const struct trial *trial, struct row *timed)
{
	struct row *wall = add_row(trial, "textures-wall", "the bus"),
		   *copied = add_row(trial, "textures-copied", "plain upload");
	struct row *staged = add_row(trial, "textures-cpu", "CPU decoding"),
		   *read = add_row(trial, "textures-cpu-read", "CPU decoding");
	struct row *routed = add_row(trial, "textures-routed", "best forced");
	const struct turn *last = trial->turns[trial->session->rounds - 1];
	double size = (double)trial->images->size, span = (double)trial->images->span;

	for (unsigned i = 0; i < trial->session->rounds; i++) {
		const struct turn *turns = trial->turns[i], *staging = &turns[STAGED];
		double best_ns = turns[ON_GPU].wall_ns < turns[ON_CPU].wall_ns ? turns[ON_GPU].wall_ns
									       : turns[ON_CPU].wall_ns;

		timed->ours.values[i] = size / turns[STAGED].gpu_ns;
		timed->peer.values[i] = span / turns[BUS].gpu_ns;
		wall->ours.values[i] = size / turns[STAGED].wall_ns;
		wall->peer.values[i] = span / turns[BUS].wall_ns;
		copied->ours.values[i] = size / turns[STAGED_AND_COPIED].gpu_ns;
		copied->peer.values[i] = size / turns[PLAIN].gpu_ns;
		staged->ours.values[i] =
			1e3 * (staging->enqueue_ns + staging->crc_ns + staging->stages_ns + staging->cpu_ns) /
			size;
		staged->peer.values[i] = 1e3 * turns[ON_CPU].stages_ns / size;
		read->ours.values[i] = 1e3 * turns[ON_GPU].cpu_ns / size;
		read->peer.values[i] = 1e3 * turns[ON_CPU].cpu_ns / size;
		routed->ours.values[i] = size / turns[ON_EITHER].wall_ns;
		routed->peer.values[i] = size / best_ns;
	}
	timed->ratio_target = 1.3;
	staged->ratio_target = read->ratio_target = 10;
	staged->unit = read->unit = UNIT_CPU_MS_PER_GB;
	snprintf(timed->note, sizeof(timed->note),
		 "%u images; in the last round, %.2f ms of decoding and %.2f ms of filling",
		 trial->images->count, last[STAGED].decode_ns / 1e6,
		 (last[STAGED].gpu_ns - last[STAGED].decode_ns) / 1e6);
	snprintf(staged->note, sizeof(staged->note),
		 "in the last round, %.1f ms to enqueue, %.1f for CRCs and %.1f to submit and wait",
		 last[STAGED].enqueue_ns / 1e6, last[STAGED].crc_ns / 1e6, last[STAGED].cpu_ns / 1e6);
	snprintf(routed->note, sizeof(routed->note),
		 "in the last round, %.0f%% on the GPU; forced, the GPU gave %.3g GB/s and the CPU %.3g",
		 100 * last[ON_EITHER].gpu_share, size / last[ON_GPU].wall_ns, size / last[ON_CPU].wall_ns);
}

int measure_textures(struct session *session)
{
	DSTOR_CLEANUP(trial_deinit) struct trial trial = {.session = session};
	int r = images_new(session, true, &trial.images);

	if (r < 0)
		return r;

	struct row *row = add_row(&trial, "textures", "the bus");

	if (!trial.images->count) {
		row->skipped = "the archive has no texture that the device takes";
		return 0;
	}
	r = dstor_gpu_buffer_init(&trial.sink, session->gpu, trial.images->span, DSTOR_GPU_DEVICE);
	if (r == 0)
		r = images_open_queue(trial.images, session, &trial.context, &trial.queue);
	if (r == 0)
		r = run_side(&trial, STAGED, trial.turns[0]);
	if (r == 0 && trial.turns[0]->gpu_share <= 0) {
		row->skipped = "the textures have no stage that the device runs";
		return 0;
	}

	/* That has compiled the kernels. Another side goes first in each round. */
	for (unsigned turn = 0; r == 0 && turn < SIDE_COUNT * session->rounds; turn++) {
		unsigned round = turn / SIDE_COUNT, side = (turn + round) % SIDE_COUNT;

		r = run_side(&trial, side, &trial.turns[round][side]);
	}
	if (r == 0)
		add_rows(&trial, row);
	return r;
}
