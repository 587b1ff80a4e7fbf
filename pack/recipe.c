#include "pack/recipe.h"

#include "base/array.h"
#include "base/cli.h"
#include "base/error.h"
#include "encode/target.h"
#include "pack/commands.h"
#include "pack/labels.h"
#include "pack/picture.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

struct recipe {
	struct dstor_encode_options options;
	enum dstor_host host;
	struct dstor_image *images;
	size_t count, room;
};

static void recipe_deinit(struct recipe *recipe)
{
	while (recipe->count)
		dstor_image_release(&recipe->images[--recipe->count]);
	free(recipe->images);
}

/* What a texture's file says holds for the new one too, unless the options say otherwise. */
static void inherit(struct dstor_encode_options *options, const struct dstor_texture_file *file,
		    bool is_alone)
{
	uint32_t meanings = DSTOR_ENCODE_LINEAR | DSTOR_ENCODE_NORMAL_MAP | DSTOR_ENCODE_SIGNED;
	uint32_t arrangements = DSTOR_ENCODE_CUBE | DSTOR_ENCODE_ARRAY | DSTOR_ENCODE_VOLUME;

	if (strstr(file->format->name, "SRGB") && !(options->flags & meanings))
		options->flags |= DSTOR_ENCODE_SRGB;
	if (file->is_premultiplied)
		options->flags |= DSTOR_ENCODE_PREMULTIPLIED;
	if (is_alone && !(options->flags & arrangements))
		options->flags |= (file->is_cube ? DSTOR_ENCODE_CUBE : 0) |
				  (file->is_array ? DSTOR_ENCODE_ARRAY : 0) |
				  (file->shape.dimensions == 3 ? DSTOR_ENCODE_VOLUME : 0);
}

static int add_picture(struct recipe *recipe, const char *path, bool is_alone)
{
	DSTOR_CLEANUP(pack_picture_deinit) struct pack_picture picture = {.host = recipe->host};
	const struct dstor_shape *shape = &picture.shape;
	int r = pack_picture_init(&picture, path);

	if (r < 0)
		return r;

	size_t count = (size_t)shape->layers * shape->depth;

	if (DSTOR_RESERVE(recipe->images, recipe->room, recipe->count + count) < 0)
		return dstor_fail(ENOMEM, "no memory for the images");

	struct dstor_image *images = recipe->images;

	if (recipe->count && (shape->width != images->width || shape->height != images->height))
		return dstor_fail(EINVAL, "%s is %ux%u, but the first image is %ux%u", path, shape->width,
				  shape->height, images->width, images->height);
	if (!picture.texture) {
		images[recipe->count++] = picture.image;
		picture.image.pixels = NULL;
		return 0;
	}
	inherit(&recipe->options, &picture.texture->file, is_alone);
	for (uint32_t i = 0; r >= 0 && i < count; i++) {
		images[recipe->count] = (struct dstor_image){.struct_size = sizeof(*images)};
		r = pack_picture_decode(&picture, i / shape->depth, 0, i % shape->depth,
					&images[recipe->count]);
		recipe->count += r >= 0;
	}
	return r;
}

static const char *natural_format(const struct recipe *recipe)
{
	if (recipe->options.flags & DSTOR_ENCODE_NORMAL_MAP)
		return "bc5";
	return recipe->images->sample == DSTOR_SAMPLE_FLOAT && !(recipe->images->flags & DSTOR_IMAGE_SIGNED)
		       ? "bc6h"
		       : "bc7";
}

int pack_recipe_run(const char *const *paths, size_t count, enum dstor_host host,
		    const struct dstor_encode_options *options, struct dstor_texture_data **out,
		    struct pack_outcome *outcome)
{
	DSTOR_CLEANUP(recipe_deinit) struct recipe recipe = {.options = *options, .host = host};
	int r = add_picture(&recipe, paths[0], count == 1);

	for (size_t i = 1; r >= 0 && i < count; i++)
		r = add_picture(&recipe, paths[i], false);
	if (r < 0)
		return r;
	if (!options->format || strcmp(options->format, "auto") == 0)
		recipe.options.format = natural_format(&recipe);

	memset(outcome, 0, sizeof(*outcome));
	r = dstor_encode(recipe.images, recipe.count, &recipe.options, out, &outcome->report);
	if (r < 0)
		return dstor_fail(-r, "cannot encode %s%s: %s", paths[0], count > 1 ? " and the others" : "",
				  dstor_error_text());

	const struct dstor_texture_file *file = &(*out)->file;

	outcome->shape = file->shape;
	outcome->meaning = dstor_meaning_of_flag(outcome->report.flags);
	outcome->can_trade = dstor_format_can_trade(file->format);
	snprintf(outcome->format, sizeof(outcome->format), "%s", file->format->name);
	return 0;
}

static void warn(const struct pack_outcome *outcome, const char *name,
		 const struct dstor_encode_options *options)
{
	const struct dstor_encode_report *report = &outcome->report;
	uint32_t implied = options->flags & DSTOR_ENCODE_NORMAL_MAP ? DSTOR_CHANNEL_BLUE : 0;

	if (report->dropped & ~implied)
		dstor_cli_message("%s: %s keeps %s, and drops %s", name, outcome->format,
				  pack_channel_letters(report->channels).text,
				  pack_channel_letters(report->dropped).text);
	if (report->clamped)
		dstor_cli_message("%s: %" PRIu64 " sample%s did not fit the range of %s", name,
				  report->clamped, pack_plural(report->clamped), outcome->format);
	if (options->rdo > 0 && !outcome->can_trade)
		dstor_cli_message("%s: --rdo does nothing for %s", name, outcome->format);
	if (report->psnr < options->min_psnr)
		dstor_cli_message("%s: %s stays below --min-psnr %g even with nothing traded for size", name,
				  outcome->format, options->min_psnr);
}

int pack_outcome_print(const struct pack_outcome *outcome, const char *name,
		       const struct dstor_encode_options *options)
{
	const struct dstor_encode_report *report = &outcome->report;
	const struct dstor_shape *shape = &outcome->shape;
	DSTOR_CLEANUP(dstor_freep) char *escaped = dstor_cli_escape(name);

	if (!escaped)
		return dstor_fail(ENOMEM, "no memory for a name");
	dstor_cli_progress_end();
	printf("%s: %s %ux%u", escaped, outcome->format, shape->width, shape->height);
	if (shape->dimensions == 3)
		printf("x%u", shape->depth);
	if (shape->layers > 1)
		printf("[%u]", shape->layers);
	if (isinf(report->psnr))
		printf(", exact in %s", pack_channel_letters(report->channels).text);
	else
		printf(", PSNR %.2f dB in %s", report->psnr, pack_channel_letters(report->channels).text);
	if (report->visible_psnr != report->psnr && isinf(report->visible_psnr))
		printf(" (exact in what the cut-out shows)");
	else if (report->visible_psnr != report->psnr)
		printf(" (%.2f dB in what the cut-out shows)", report->visible_psnr);
	if (report->rdo > 0 && isinf(report->plain_psnr))
		printf(", from exact by --rdo %.4g", report->rdo);
	else if (report->rdo > 0)
		printf(", from %.2f dB by --rdo %.4g", report->plain_psnr, report->rdo);
	if (shape->mips > 1)
		printf("; %u mips, filtered as %s", shape->mips, pack_filter_name(outcome->meaning));
	if (shape->mips > 1 && !isinf(report->lowest_psnr))
		printf(", the worst %.2f dB", report->lowest_psnr);
	putchar('\n');
	fflush(stdout);
	warn(outcome, name, options);
	return 0;
}
