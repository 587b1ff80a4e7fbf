/*
 * Sizes and offsets mostly lie at the start of an input, and libFuzzer alone seldom changes those of a long
 * one. It also inserts and drops bytes, which spoils all that an offset points at.
 */
#include "base/util.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t size_max);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t size_max, unsigned seed);

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t size_max, unsigned seed)
{
	enum {
		WINDOW = 8
	};
	static const size_t heads[] = {48, 256, SIZE_MAX};
	size_t head = dstor_min(size, heads[seed % 3]);

	if (seed % 2 || head < WINDOW)
		return LLVMFuzzerMutate(data, size, size_max);
	/* In place, so that the fields after it stay where they are. */
	LLVMFuzzerMutate(data + seed / 6 % (head - WINDOW + 1), WINDOW, WINDOW);
	return size;
}
