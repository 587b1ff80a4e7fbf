/* `dsbench encode`: its options and its inputs. */
#include "base/cli.h"
#include "base/error.h"
#include "base/simd.h"
#include "bench/commands.h"
#include "bench/compare/series.h"
#include "bench/encode/session.h"
#include "bench/output.h"
#include "pack/picture.h"

#include <string.h>
#include <sys/stat.h>

enum {
	ROUNDS_DEFAULT = 3
};

enum part {
	PART_PLAIN,
	PART_RDO,
	PART_ALL
};

struct job {
	struct session session;
	const char *peer_path, *rival_path;
	uint32_t crop;
	enum part only;
	char **paths;
	struct pack_picture rival;
};

static void job_deinit(struct job *job)
{
	pack_picture_deinit(&job->rival);
}

static void parse(struct job *job, int argc, char **argv)
{
	static const char *const parts[] = {"plain", "rdo"};
	static const struct option options[] = {
		{"peer", required_argument, NULL, 'p'}, {"against", required_argument, NULL, 'a'},
		{"crop", required_argument, NULL, 'c'}, {"rounds", required_argument, NULL, 'r'},
		{"only", required_argument, NULL, 'o'}, {"plots", required_argument, NULL, 'P'},
		{"json", no_argument, NULL, 'j'},	DSTOR_CLI_OPTIONS_END,
	};

	for (int option; (option = dstor_cli_option(argc, argv, "", options, dsbench_help)) != -1;) {
		if (option == 'p')
			job->peer_path = optarg;
		else if (option == 'a')
			job->rival_path = optarg;
		else if (option == 'c')
			job->crop = (uint32_t)dstor_cli_count("--crop", optarg, 4, DSTOR_IMAGE_SIDE_MAX);
		else if (option == 'r')
			job->session.rounds =
				(unsigned)dstor_cli_count("--rounds", optarg, 1, SERIES_ROUNDS_MAX);
		else if (option == 'o')
			job->only = (enum part)dstor_cli_choice("--only", optarg, parts, PART_ALL);
		else if (option == 'P')
			job->session.plots = optarg;
		else
			job->session.json = true;
	}
	job->paths = argv + optind;
	if (optind == argc)
		dstor_cli_usage_error("the images are missing");
	if (job->session.plots && job->only == PART_PLAIN)
		dstor_cli_usage_error("--plots and --only plain exclude each other");
	for (char **path = job->paths; job->session.plots && *path; path++)
		for (char **other = job->paths; other < path; other++)
			if (strcmp(basename(*path), basename(*other)) == 0)
				dstor_cli_usage_error("two plots would be named %s.svg", basename(*path));
}

static int open_image(struct pack_picture *picture, const char *path)
{
	int r = pack_picture_init(picture, path);

	return r >= 0 && picture->texture ? dstor_fail(EINVAL, "%s is a texture, not an image", path) : r;
}

/* A run takes minutes, so all that can be wrong with its inputs is found first. */
static int check_inputs(struct job *job)
{
	const struct pack_picture *rival = &job->rival;
	unsigned float_images = 0;
	int r = job->rival_path ? pack_picture_init(&job->rival, job->rival_path) : 0;

	if (r >= 0 && job->rival_path &&
	    (!rival->texture || strcmp(rival->texture->file.format->name, "BC6H_UF16") != 0))
		return dstor_fail(EINVAL, "%s is not unsigned BC6H", job->rival_path);
	for (char **path = job->paths; r >= 0 && *path; path++) {
		DSTOR_CLEANUP(pack_picture_deinit) struct pack_picture picture = {0};

		r = open_image(&picture, *path);
		if (r < 0 || !job->rival_path || picture.image.sample != DSTOR_SAMPLE_FLOAT)
			continue;
		float_images++;
		if (picture.shape.width != rival->shape.width || picture.shape.height != rival->shape.height)
			return dstor_fail(EINVAL, "%s and %s differ in size", *path, job->rival_path);
	}
	if (r >= 0 && job->rival_path && float_images != 1)
		return dstor_fail(EINVAL, "--against needs one HDR image, and there are %u", float_images);
	return r;
}

static int measure_image(struct job *job, const char *name, const struct dstor_image *image, json_t **result)
{
	struct session *session = &job->session;
	struct subject subject = {0};
	bool is_float = image->sample == DSTOR_SAMPLE_FLOAT;
	int r = is_float ? 0 : subject_init(&subject, name, image, job->crop);
	const struct dstor_image *used = is_float ? image : &subject.image;

	if (r < 0)
		return r;
	*result = json_pack("{s:s,s:i,s:i}", "name", name, "width", used->width, "height", used->height);
	session_print(session, "\n%s, %ux%u of %ux%u\n", name, used->width, used->height, image->width,
		      image->height);
	if (job->only != PART_RDO)
		r = is_float ? measure_bc6h(session, image, job->rival.texture, result)
			     : measure_plain(session, &subject, result);
	if (r >= 0 && job->only != PART_PLAIN && !is_float)
		r = measure_rdo(session, &subject, result);
	dstor_image_release(&subject.image);
	return r;
}

static int measure_all(struct job *job, json_t **images)
{
	int r = 0;

	for (char **path = job->paths; r >= 0 && *path; path++) {
		DSTOR_CLEANUP(pack_picture_deinit) struct pack_picture picture = {0};
		DSTOR_CLEANUP(dstor_freep) char *name = dstor_cli_escape(basename(*path));
		json_t *result = NULL;

		if (job->session.json)
			dstor_cli_progress("Encoding %s", *path);
		r = name ? open_image(&picture, *path) : dstor_fail(ENOMEM, "out of memory");
		if (r >= 0)
			r = measure_image(job, name, &picture.image, &result);
		output_append(images, result);
	}
	dstor_cli_progress_end();
	return r;
}

int command_encode(int argc, char **argv)
{
	DSTOR_CLEANUP(job_deinit)
	struct job job = {.session.rounds = ROUNDS_DEFAULT, .crop = DSTOR_IMAGE_SIDE_MAX, .only = PART_ALL};
	struct session *session = &job.session;
	enum dstor_simd simd = DSTOR_SIMD_SCALAR;

	parse(&job, argc, argv);

	int r = dstor_simd_choose(&simd);

	if (r >= 0 && job.peer_path)
		r = peer_load(&session->peer, job.peer_path);
	if (r >= 0)
		r = check_inputs(&job);
	if (r >= 0 && session->plots && mkdir(session->plots, 0777) < 0 && errno != EEXIST)
		r = dstor_fail_errno("cannot make %s", session->plots);
	if (r < 0)
		return r;

	json_auto_t *images = json_array();

	session_print(
		session,
		"Host: none, in memory on one core, vector level %s. Medians of %u round%s.\nPeer: %s\n",
		dstor_simd_name(simd), session->rounds, session->rounds == 1 ? "" : "s",
		job.peer_path ? session->peer.name : "none, so its targets are skipped");
	r = measure_all(&job, &images);
	if (r < 0)
		return r;
	session_print(session, "\nTargets: %u met, %u missed\n", session->targets - session->missed,
		      session->missed);
	if (!session->json)
		return 0;
	return output_json(json_pack(
		"{s:s,s:{s:s,s:s},s:{s:i,s:i,s:o},s:O,s:i,s:i}", "command", "encode", "host", "kind", "none",
		"simd", dstor_simd_name(simd), "settings", "rounds", session->rounds, "crop", job.crop,
		"peer", job.peer_path ? output_text(session->peer.name) : json_null(), "images", images,
		"targets_met", session->targets - session->missed, "targets_missed", session->missed));
}
