#include "pack/pair.h"

#include "base/cli.h"
#include "base/error.h"
#include "base/util.h"
#include "image/coverage.h"
#include "pack/commands.h"
#include "pack/unpack.h"

static void set_meaning(struct pack_pair_options *options, enum dstor_meaning meaning)
{
	if (options->has_meaning && options->meaning != meaning)
		dstor_cli_usage_error("give only one of --srgb, --linear and --normal-map");
	options->has_meaning = true;
	options->meaning = meaning;
}

void pack_pair_take_option(struct pack_pair_options *options, int option)
{
	char *end;

	switch (option) {
	case 'A':
		options->ignores_alpha = true;
		break;
	case 'H':
		options->host = pack_parse_host(optarg);
		break;
	case 'C':
		options->alpha_coverage = strtof(optarg, &end);
		if (*end || !(options->alpha_coverage > 0 && options->alpha_coverage < 1))
			dstor_cli_usage_error("--alpha-coverage: '%s' is no number between 0 and 1", optarg);
		break;
	case 'm':
		options->first_mip = (uint32_t)dstor_cli_count("--from-mip", optarg, 0, UINT32_MAX);
		break;
	case 'l':
		options->has_layer = true;
		options->layer = (uint32_t)dstor_cli_count("--layer", optarg, 0, UINT32_MAX);
		break;
	case 'L':
		set_meaning(options, DSTOR_MEANING_LINEAR);
		break;
	case 'N':
		set_meaning(options, DSTOR_MEANING_NORMAL);
		break;
	case 'S':
		set_meaning(options, DSTOR_MEANING_SRGB);
		break;
	}
}

static int side_init(struct pack_side *side, const char *name, enum dstor_host host)
{
	side->picture.host = host;

	int r = pack_picture_init(&side->picture, name);

	if (r < 0)
		return r;
	side->kind = side->picture.image;
	if (side->picture.texture)
		r = dstor_format_describe_image(side->picture.texture->file.format, &side->kind);
	return r < 0 ? dstor_fail(-r, "%s: %s", name, dstor_error_text()) : 0;
}

static int check_sizes(const struct pack_pair *pair)
{
	const struct pack_picture *a = &pair->sides[0].picture, *b = &pair->sides[1].picture;

	if (a->shape.width != b->shape.width || a->shape.height != b->shape.height)
		return dstor_fail(EINVAL, "the sizes differ: %s is %ux%u, and %s is %ux%u", a->name,
				  a->shape.width, a->shape.height, b->name, b->shape.width, b->shape.height);
	if (a->shape.depth != b->shape.depth)
		return dstor_fail(EINVAL, "the sizes differ: %s has %u slice%s, and %s has %u", a->name,
				  a->shape.depth, pack_plural(a->shape.depth), b->name, b->shape.depth);
	if (a->shape.layers != b->shape.layers && !pair->options.has_layer)
		return dstor_fail(
			EINVAL, "the sizes differ: %s has %u layer%s, and %s has %u (--layer picks one)",
			a->name, a->shape.layers, pack_plural(a->shape.layers), b->name, b->shape.layers);
	return 0;
}

uint32_t pack_pair_layer(const struct pack_pair *pair, unsigned side, uint32_t index)
{
	bool has_one = pair->sides[side].picture.shape.layers == 1;

	if (!pair->options.has_layer)
		return index;
	return has_one && pair->sides[!side].picture.shape.layers > 1 ? 0 : pair->options.layer;
}

/* Takes an image as the encoder would on the way to @stored, which is a texture. */
static void read_image(struct pack_pair *pair, struct pack_side *side, const struct pack_side *stored)
{
	const struct dstor_texture_file *file = &stored->picture.texture->file;
	struct pack_pair_options *options = &pair->options;
	unsigned channels = dstor_pixel_channels(side->kind.pixel) &
			    dstor_pixel_channels(stored->kind.pixel) &
			    ~(options->ignores_alpha ? DSTOR_CHANNEL_ALPHA : 0);
	uint32_t flags = (options->has_meaning ? dstor_flag_of_meaning(options->meaning) : 0) |
			 (file->is_premultiplied ? DSTOR_ENCODE_PREMULTIPLIED : 0);
	struct dstor_reading reading =
		dstor_reading_of(&side->picture.image, file->format, &stored->kind, channels, flags);

	pair->filter = reading.mips;
	options->meaning = reading.mips.meaning;
	side->kind.flags |= reading.is_signed ? DSTOR_IMAGE_SIGNED : 0;
}

