/* What an LZ codec pays for each byte that no match covers. */
#pragma once

#include <math.h>
#include <stdint.h>

/* By how often each has occurred so far, and twice more, so that none is impossible. */
static inline void rdo_price_literals(const uint32_t counts[256], float bits[256])
{
	uint32_t total = 0, prior = 2;

	for (unsigned byte = 0; byte < 256; byte++)
		total += counts[byte] + prior;
	for (unsigned byte = 0; byte < 256; byte++)
		bits[byte] = log2f((float)total / (float)(counts[byte] + prior));
}
