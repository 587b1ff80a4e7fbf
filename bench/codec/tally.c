/* Takes the files one at a time, so that memory follows the largest and not their sum. */
#include "bench/codec/tally.h"

#include "base/cli.h"
#include "base/error.h"
#include "bench/codec/trial.h"
#include "encode/texture_stream.h"
#include "encode/texture_walk.h"

const struct way_of_packing ways[WAY_COUNT] = {
	[WAY_ZSTD] = {"zstd-19", .options = {.codec = DSTOR_CODEC_ZSTD, .level = 19}, .packs_mips = true},
	[WAY_ZLIB] = {"zlib-12", .options = {.codec = DSTOR_CODEC_ZLIB, .level = 12}},
	[WAY_SIZE] = {"auto-size", .options = {.optimize = DSTOR_OPTIMIZE_SIZE}, .packs_mips = true},
	[WAY_SPEED] = {"auto-speed", .options = {.optimize = DSTOR_OPTIMIZE_SPEED}},
	[WAY_BCPACK] = {"bcpack", .options = {.codec = DSTOR_CODEC_BCPACK}},
	[WAY_GDEFLATE] = {"gdeflate-12", .options = {.codec = DSTOR_CODEC_GDEFLATE, .level = 12}},
	[WAY_OURS_TO_REFERENCE] = {"ours-to-ref", .options = {.codec = DSTOR_CODEC_GDEFLATE, .level = 12},
				   .reference_decodes = true},
	[WAY_REFERENCE_TO_OURS] = {"ref-to-ours", .options = {.codec = DSTOR_CODEC_GDEFLATE, .level = 12},
				   .reference_packs = true},
	[WAY_REFERENCE] = {"ref-to-ref", .options = {.codec = DSTOR_CODEC_GDEFLATE, .level = 12},
			   .reference_packs = true, .reference_decodes = true},
};

struct walk {
	struct tally *tally;
	struct trial *trial;
	enum dstor_block_format format; /* of the file at hand */
	bool is_volume;
};

static void add_sums(struct sums *to, const struct sums *from)
{
	to->files += from->files;
	to->streams += from->streams;
	to->bytes += from->bytes;
	for (enum way way = 0; way < WAY_COUNT; way++) {
		for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
			to->measures[way][measure] += from->measures[way][measure];
		for (int kind = 0; kind < KIND_COUNT; kind++)
			to->kinds[way][kind] += from->kinds[way][kind];
	}
}

static void add_to_set(struct walk *walk, enum set set, const struct sums *sums)
{
	add_sums(&walk->tally->sums[set][GROUP_ALL], sums);
	add_sums(&walk->tally->sums[set][walk->format], sums);
}

static int add_stream(void *context, const struct dstor_texture_file *file,
		      const struct dstor_choice_input *stream)
{
	struct walk *walk = context;

	if (!stream->block_format)
		return dstor_fail(ENOTSUP, "its format, %s, is not BC", file->format->name);
	walk->format = stream->block_format;
	walk->is_volume = file->shape.depth > 1;
	return trial_add_stream(walk->trial, stream);
}

static int add_cut(struct walk *walk, const void *bytes, size_t size, enum set set)
{
	struct dstor_cut cut = {.by_mip = set == SET_MIPS};
	struct sums sums;
	int r = dstor_texture_each_stream(bytes, size, &cut, add_stream, walk);

	if (r >= 0)
		r = trial_run(walk->trial, set, walk->tally->rounds, &sums);
	if (r < 0)
		return r;
	add_to_set(walk, set, &sums);
	if (set == SET_TILES && walk->is_volume)
		add_to_set(walk, SET_VOLUMES, &sums);
	return 0;
}

static int add_file(void *context, const struct dstor_walked_texture *texture)
{
	dstor_cli_progress("packing %s", texture->path);

	int r = add_cut(context, texture->bytes, texture->size, SET_TILES);

	return r < 0 ? r : add_cut(context, texture->bytes, texture->size, SET_MIPS);
}

int tally_paths(struct tally *tally, char **paths)
{
	DSTOR_CLEANUP(trial_freep) struct trial *trial = NULL;
	int r = trial_new(tally->level, tally->reference, &trial);

	if (r >= 0)
		r = dstor_walk_textures(paths, add_file, &(struct walk){.tally = tally, .trial = trial});
	dstor_cli_progress_end();
	if (r >= 0 && !tally->sums[SET_TILES][GROUP_ALL].files)
		return dstor_fail(EINVAL, "there is no DDS or KTX2 file of a BC format among the paths");
	return r;
}
