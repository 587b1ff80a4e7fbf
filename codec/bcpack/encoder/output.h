/* Bytes that go on being counted once their buffer is full. */
#pragma once

#include <stdint.h>
#include <string.h>

struct bcpack_output {
	uint8_t *bytes;
	size_t size, capacity;
};

static inline void bcpack_put_bytes(struct bcpack_output *output, const void *bytes, size_t size)
{
	if (output->size + size <= output->capacity)
		memcpy(output->bytes + output->size, bytes, size);
	output->size += size;
}

static inline void bcpack_put_number(struct bcpack_output *output, uint64_t number, size_t size)
{
	for (size_t i = 0; i < size; i++)
		bcpack_put_bytes(output, &(uint8_t){(uint8_t)(number >> 8 * i)}, 1);
}
