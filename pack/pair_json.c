/* A comparison as JSON, which compare prints and view's page reads. docs/quality.md names the fields. */
#include "pack/labels.h"
#include "pack/pair.h"

#include <inttypes.h>

static const char *const channel_names[] = {"r", "g", "b", "a"};

static json_t *difference_json(const struct dstor_difference *difference)
{
	return json_pack("{s:o, s:f, s:f, s:f}", "psnr", pack_psnr_json(difference->psnr), "ssim",
			 difference->ssim, "largest_error", difference->largest_error, "mean_square",
			 difference->mean_square);
}

static json_t *figures_json(const struct pack_pair *pair, uint32_t mip)
{
	struct dstor_quality quality = pack_pair_quality(pair, mip);
	json_t *figures = difference_json(&quality.all), *channels = json_object();

	if (pack_pair_is_normal_map(pair))
		figures = pack_json_merge(figures,
					  json_pack("{s:f, s:f}", "mean_angle_degrees", quality.mean_angle,
						    "largest_angle_degrees", quality.largest_angle));
	for (unsigned c = 0; c < 4; c++)
		if (quality.channels >> c & 1)
			channels = pack_json_merge(channels, json_pack("{s:o}", channel_names[c],
								       difference_json(&quality.each[c])));
	return pack_json_merge(figures, json_pack("{s:f, s:I, s:o}", "peak", quality.peak, "not_finite",
						  (json_int_t)quality.not_finite, "channels", channels));
}

static json_t *mips_json(const struct pack_pair *pair)
{
	const struct dstor_shape *shape = &pair->shape;
	json_t *mips = json_array();

	for (uint32_t mip = pair->options.first_mip; mip < shape->mips; mip++) {
		json_t *place = json_pack("{s:i, s:i, s:i, s:i}", "mip", mip, "width",
					  dstor_mip_side(shape->width, mip), "height",
					  dstor_mip_side(shape->height, mip), "depth",
					  dstor_mip_side(shape->depth, mip));

		mips = pack_json_append(
			mips, pair->count == 2 ? pack_json_merge(place, figures_json(pair, mip)) : place);
	}
	return mips;
}

static json_t *side_json(const struct pack_side *side)
{
	static const char *const pixels[] = {
		[DSTOR_PIXEL_RGBA] = "RGBA", [DSTOR_PIXEL_RGB] = "RGB",
		[DSTOR_PIXEL_RG] = "RG",     [DSTOR_PIXEL_R] = "R",
		[DSTOR_PIXEL_GREY] = "grey", [DSTOR_PIXEL_GREY_ALPHA] = "grey and alpha",
	};
	static const char *const samples[] = {
		[DSTOR_SAMPLE_U8] = "8-bit", [DSTOR_SAMPLE_U16] = "16-bit", [DSTOR_SAMPLE_FLOAT] = "float"};
	const struct dstor_texture_data *texture = side->picture.texture;
	json_t *format =
		texture ? json_string(texture->file.format->name)
			: json_sprintf("%s %s", samples[side->kind.sample], pixels[side->kind.pixel]);

	return pack_json_merge(pack_name_json(side->picture.name), json_pack("{s:o}", "format", format));
}

static json_t *filter_note(const struct pack_pair *pair, unsigned side)
{
	static const char *const ways[] = {
		[DSTOR_MEANING_SRGB] = "as sRGB colour (--srgb)",
		[DSTOR_MEANING_LINEAR] = "as linear values (--linear)",
		[DSTOR_MEANING_NORMAL] = "as normals (--normal-map)",
	};

	return json_sprintf("%c is an image: its mips were filtered as the encoder does, %s.", 'A' + side,
			    ways[pair->options.meaning]);
}

/* What the figures leave out, or rest on. */
static json_t *notes_json(const struct pack_pair *pair)
{
	const struct dstor_tally *tally = &pair->tallies[pair->options.first_mip];
	char reference = (char)('A' + pair->reference), other = (char)('A' + !pair->reference);
	json_t *notes = json_array();
	uint64_t not_finite = 0;

	if (pair->count == 1)
		return notes;
	for (unsigned i = 0; i < 2; i++) {
		if (pair->sides[i].is_filtered)
			notes = pack_json_append(notes, filter_note(pair, i));
		if (pair->sides[i].picture.shape.mips > pair->shape.mips)
			notes = pack_json_append(
				notes, json_sprintf("From mip %u on, only %c has mips: they are left out.",
						    pair->shape.mips, 'A' + i));
	}
	if (tally->reference_has_holes && !(tally->channels & DSTOR_CHANNEL_ALPHA))
		notes = pack_json_append(notes,
					 json_sprintf("Alpha is not compared: %c has one, but %c has none.",
						      reference, other));
	if (!tally->reference_has_holes && tally->other_has_holes)
		notes = pack_json_append(notes,
					 json_sprintf("Alpha is not compared: %c is opaque, but %c is not.",
						      reference, other));
	for (uint32_t mip = pair->options.first_mip; mip < pair->shape.mips; mip++)
		not_finite += pack_pair_quality(pair, mip).not_finite;
	if (not_finite)
		notes = pack_json_append(
			notes, json_sprintf("NaN or infinity on one side only, which no figure counts: "
					    "%" PRIu64 " of the samples.",
					    not_finite));
	return notes;
}

json_t *pack_pair_json(const struct pack_pair *pair)
{
	bool is_filtered = pair->sides[0].is_filtered || pair->sides[1].is_filtered;
	json_t *json = json_pack("{s:o}", "a", side_json(&pair->sides[0]));

	if (pair->count == 2) {
		json = pack_json_merge(json, json_pack("{s:o}", "b", side_json(&pair->sides[1])));
		json = pack_json_merge(json, figures_json(pair, pair->options.first_mip));
	}
	return pack_json_merge(json,
			       json_pack("{s:i, s:s?, s:o, s:o}", "layers", pair->shape.layers, "filter",
					 is_filtered ? pack_filter_name(pair->options.meaning) : NULL,
					 "notes", notes_json(pair), "mips", mips_json(pair)));
}
