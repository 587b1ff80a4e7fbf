/* A KTX2's metadata: a length, a key and a value, each pair padded to four bytes. */
#include "image/containers.h"

#include "base/error.h"
#include "base/util.h"
#include "base/version.h"

#include <string.h>

static const char directions[3][2] = {{'r', 'l'}, {'d', 'u'}, {'i', 'o'}};

static int take_orientation(struct dstor_texture_data *data, const char *value, size_t length)
{
	for (size_t axis = 0; axis < dstor_min(length, data->file.shape.dimensions); axis++) {
		if (!memchr(directions[axis], value[axis], 2))
			return dstor_fail(EBADMSG, "its KTXorientation, '%.*s', names no directions",
					  (int)dstor_min(length, 32), value);
		data->orientation[axis] = value[axis];
	}
	return 0;
}

static int take_swizzle(struct dstor_texture_data *data, const char *value, size_t length)
{
	const struct dstor_format *format = dstor_format_by_vulkan(data->file.format->vulkan);
	bool is_valid = length == 4;

	for (size_t c = 0; c < 4 && is_valid; c++)
		is_valid = strchr("rgba01", value[c]);
	if (!is_valid)
		return dstor_fail(EBADMSG, "its KTXswizzle, '%.*s', is not four of r, g, b, a, 0 and 1",
				  (int)dstor_min(length, 32), value);
	data->swizzled = *format;
	memcpy(data->swizzled.channels, value, 4);

	/* Some pairs have a name of their own, such as L8, and so a place in DDS. */
	for (unsigned i = 0; (format = dstor_format_at(i)); i++)
		if (format->vulkan == data->swizzled.vulkan && memcmp(format->channels, value, 4) == 0)
			break;
	data->file.format = format ? format : &data->swizzled;
	return 0;
}

static int take_pair(struct dstor_texture_data *data, const char *key, size_t size)
{
	size_t key_size = strnlen(key, size) + 1;

	if (key_size > size)
		return 0;

	const char *value = key + key_size;
	size_t length = strnlen(value, size - key_size);

	if (strcmp(key, "KTXorientation") == 0)
		return take_orientation(data, value, length);
	return strcmp(key, "KTXswizzle") == 0 ? take_swizzle(data, value, length) : 0;
}

int dstor_ktx2_take_keys(struct dstor_texture_data *data)
{
	struct dstor_ktx2_header header;
	uint32_t size;
	int r = 0;

	memcpy(&header, data->bytes, sizeof(header));
	for (uint64_t at = 0; r >= 0 && at + sizeof(size) <= header.kvd_size; at += dstor_align_up(size, 4)) {
		memcpy(&size, data->bytes + header.kvd_offset + at, sizeof(size));
		at += sizeof(size);
		if (size > header.kvd_size - at) {
			snprintf(data->file.warning, sizeof(data->file.warning),
				 "its metadata is damaged, and may hide an orientation or a swizzle");
			break;
		}
		r = take_pair(data, (const char *)data->bytes + header.kvd_offset + at, size);
	}
	return r;
}

static uint32_t put_pair(uint8_t *out, const char *key, const char *value)
{
	uint32_t size = (uint32_t)(strlen(key) + strlen(value) + 2);

	memcpy(out, &size, sizeof(size));
	stpcpy(stpcpy((char *)out + sizeof(size), key) + 1, value);
	return (uint32_t)dstor_align_up(sizeof(size) + size, 4);
}

/* Keys must be sorted. */
uint32_t dstor_ktx2_make_keys(const struct dstor_texture_data *data, unsigned dimensions, uint8_t *out)
{
	char orientation[4] = "rdi";
	uint32_t size = 0;

	memcpy(orientation, data->orientation, strlen(data->orientation));
	orientation[dimensions] = '\0';
	if (*data->orientation)
		size += put_pair(out, "KTXorientation", orientation);
	if (strcmp(data->file.format->channels, "rgba") != 0)
		size += put_pair(out + size, "KTXswizzle", data->file.format->channels);
	return size + put_pair(out + size, "KTXwriter", "dstor " DSTOR_VERSION);
}
