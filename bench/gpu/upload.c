/*
 * The upload of what the CPU has decoded. Both sides start with the textures in host memory, and end when the
 * CPU learns that the images have them.
 */
#include "base/error.h"
#include "base/util.h"
#include "bench/gpu/images.h"

struct trial {
	struct images *images;
	struct dstor_vulkan *context;
	struct dstor_vulkan_queue *queue;
	uint64_t call_ns; /* in dstor_vulkan_submit(), over all rounds */
};

static void trial_deinit(struct trial *trial)
{
	dstor_vulkan_destroy(trial->context);
	images_freep(&trial->images);
}

/* Gives the last load's number in @progress->enqueued. */
static int load_to_staging(struct trial *trial, struct dstor_vulkan_progress *progress)
{
	uint64_t deadline = dstor_now_ns() + 600 * (uint64_t)1000000000;
	int r = images_enqueue(trial->images, trial->queue,
			       (struct dstor_vulkan_load){.decode = DSTOR_VULKAN_DECODE_ON_CPU}, NULL);

	while (r == 0 && (r = dstor_vulkan_get_progress(trial->queue, progress)) == 0 &&
	       progress->arrived < progress->enqueued) {
		if (dstor_now_ns() > deadline)
			return dstor_fail(ETIMEDOUT, "the textures are not all in staging after ten minutes");
		usleep(1000);
	}
	return r;
}

static int run_side(struct trial *trial, bool is_ours, double *rate)
{
	struct dstor_vulkan_progress progress = {.struct_size = sizeof(progress)};
	VkQueue queue = trial->images->gpu->queue;
	int r = is_ours ? load_to_staging(trial, &progress) : 0;

	if (r == 0)
		r = images_wipe(trial->images);

	uint64_t start = dstor_now_ns();

	if (r == 0 && is_ours) {
		r = dstor_vulkan_submit(trial->context, queue);
		trial->call_ns += dstor_now_ns() - start;
	}
	if (r == 0)
		r = is_ours ? dstor_vulkan_wait(trial->queue, queue, progress.enqueued, -1)
			    : images_copy_plainly(trial->images, NULL);
	*rate = (double)trial->images->size / (double)(dstor_now_ns() - start);
	return r < 0 ? r : images_check(trial->images, is_ours ? "dstor" : "the plain copy");
}

static const char *path_taken(struct dstor_vulkan *context)
{
	struct dstor_vulkan_stats stats = images_stats(context);

	return stats.bytes_wrapped ? "wrap" : stats.bytes_imported ? "import" : "copy";
}

int measure_upload(struct session *session)
{
	DSTOR_CLEANUP(trial_deinit) struct trial trial = {0};
	struct row *row = session_add_row(session, "upload");
	int r = images_new(session, false, &trial.images);

	if (r == 0 && !trial.images->count)
		row->skipped = "the archive has no texture that the device takes";
	if (r < 0 || row->skipped)
		return r;
	r = images_open_queue(trial.images, session, &trial.context, &trial.queue);

	/* The first two turns only warm up. The sides take turns at going first. */
	for (unsigned turn = 0; r == 0 && turn < 2 * (session->rounds + 1); turn++) {
		bool is_ours = (turn + turn / 2) % 2;
		struct series *side = is_ours ? &row->ours : &row->peer;

		r = run_side(&trial, is_ours, &side->values[turn < 2 ? 0 : turn / 2 - 1]);
	}
	if (r < 0)
		return r;
	row->size = row->stored_size = trial.images->size;
	row->peer_name = "plain upload";
	snprintf(row->note, sizeof(row->note),
		 "%u images by the path %s, with %.3f ms in dstor_vulkan_submit()", trial.images->count,
		 path_taken(trial.context), (double)trial.call_ns / 1e6 / (session->rounds + 1));
	return 0;
}
