/* dstor_encode(): mip after mip, each for all layers at once, so that only two mips' images are ever held. */
#include "base/cleanup.h"
#include "base/cpu.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/util.h"
#include "base/versioned.h"
#include "encode/trade.h"
#include "image/texture_data.h"

#include <math.h>

enum {
	/* Of a patch that need not be a whole tile. Small images then still give every thread some. */
	STRIP_ROWS = 8,
	CUBE_FACES = 6,
	OPTIONS_FIRST_SIZE = DSTOR_SIZE_UP_TO(struct dstor_encode_options, context),
	REPORT_FIRST_SIZE = DSTOR_SIZE_UP_TO(struct dstor_encode_report, rdo),
};

struct layer {
	struct dstor_mip mip; /* borrows the caller's images at first */
	double coverage;
	struct dstor_alpha_bend bend;
};

struct encoder {
	struct dstor_encode_options options;
	struct dstor_target target;
	struct dstor_image *images;
	struct dstor_texture_data *data;
	struct layer *layers;
	uint32_t layer_count;
	uint32_t mip;
	double lambda; /* the most that the next mip may use */
	bool measures;
	struct dstor_encode_report report;

	/* Of the current mip. */
	struct dstor_patch *patches;
	struct dstor_errors *errors;
	size_t patch_count;

	pthread_mutex_t progress_lock;
	uint64_t done, total; /* bytes */
};

static void encoder_deinit(struct encoder *encoder)
{
	for (uint32_t i = 0; i < encoder->layer_count; i++)
		if (encoder->layers[i].mip.slices != &encoder->images[i])
			dstor_mip_release(&encoder->layers[i].mip);
	free(encoder->layers);
	dstor_texture_data_free(encoder->data);
	free(encoder->images);
	free(encoder->patches);
	free(encoder->errors);
}

static int take_images(struct encoder *encoder, const struct dstor_image *images, size_t count)
{
	if (!count || count > DSTOR_LAYERS_MAX)
		return dstor_fail(EINVAL, "a texture is made of 1 to %d images", DSTOR_LAYERS_MAX);

	size_t stride = images->struct_size ? images->struct_size : DSTOR_IMAGE_FIRST_SIZE;
	struct dstor_image *own = encoder->images = calloc(count, sizeof(*own));

	if (!own)
		return dstor_fail(ENOMEM, "no memory to encode");
	for (size_t i = 0; i < count; i++) {
		int r = dstor_image_accept(&own[i], (const void *)((const char *)images + i * stride));

		if (r < 0)
			return r;
		if (own[i].width != own->width || own[i].height != own->height)
			return dstor_fail(EINVAL, "image %zu is %ux%u, but the first is %ux%u", i + 1,
					  own[i].width, own[i].height, own->width, own->height);
	}

	int r = dstor_target_fit(&encoder->target, &encoder->options, own, count);

	for (size_t i = 0; encoder->target.reading.is_signed && i < count; i++)
		own[i].flags |= DSTOR_IMAGE_SIGNED;
	return r;
}

static int check_arrangement(uint32_t flags, const struct dstor_image *first, size_t count)
{
	if (count > 1 && !(flags & (DSTOR_ENCODE_CUBE | DSTOR_ENCODE_ARRAY | DSTOR_ENCODE_VOLUME)))
		return dstor_fail(EINVAL, "%zu images need to be a cube, an array or a volume", count);
	if (!(flags & DSTOR_ENCODE_CUBE))
		return 0;
	if (flags & DSTOR_ENCODE_ARRAY ? count % CUBE_FACES != 0 : count != CUBE_FACES)
		return dstor_fail(EINVAL, "a cube has six faces, and there are %zu images", count);
	return first->width == first->height ? 0
					     : dstor_fail(EINVAL, "a cube's faces are square, not %ux%u",
							  first->width, first->height);
}