static void match_samples(struct pack_pair *pair)
{
	struct pack_side *sides = pair->sides;

	for (unsigned i = 0; i < pair->count; i++)
		if (!sides[i].picture.texture && sides[!i].picture.texture)
			read_image(pair, &sides[i], &sides[!i]);
	for (unsigned i = 0; i < pair->count; i++)
		if (dstor_is_signed_beside(&sides[i].kind, &sides[!i].kind))
			sides[i].picture.image.flags = sides[i].kind.flags = DSTOR_IMAGE_SIGNED;
}

/* Takes the mips that both have, after an image has been given those of a texture. */
static void match_mips(struct pack_pair *pair)
{
	pair->shape.mips = DSTOR_MIPS_MAX;
	for (unsigned i = 0; i < pair->count; i++) {
		struct pack_side *side = &pair->sides[i], *other = &pair->sides[!i];

		side->is_filtered = !side->picture.texture && other->picture.shape.mips > 1;
		if (!side->is_filtered)
			pair->shape.mips = (uint32_t)dstor_min(pair->shape.mips, side->picture.shape.mips);
	}
}

int pack_pair_init(struct pack_pair *pair, const char *first, const char *second,
		   const struct pack_pair_options *options)
{
	int r = side_init(&pair->sides[0], first, options->host);

	pair->options = *options;
	pair->count = second ? 2 : 1;
	if (r >= 0 && second)
		r = side_init(&pair->sides[1], second, options->host);
	if (r >= 0 && second)
		r = check_sizes(pair);
	if (r < 0)
		return r;
	pair->shape = pair->sides[0].picture.shape;
	if (options->has_layer)
		pair->shape.layers = 1;
	match_samples(pair);
	match_mips(pair);

	for (unsigned i = 0; i < pair->count; i++) {
		const struct pack_side *side = &pair->sides[i];

		r = dstor_shape_check_surface(&side->picture.shape, pack_pair_layer(pair, i, 0),
					      side->is_filtered ? 0 : options->first_mip, 0);
		if (r < 0)
			return dstor_fail(-r, "%s: %s", side->picture.name, dstor_error_text());
		if (pack_pair_is_normal_map(pair) && side->kind.pixel == DSTOR_PIXEL_R)
			return dstor_fail(EINVAL, "%s is no normal map: it has only red", side->picture.name);
	}
	return 0;
}

void pack_pair_deinit(struct pack_pair *pair)
{
	pack_picture_deinit(&pair->sides[0].picture);
	pack_picture_deinit(&pair->sides[1].picture);
}

struct walk {
	struct pack_pair *pair;
	pack_pair_visitor *visit;
	void *context;

	/* Of the side that is filtered. */
	struct dstor_mip filtered;
	uint32_t filtered_mip;
	double coverage;
};

static int filter_next(struct walk *walk, unsigned side)
{
	struct pack_pair *pair = walk->pair;
	struct dstor_mip source = {&pair->sides[side].picture.image, 1}, next;
	int r = 0;

	if (!walk->filtered_mip && pair->options.alpha_coverage > 0)
		r = dstor_coverage_measure(&source, pair->options.alpha_coverage, &walk->coverage);
	if (r >= 0)
		r = dstor_mip_filter(walk->filtered_mip ? &walk->filtered : &source, &pair->filter, &next);
	if (r < 0)
		return r;
	dstor_mip_release(&walk->filtered);
	walk->filtered = next;
	walk->filtered_mip++;
	return 0;
}

