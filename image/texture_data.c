#include "image/texture_data.h"

#include "archive/region.h"
#include "base/error.h"
#include "base/util.h"
#include "base/versioned.h"
#include "image/containers.h"
#include "texture/inflate.h"

#include <inttypes.h>
#include <string.h>

static int no_memory(uint64_t size)
{
	return dstor_fail(ENOMEM, "no memory for a texture of %" PRIu64 " bytes", size);
}

static int allocate_bytes(struct dstor_texture_data *data)
{
	data->bytes = data->own_bytes = malloc(data->file.size);
	return data->bytes ? 0 : no_memory(data->file.size);
}

void dstor_texture_data_free(struct dstor_texture_data *data)
{
	if (data)
		free(data->own_bytes);
	free(data);
}

int dstor_texture_data_new(const struct dstor_texture_file *like, struct dstor_texture_data **out)
{
	DSTOR_CLEANUP(dstor_texture_data_freep) struct dstor_texture_data *data = calloc(1, sizeof(*data));

	if (!data)
		return no_memory(sizeof(*data));

	struct dstor_texture_file *file = &data->file;
	const struct dstor_shape *shape = &file->shape;

	*file = (struct dstor_texture_file){
		.shape = like->shape,
		.is_cube = like->is_cube,
		.is_array = like->is_array || like->shape.layers > (like->is_cube ? 6 : 1),
		.is_premultiplied = like->is_premultiplied,
	};

	int r = dstor_texture_file_set_format(file, like->format);

	if (r >= 0)
		r = dstor_shape_check(shape);
	if (r < 0)
		return r;
	if (file->is_cube && (shape->layers % 6 || shape->width != shape->height || shape->dimensions != 2))
		return dstor_fail(EINVAL, "a cube has six square faces, not %u of %ux%u", shape->layers,
				  shape->width, shape->height);
	for (uint32_t mip = 0; mip < shape->mips; mip++) {
		file->places[mip] = (struct dstor_mip_place){file->size, dstor_shape_mip_size(shape, mip)};
		file->size += file->places[mip].layer_pitch * shape->layers;
	}
	r = allocate_bytes(data);
	if (r >= 0)
		*out = DSTOR_TAKE(data);
	return r;
}

static int keep_inflated(void *context, uint64_t offset, const void *bytes, size_t size)
{
	memcpy((uint8_t *)context + offset, bytes, size);
	return 0;
}

int dstor_texture_data_open(const void *bytes, size_t size, struct dstor_texture_data **out)
{
	DSTOR_CLEANUP(dstor_texture_data_freep) struct dstor_texture_data *data = calloc(1, sizeof(*data));
	const struct dstor_reader reader = {.size = bytes ? size : 0, .data = bytes};

	if (!data)
		return no_memory(sizeof(*data));
	data->bytes = bytes;

	int r = dstor_texture_file_read(&data->file, &reader);

	if (r >= 0 && data->file.container == DSTOR_CONTAINER_KTX2)
		r = dstor_ktx2_take_keys(data);
	if (r >= 0 && data->file.supercompression) {
		r = allocate_bytes(data);
		if (r >= 0)
			r = dstor_texture_inflate(&data->file, &reader, keep_inflated, data->own_bytes);
	}
	if (r >= 0)
		*out = DSTOR_TAKE(data);
	return r;
}

int dstor_texture_data_describe(const struct dstor_texture_data *data, struct dstor_texture *out)
{
	const struct dstor_texture_file *file = &data->file;
	struct dstor_texture texture = {
		.flags = (file->is_cube ? DSTOR_TEXTURE_CUBE : 0) |
			 (file->is_array ? DSTOR_TEXTURE_ARRAY : 0) |
			 (file->is_premultiplied ? DSTOR_TEXTURE_PREMULTIPLIED : 0),
		.format_name = file->format->name,
		.dxgi_format = file->format->dxgi,
		.vulkan_format = file->format->vulkan,
		.dimensions = file->shape.dimensions,
		.width = file->shape.width,
		.height = file->shape.height,
		.depth = file->shape.depth,
		.mips = file->shape.mips,
		.layers = file->shape.layers,
		.block_width = file->shape.block_width,
		.block_height = file->shape.block_height,
		.element_bytes = file->shape.element_bytes,
	};

	memcpy(texture.channels, file->format->channels, sizeof(texture.channels));
	return dstor_versioned_write(out, &texture, sizeof(texture), DSTOR_TEXTURE_FIRST_SIZE);
}

static int check_index(const char *what, uint32_t index, uint32_t count)
{
	if (index < count)
		return 0;
	if (count == 1)
		return dstor_fail(EINVAL, "it has no %s %u, only %s 0", what, index, what);
	return dstor_fail(EINVAL, "it has no %s %u, only %ss 0 to %u", what, index, what, count - 1);
}

int dstor_shape_check_surface(const struct dstor_shape *shape, uint32_t layer, uint32_t mip, uint32_t slice)
{
	int r = check_index("layer", layer, shape->layers);

	if (r >= 0)
		r = check_index("mip", mip, shape->mips);
	if (r < 0)
		return r;
	r = check_index("slice", slice, dstor_mip_side(shape->depth, mip));
	return r < 0 && mip ? dstor_fail(EINVAL, "at mip %u %s", mip, dstor_error_text()) : r;
}

int dstor_texture_data_bytes(const struct dstor_texture_data *data, uint32_t layer, uint32_t mip,
			     const void **bytes, uint64_t *size)
{
	int r = dstor_shape_check_surface(&data->file.shape, layer, mip, 0);

	if (r < 0)
		return r;
	*bytes = data->bytes + dstor_texture_data_offset(data, layer, mip);
	*size = dstor_shape_mip_size(&data->file.shape, mip);
	return 0;
}

const uint8_t *dstor_texture_data_surface(const struct dstor_texture_data *data, uint32_t layer, uint32_t mip,
					  uint32_t slice)
{
	struct dstor_extent extent = dstor_shape_extent(&data->file.shape, mip);

	return data->bytes + dstor_texture_data_offset(data, layer, mip) +
	       (uint64_t)slice * extent.rows * extent.columns * data->file.shape.element_bytes;
}

int dstor_texture_data_write(const struct dstor_texture_data *data, uint32_t kind, dstor_write_fn *write,
			     void *context)
{
	const struct dstor_sink sink = {write, context};

	if (kind == DSTOR_TEXTURE_FILE_DDS)
		return dstor_dds_write(data, &sink);
	if (kind == DSTOR_TEXTURE_FILE_KTX2)
		return dstor_ktx2_write(data, &sink);
	return dstor_fail(EINVAL, "the kind of file, %u, is neither DDS nor KTX2", kind);
}

int dstor_sink_put(const struct dstor_sink *sink, const void *bytes, size_t size)
{
	int r = size ? sink->write(sink->context, bytes, size) : 0;

	return r < 0 ? dstor_fail(-r, "%s", strerror(-r)) : 0;
}

int dstor_sink_put_mip(const struct dstor_sink *sink, const struct dstor_texture_data *data, uint32_t layer,
		       uint32_t mip)
{
	return dstor_sink_put(sink, data->bytes + dstor_texture_data_offset(data, layer, mip),
			      dstor_shape_mip_size(&data->file.shape, mip));
}
