/*
 * All three shuffles cut the blocks into groups, and store each field of a group as one array. They differ
 * in the size of a group, and in whether the last step joins those arrays or only moves them.
 */
#include "codec/shuffle.h"

#include "base/util.h"
#include "codec/kernels.h"

#include <string.h>

struct format_rules {
	uint8_t fields_multiple; /* the blocks past a multiple of this are left as they are */
	uint8_t shares_stripe;	 /* a bit for each field that lies in the same stripe as the one before */
	uint32_t xbox_group_bytes;
};

static const struct format_rules format_rules[DSTOR_SHUFFLED_FORMATS] = {
	[DSTOR_BLOCK_BC1] = {2, 0, 16 * 1024},
	[DSTOR_BLOCK_BC3] = {4, 1 << 1, 32 * 1024},
	[DSTOR_BLOCK_BC4] = {4, 0, 32 * 1024},
	[DSTOR_BLOCK_BC5] = {4, 1 << 1 | 1 << 4, 32 * 1024},
};

/* Where a stream keeps its fields. */
struct stream_map {
	const struct dstor_block_layout *layout;
	size_t group_blocks;
	size_t shuffled_bytes;		 /* the rest is unchanged */
	size_t start[DSTOR_FIELDS_MAX];	 /* of the first group's array */
	size_t stride[DSTOR_FIELDS_MAX]; /* from one group's array to the next's */
};

size_t dstor_shuffle_unit(enum dstor_shuffle shuffle, enum dstor_block_format format)
{
	if ((unsigned)format >= DSTOR_SHUFFLED_FORMATS)
		return 0;
	return shuffle == DSTOR_SHUFFLE_FIELDS ? dstor_block_layouts[format].bytes
					       : format_rules[format].xbox_group_bytes;
}

size_t dstor_shuffle_group_bytes(enum dstor_shuffle shuffle, enum dstor_block_format format, size_t size)
{
	const struct format_rules *rules = &format_rules[format];

	return shuffle == DSTOR_SHUFFLE_FIELDS
		       ? dstor_align_down(size,
					  (size_t)rules->fields_multiple * dstor_block_layouts[format].bytes)
		       : rules->xbox_group_bytes;
}

static struct stream_map stream_map(enum dstor_shuffle shuffle, enum dstor_block_format format, size_t size)
{
	const struct dstor_block_layout *layout = &dstor_block_layouts[format];
	const struct format_rules *rules = &format_rules[format];
	struct stream_map map = {.layout = layout, .shuffled_bytes = size};
	size_t group_bytes = dstor_shuffle_group_bytes(shuffle, format, size), groups = 1, start = 0;

	if (shuffle == DSTOR_SHUFFLE_FIELDS)
		map.shuffled_bytes = group_bytes;
	else
		groups = size / group_bytes;
	map.group_blocks = group_bytes / layout->bytes;

	for (size_t f = 0; f < layout->fields; f++) {
		size_t array_bytes = map.group_blocks * layout->field_bytes[f];

		if (f && rules->shares_stripe >> f & 1) {
			map.start[f] = map.start[f - 1] + map.stride[f - 1];
			map.stride[f - 1] += array_bytes;
			map.stride[f] = map.stride[f - 1];
		} else {
			map.start[f] = start;
			map.stride[f] = array_bytes;
		}
		start += groups * array_bytes;
	}
	return map;
}

DSTOR_INLINE void gather(const uint8_t *field, size_t field_bytes, size_t block_bytes, uint8_t *array,
			 size_t count)
{
	for (size_t i = 0; i < count; i++)
		memcpy(array + i * field_bytes, field + i * block_bytes, field_bytes);
}

/* A constant size turns each copy into a move. */
static void gather_field(const uint8_t *field, size_t field_bytes, size_t block_bytes, uint8_t *array,
			 size_t count)
{
	if (field_bytes == 1)
		gather(field, 1, block_bytes, array, count);
	else if (field_bytes == 2)
		gather(field, 2, block_bytes, array, count);
	else if (field_bytes == 4)
		gather(field, 4, block_bytes, array, count);
	else
		gather(field, 6, block_bytes, array, count);
}

void dstor_shuffle_apply(enum dstor_shuffle shuffle, enum dstor_block_format format, const uint8_t *source,
			 uint8_t *dest, size_t size)
{
	struct stream_map map = stream_map(shuffle, format, size);
	size_t block_bytes = map.layout->bytes, group_bytes = map.group_blocks * block_bytes;

	for (size_t group = 0; group * group_bytes < map.shuffled_bytes; group++) {
		const uint8_t *from = source + group * group_bytes;

		for (size_t f = 0; f < map.layout->fields; f++) {
			size_t field_bytes = map.layout->field_bytes[f];
			uint8_t *array = dest + map.start[f] + group * map.stride[f];

			if (shuffle == DSTOR_SHUFFLE_XBOX_STRIPES) {
				memcpy(array, from, map.group_blocks * field_bytes);
				from += map.group_blocks * field_bytes;
			} else {
				gather_field(from, field_bytes, block_bytes, array, map.group_blocks);
				from += field_bytes;
			}
		}
	}
	if (size > map.shuffled_bytes)
		memcpy(dest + map.shuffled_bytes, source + map.shuffled_bytes, size - map.shuffled_bytes);
}

void dstor_shuffle_undo_part(enum dstor_simd level, enum dstor_shuffle shuffle,
			     enum dstor_block_format format, const uint8_t *source, uint8_t *dest,
			     size_t size, size_t offset, size_t length)
{
	struct stream_map map = stream_map(shuffle, format, size);
	const struct dstor_block_layout *layout = map.layout;
	size_t end = offset + length, shuffled_end = dstor_min(end, map.shuffled_bytes);

	while (offset < shuffled_end) {
		size_t block = offset / layout->bytes;
		size_t group = block / map.group_blocks, first = block % map.group_blocks;
		size_t count = dstor_min(map.group_blocks - first, (shuffled_end - offset) / layout->bytes);
		const uint8_t *fields[DSTOR_FIELDS_MAX];

		for (size_t f = 0; f < layout->fields; f++)
			fields[f] = source + map.start[f] + group * map.stride[f] +
				    first * layout->field_bytes[f];

		if (shuffle == DSTOR_SHUFFLE_XBOX_STRIPES) {
			for (size_t f = 0; f < layout->fields; f++)
				dest = mempcpy(dest, fields[f], count * layout->field_bytes[f]);
		} else {
			dstor_kernels_for(level)->join[format](fields, dest, count);
			dest += count * layout->bytes;
		}
		offset += count * layout->bytes;
	}
	if (offset < end)
		memcpy(dest, source + offset, end - offset);
}

void dstor_shuffle_undo(enum dstor_simd level, enum dstor_shuffle shuffle, enum dstor_block_format format,
			const uint8_t *source, uint8_t *dest, size_t size)
{
	dstor_shuffle_undo_part(level, shuffle, format, source, dest, size, 0, size);
}
