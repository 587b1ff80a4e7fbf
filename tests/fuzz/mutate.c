/* Sizes and offsets lie at the start of an input, and libFuzzer alone seldom changes those of a long one. */
#include "base/util.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t size_max);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t size_max, unsigned seed);

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t size_max, unsigned seed)
{
	enum {
		WINDOW = 8
	};
	size_t head = dstor_min(size, seed % 4 ? 256 : 48);

	if (seed % 2 || head < WINDOW)
		return LLVMFuzzerMutate(data, size, size_max);
	/* In place, so that the fields after it stay where they are. */
	LLVMFuzzerMutate(data + seed / 4 % (head - WINDOW + 1), WINDOW, WINDOW);
	return size;
}
