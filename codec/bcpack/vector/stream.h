/* A stream's sheets and patches. */
#pragma once

#include "base/util.h"
#include "codec/bcpack/vector/patch.h"

#include <errno.h>

/* Where a patch goes. Sizes are in blocks. */
struct place {
	uint8_t *start;
	size_t columns, rows, pitch;
	size_t left_in_sheet; /* from the start on */
};

static bool decode_patch(struct decoder *decoder, struct input *stream, const struct bcpack_format *format,
			 struct place place)
{
	uint32_t size, method, columns, rows;

	if (!take_number(stream, BCPACK_PATCH_SIZE_BYTES, &size) || size > remaining(stream))
		return false;

	struct input body = {stream->next, stream->next + size};

	stream->next += size;
	if (!take_number(&body, 1, &method) || !take_number(&body, 1, &columns) ||
	    !take_number(&body, 2, &rows) || columns > place.columns || rows > place.rows)
		return false;

	size_t block_bytes = format->block_bytes, stored_size = (size_t)columns * rows * block_bytes;

	if (method == BCPACK_CODED
		    ? remaining(&body) >= stored_size || !decode_coded(decoder, &body, format, columns, rows)
		    : method != BCPACK_STORED || remaining(&body) != stored_size)
		return false;

	for (unsigned row = 0; row < place.rows && row * place.pitch < place.left_in_sheet; row++) {
		size_t count = dstor_min(place.columns, place.left_in_sheet - row * place.pitch);
		size_t used = row < rows ? dstor_min(count, columns) : 0;
		uint8_t *dest = place.start + row * place.pitch * block_bytes;

		if (used && method == BCPACK_CODED)
			copy_row(decoder, format, row, used, dest);
		else if (used)
			memcpy(dest, body.next + (size_t)row * columns * block_bytes, used * block_bytes);
		memset(dest + used * block_bytes, 0, (count - used) * block_bytes);
	}
	return true;
}

static bool decode_sheet(struct decoder *decoder, struct input *input, const struct bcpack_format *format,
			 size_t columns, size_t blocks, uint8_t *dest)
{
	size_t across = (columns - 1) / BCPACK_LANES + 1, width = (columns - 1) / across + 1;
	size_t rows = (blocks - 1) / columns + 1, height = BCPACK_LANES / width * BCPACK_STEPS_MAX;

	for (size_t y = 0; y < rows; y += height) {
		for (size_t x = 0; x < columns; x += width) {
			size_t first = dstor_min(y * columns + x, blocks);
			struct place place = {dest + first * format->block_bytes,
					      dstor_min(width, columns - x), dstor_min(height, rows - y),
					      columns, blocks - first};

			if (!decode_patch(decoder, input, format, place))
				return false;
		}
	}
	return true;
}

static ssize_t decode(void *memory, enum dstor_block_format block_format, const uint8_t *source, size_t size,
		      uint8_t *dest, size_t capacity)
{
	const struct bcpack_format *format = &dstor_bcpack_formats[block_format];
	struct decoder *decoder = memory;
	struct input input = {source, source + size};
	uint32_t tag, columns, blocks;
	size_t written = 0;

	if (!take_number(&input, 1, &tag) || tag != (BCPACK_VERSION << 4 | block_format))
		return -EBADMSG;

	decoder->output = (struct unfetched){(uintptr_t)dest, (uintptr_t)dest + capacity};
	/* Streams are mostly read together with their neighbours, and decoded in order. */
	decoder->next_source = (struct unfetched){(uintptr_t)input.end, (uintptr_t)input.end + size};
	while (remaining(&input)) {
		if (!take_number(&input, 2, &columns) || !take_number(&input, 4, &blocks) || !columns ||
		    !blocks)
			return -EBADMSG;
		if ((size_t)blocks * format->block_bytes > capacity - written)
			return -ENOSPC;
		if (!decode_sheet(decoder, &input, format, columns, blocks, dest + written))
			return -EBADMSG;
		written += (size_t)blocks * format->block_bytes;
	}
	return (ssize_t)written;
}