static int make_texture(struct encoder *encoder, uint32_t count)
{
	uint32_t flags = encoder->options.flags;
	bool is_volume = flags & DSTOR_ENCODE_VOLUME;
	struct dstor_texture_file like = {
		.format = encoder->target.format,
		.shape = {.width = encoder->images->width,
			  .height = encoder->images->height,
			  .depth = is_volume ? count : 1,
			  .layers = is_volume ? 1 : count,
			  .dimensions = is_volume ? 3 : 2},
		.is_cube = flags & DSTOR_ENCODE_CUBE,
		.is_array = flags & DSTOR_ENCODE_ARRAY,
		.is_premultiplied = flags & DSTOR_ENCODE_PREMULTIPLIED,
	};
	int r = check_arrangement(flags, encoder->images, count);

	like.shape.mips = (uint32_t)dstor_min(encoder->options.mips ? encoder->options.mips : DSTOR_MIPS_MAX,
					      dstor_shape_mips_max(&like.shape));
	if (r >= 0)
		r = dstor_texture_data_new(&like, &encoder->data);
	if (r < 0)
		return r;
	encoder->layers = calloc(like.shape.layers, sizeof(*encoder->layers));
	if (!encoder->layers)
		return dstor_fail(ENOMEM, "no memory to encode");
	encoder->layer_count = like.shape.layers;
	for (uint32_t i = 0; i < like.shape.layers; i++)
		encoder->layers[i].mip = (struct dstor_mip){&encoder->images[i], like.shape.depth};
	for (uint32_t mip = 0; mip < like.shape.mips; mip++)
		encoder->total += like.shape.layers * dstor_shape_mip_size(&encoder->data->file.shape, mip);
	return 0;
}

static int prepare_layer(struct encoder *encoder, struct layer *layer)
{
	const struct dstor_target *target = &encoder->target;
	float reference = target->is_opaque ? 0 : (float)encoder->options.alpha_coverage;
	struct dstor_mip next;

	if (encoder->mip == 0)
		return reference > 0 ? dstor_coverage_measure(&layer->mip, reference, &layer->coverage) : 0;

	int r = dstor_mip_filter(&layer->mip, &target->reading.mips, &next);

	if (r < 0)
		return r;
	if (encoder->mip > 1)
		dstor_mip_release(&layer->mip);
	layer->mip = next;
	return reference > 0 ? dstor_coverage_fit(&next, reference, layer->coverage, &layer->bend) : 0;
}

static int cut_into_patches(struct encoder *encoder)
{
	const struct dstor_shape *shape = &encoder->data->file.shape;
	struct dstor_extent mip = dstor_shape_extent(shape, encoder->mip);
	struct dstor_extent tile = {128, STRIP_ROWS, 1};
	uint64_t pitch = (uint64_t)mip.columns * shape->element_bytes;

	if (encoder->lambda > 0)
		tile = dstor_tile_extent(shape->element_bytes, shape->dimensions == 3);

	size_t across = (mip.columns - 1) / tile.columns + 1, down = (mip.rows - 1) / tile.rows + 1;

	free(encoder->patches);
	free(encoder->errors);
	encoder->patch_count = across * down * mip.slices * shape->layers;
	encoder->patches = calloc(encoder->patch_count, sizeof(*encoder->patches));
	encoder->errors = calloc(encoder->patch_count, sizeof(*encoder->errors));
	if (!encoder->patches || !encoder->errors)
		return dstor_fail(ENOMEM, "no memory to encode");

	for (size_t i = 0; i < encoder->patch_count; i++) {
		uint32_t x = (uint32_t)(i % across) * tile.columns,
			 y = (uint32_t)(i / across % down) * tile.rows;
		uint64_t slice = i / across / down % mip.slices;
		uint32_t layer = (uint32_t)(i / across / down / mip.slices);

		encoder->patches[i] = (struct dstor_patch){
			.target = &encoder->target,
			.image = &encoder->layers[layer].mip.slices[slice],
			.bend = &encoder->layers[layer].bend,
			.x = x,
			.y = y,
			.columns = (uint32_t)dstor_min(tile.columns, mip.columns - x),
			.rows = (uint32_t)dstor_min(tile.rows, mip.rows - y),
			.home = encoder->data->own_bytes +
				dstor_texture_data_offset(encoder->data, layer, encoder->mip) +
				(slice * mip.rows + y) * pitch + (uint64_t)x * shape->element_bytes,
			.pitch = pitch,
		};
	}
	return 0;
}

static int advance(struct encoder *encoder, uint64_t bytes)
{
	if (!encoder->options.progress)
		return 0;

	DSTOR_LOCKED(&encoder->progress_lock);
	int r = encoder->options.progress(encoder->options.context, encoder->done += bytes, encoder->total);

	return r < 0 ? dstor_fail(-r, "the caller stopped the encoding") : 0;
}

static int pulse(void *encoder)
{
	return advance(encoder, 0);
}