/* Into a copy, because the next mip is filtered from the alpha as it was. */
static int keep_coverage(const struct walk *walk, struct dstor_image *out)
{
	const struct dstor_image *plain = walk->filtered.slices;
	struct dstor_alpha_bend bend = {0};
	int r = dstor_coverage_fit(&walk->filtered, walk->pair->options.alpha_coverage, walk->coverage,
				   &bend);

	if (r >= 0)
		r = dstor_image_init(out, plain->sample, plain->pixel, plain->width, plain->height);
	out->flags = plain->flags;
	for (uint32_t y = 0; r >= 0 && y < out->height; y++) {
		for (uint32_t x = 0; x < out->width; x++) {
			dstor_rgba pixel;

			dstor_image_get(plain, x, y, 1, &pixel);
			if (bend.split > 0)
				pixel[3] = dstor_bend_alpha(&bend, pixel[3]);
			dstor_image_put(out, x, y, 1, &pixel);
		}
	}
	return r;
}

/* Mip @mip of an image, as the encoder takes it. @out is borrowed, or else @made too. */
static int filter_image(struct walk *walk, unsigned side, uint32_t mip, struct dstor_image *out,
			struct dstor_image *made)
{
	int r = 0;

	while (r >= 0 && walk->filtered_mip < mip)
		r = filter_next(walk, side);
	if (r >= 0 && mip && walk->pair->options.alpha_coverage > 0)
		r = keep_coverage(walk, made);
	if (r >= 0)
		*out = made->pixels ? *made
		       : mip	    ? *walk->filtered.slices
				    : walk->pair->sides[side].picture.image;
	return r;
}

static int visit_surface(struct walk *walk, uint32_t layer, uint32_t mip, uint32_t slice)
{
	struct pack_pair *pair = walk->pair;
	struct dstor_image images[2], made[2] = {0};
	int r = 0;

	for (unsigned i = 0; r >= 0 && i < pair->count; i++) {
		const struct pack_picture *picture = &pair->sides[i].picture;

		if (picture->texture) {
			r = pack_picture_decode(picture, pack_pair_layer(pair, i, layer), mip, slice,
						&made[i]);
			images[i] = made[i];
			images[i].flags = pair->sides[i].kind.flags;
		} else {
			r = filter_image(walk, i, mip, &images[i], &made[i]);
		}
	}
	if (r >= 0 && pair->count == 2)
		r = dstor_tally_add(&pair->tallies[mip], &images[pair->reference], &images[!pair->reference],
				    pack_pair_is_normal_map(pair) ? DSTOR_COMPARE_NORMAL_MAP : 0);
	if (r >= 0 && walk->visit)
		r = walk->visit(walk->context, images);
	dstor_image_release(&made[0]);
	dstor_image_release(&made[1]);
	return r;
}

/* Alpha counts in every mip or in none. */
static void share_holes(struct pack_pair *pair)
{
	bool in_reference = false, in_other = false;

	for (uint32_t mip = 0; mip < pair->shape.mips; mip++) {
		in_reference |= pair->tallies[mip].reference_has_holes;
		in_other |= pair->tallies[mip].other_has_holes;
	}
	/* Filtering floats may leave an alpha of 1 a little off. */
	if (pair->sides[pair->reference].is_filtered)
		in_reference = !dstor_image_is_opaque(&pair->sides[pair->reference].picture.image);
	for (uint32_t mip = 0; mip < pair->shape.mips; mip++) {
		pair->tallies[mip].reference_has_holes = in_reference && !pair->options.ignores_alpha;
		pair->tallies[mip].other_has_holes = in_other && !pair->options.ignores_alpha;
	}
}

int pack_pair_walk(struct pack_pair *pair, pack_pair_visitor *visit, void *context)
{
	const struct dstor_shape *shape = &pair->shape;
	struct walk walk = {.pair = pair, .visit = visit, .context = context};
	int r = 0;

	for (uint32_t layer = 0; r >= 0 && layer < shape->layers; layer++) {
		for (uint32_t mip = pair->options.first_mip; r >= 0 && mip < shape->mips; mip++) {
			for (uint32_t slice = 0; r >= 0 && slice < dstor_mip_side(shape->depth, mip);
			     slice++) {
				dstor_cli_progress("Decoding: layer %u of %u, mip %u", layer, shape->layers,
						   mip);
				r = visit_surface(&walk, layer, mip, slice);
			}
		}
	}
	dstor_cli_progress_end();
	dstor_mip_release(&walk.filtered);
	share_holes(pair);
	return r;
}

struct dstor_quality pack_pair_quality(const struct pack_pair *pair, uint32_t mip)
{
	return dstor_tally_quality(&pair->tallies[mip]);
}
