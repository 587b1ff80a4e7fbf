/* Whether the cap on our GPU time holds, while far more waits to be decoded than a frame may take. */
#include "base/error.h"
#include "base/util.h"
#include "bench/gpu/images.h"

enum {
	CAP_NS = 2000000
};

struct trial {
	struct session *session;
	struct images *images;
	struct dstor_vulkan *context;
	struct dstor_vulkan_queue *queue;
};

/* Of the frames in which the GPU decoded. */
struct frames {
	uint64_t count, total_ns, longest_ns;
};

static void trial_deinit(struct trial *trial)
{
	dstor_vulkan_destroy(trial->context);
	images_freep(&trial->images);
}

/* Each ends before the next, so that the statistics tell its own time. */
static int run_frame(struct trial *trial, struct frames *frames, struct dstor_vulkan_progress *progress)
{
	VkQueue vk_queue = trial->session->gpu->queue;
	struct dstor_vulkan_stats before = images_stats(trial->context);
	int r = dstor_vulkan_submit(trial->context, vk_queue);

	if (r == 0)
		r = dstor_vulkan_check(vkQueueWaitIdle(vk_queue), "wait for the device");
	if (r == 0)
		r = dstor_vulkan_get_progress(trial->queue, progress);

	struct dstor_vulkan_stats after = images_stats(trial->context);

	if (after.gpu_decode_ns > before.gpu_decode_ns) {
		frames->count++;
		frames->total_ns += after.gpu_ns - before.gpu_ns;
	}
	frames->longest_ns = dstor_max(frames->longest_ns, after.gpu_ns - before.gpu_ns);
	return r;
}

static int run_round(struct trial *trial, struct frames *frames)
{
	struct dstor_vulkan_load model = {.flags = DSTOR_VULKAN_LOAD_STORAGE_IMAGE};
	struct dstor_vulkan_progress progress = {.struct_size = sizeof(progress)};
	uint64_t last = 0;
	int r = images_wipe(trial->images);

	*frames = (struct frames){0};
	if (r == 0)
		r = images_enqueue(trial->images, trial->queue, model, &last);
	while (r == 0 && progress.ended < last)
		r = run_frame(trial, frames, &progress);
	if (r == 0)
		r = images_check_loads(trial->context, trial->queue);
	return r < 0 ? r : images_check(trial->images, "dstor");
}

int measure_cap(struct session *session)
{
	DSTOR_CLEANUP(trial_deinit) struct trial trial = {.session = session};
	struct frames first = {0}, frames = {0};
	int r = images_new(session, true, &trial.images);

	if (r == 0 && trial.images->count) {
		r = images_open_queue(trial.images, session, &trial.context, &trial.queue);
		if (r == 0)
			r = dstor_vulkan_set_decoding(trial.context, DSTOR_VULKAN_DECODE_ON_GPU, CAP_NS);
		if (r == 0)
			r = run_round(&trial, &first);
	}
	if (r < 0)
		return r;

	struct row *row = session_add_row(session, "cap");

	if (!first.count) {
		row->skipped = "no texture has a stage that the device runs";
		return 0;
	}
	for (unsigned i = 0; r == 0 && i < session->rounds; i++) {
		r = run_round(&trial, &frames);
		row->ours.values[i] = (double)frames.longest_ns / 1e6;
		row->peer.values[i] = CAP_NS / 1e6;
	}
	row->size = trial.images->size;
	row->stored_size = trial.images->stored_size;
	row->unit = UNIT_MS;
	row->peer_name = "the cap";
	snprintf(row->note, sizeof(row->note),
		 "in the last round, %ju frames of %.2f ms; the longest while learning took %.2f ms",
		 (uintmax_t)frames.count, (double)frames.total_ns / 1e6 / (double)dstor_max(frames.count, 1),
		 (double)first.longest_ns / 1e6);
	return r;
}