static int encode_patch(void *context, size_t index)
{
	struct encoder *encoder = context;
	int r = dstor_patch_encode(&encoder->patches[index],
				   encoder->measures ? &encoder->errors[index] : NULL);

	return r < 0 ? r : advance(encoder, dstor_patch_size(&encoder->patches[index]));
}

static struct dstor_errors total_errors(const struct encoder *encoder)
{
	struct dstor_errors total = {.peak = 1};

	for (size_t i = 0; i < encoder->patch_count; i++)
		dstor_errors_add(&total, &encoder->errors[i]);
	return total;
}

static double psnr_of(double sum, uint64_t samples, float peak)
{
	return sum > 0 ? 10 * log10((double)peak * (double)peak * (double)samples / sum) : (double)INFINITY;
}

static void report_mip(struct encoder *encoder, const struct dstor_errors *plain)
{
	struct dstor_encode_report *report = &encoder->report;
	struct dstor_errors errors = total_errors(encoder);
	double psnr = psnr_of(errors.sum, errors.samples, errors.peak);

	report->lowest_psnr = encoder->mip ? fmin(report->lowest_psnr, psnr) : psnr;
	if (encoder->mip)
		return;
	report->flags = dstor_flag_of_meaning(encoder->target.reading.mips.meaning);
	report->channels = encoder->target.channels;
	report->dropped = encoder->target.dropped;
	report->clamped = errors.clamped;
	report->psnr = psnr;
	report->plain_psnr = psnr_of(plain->sum, plain->samples, plain->peak);
	report->visible_psnr =
		psnr_of(errors.sum - errors.hidden, errors.samples - errors.hidden_samples, errors.peak);
	report->rdo = encoder->lambda;
}

static int encode_mip(struct encoder *encoder)
{
	int r = 0;

	for (uint32_t i = 0; r >= 0 && i < encoder->layer_count; i++)
		r = prepare_layer(encoder, &encoder->layers[i]);
	if (r >= 0)
		r = cut_into_patches(encoder);
	if (r >= 0)
		r = dstor_parallel(encoder->options.threads, encoder->patch_count, encode_patch, encoder);
	if (r < 0)
		return r;

	struct dstor_errors plain = total_errors(encoder);
	struct dstor_trade trade = {.options = &encoder->options,
				    .patches = encoder->patches,
				    .count = encoder->patch_count,
				    .errors = encoder->errors,
				    .lambda = encoder->lambda,
				    .tries_most_first = encoder->mip > 0 || encoder->options.rdo > 0,
				    .pulse = pulse,
				    .context = encoder};

	if (encoder->lambda > 0)
		r = dstor_trade_run(&trade);
	if (encoder->mip == 0)
		encoder->lambda = trade.lambda;
	report_mip(encoder, &plain);
	return r;
}

int dstor_encode(const struct dstor_image *images, size_t count, const struct dstor_encode_options *options,
		 struct dstor_texture_data **out, struct dstor_encode_report *report)
{
	DSTOR_CLEANUP(encoder_deinit) struct encoder encoder = {.progress_lock = PTHREAD_MUTEX_INITIALIZER};
	const struct dstor_encode_options *own = &encoder.options;
	int r = dstor_versioned_read(&encoder.options, sizeof(*own), OPTIONS_FIRST_SIZE, options);

	if (r >= 0)
		r = dstor_target_init(&encoder.target, own);
	if (r >= 0)
		r = take_images(&encoder, images, count);
	if (r >= 0)
		r = make_texture(&encoder, (uint32_t)count);
	if (r < 0)
		return r;
	if (dstor_format_can_trade(encoder.target.format))
		encoder.lambda = own->rdo > 0				       ? own->rdo
				 : own->max_psnr_loss > 0 || own->min_psnr > 0 ? DSTOR_LAMBDA_MAX
									       : 0;
	/* Counting reads files, and every mip has several parallel loops. */
	if (!own->threads)
		encoder.options.threads = dstor_cpu_count();
	encoder.measures = report || encoder.lambda > 0;

	for (; r >= 0 && encoder.mip < encoder.data->file.shape.mips; encoder.mip++)
		r = encode_mip(&encoder);
	if (r >= 0 && report)
		r = dstor_versioned_write(report, &encoder.report, sizeof(*report), REPORT_FIRST_SIZE);
	if (r < 0)
		return r;
	*out = DSTOR_TAKE(encoder.data);
	return 0;
}
