/*
 * Lines of one colour. A value that no endpoint can hold often lies between two that can, so the encoder
 * tabulates, for each index and pair of p-bits, the endpoints that come nearest to each value.
 */
#include "bc/bc7/block.h"
#include "bc/bc7/line.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

struct nearest {
	uint8_t ends[2], distance;
};

/* The upper half of the indices mirrors the lower. */
struct table {
	atomic_bool ready;
	struct nearest at[8][4][256]; /* by index, p-bits and value */
};

static void tabulate(const struct dstor_bc7_line_format *format, unsigned index, unsigned parities,
		     struct nearest at[256])
{
	unsigned step = format->parity == DSTOR_BC_PARITY_NONE ? 1 : 2, codes = 1U << format->bits;
	unsigned weight = dstor_bc7_weight(format->index_bits, index);

	for (unsigned value = 0; value < 256; value++)
		at[value] = (struct nearest){{0, 255}, 255};

	for (unsigned a = parities & 1; a < codes; a += step) {
		for (unsigned b = parities >> 1; b < codes; b += step) {
			uint8_t first = dstor_bc7_widen(a, format->bits),
				second = dstor_bc7_widen(b, format->bits);
			struct nearest *hit = &at[dstor_bc7_blend(first, second, weight)];

			/* Close endpoints compress best. */
			if (hit->distance || abs(first - second) < abs(hit->ends[0] - hit->ends[1]))
				*hit = (struct nearest){{first, second}, 0};
		}
	}

	/* Values that nothing hits take after a neighbour: first from below, then from above. */
	for (unsigned i = 0; i < 2 * 255; i++) {
		struct nearest *to = &at[i < 255 ? i + 1 : 509 - i], *from = i < 255 ? to - 1 : to + 1;

		if (from->distance + 1 < to->distance) {
			*to = *from;
			to->distance++;
		}
	}
}

static const struct table *table_for(const struct dstor_bc7_line_format *format)
{
	/* By the bits of an endpoint and an index, and whether there are p-bits. Half are never touched. */
	static struct table tables[4][3][2];
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	bool has_parity = format->parity != DSTOR_BC_PARITY_NONE;
	struct table *table = &tables[format->bits - 5][format->index_bits - 2][has_parity];

	if (table->ready)
		return table;

	pthread_mutex_lock(&lock);
	for (unsigned index = 0; !table->ready && index < 1U << (format->index_bits - 1); index++) {
		for (unsigned parities = 0; parities < (has_parity ? 4 : 1); parities++)
			tabulate(format, index, parities, table->at[index][parities]);
	}
	table->ready = true;
	pthread_mutex_unlock(&lock);
	return table;
}

void dstor_bc7_fit_flat(const struct dstor_bc7_line_format *format, uint32_t colour,
			struct dstor_bc7_line *line)
{
	const struct table *table = table_for(format);
	unsigned allowed = dstor_bc7_parities(format, line), least = UINT32_MAX, best_index = 0;
	const struct nearest *best = table->at[0][0];

	for (unsigned index = 0; least && index < 1U << (format->index_bits - 1); index++) {
		for (unsigned left = allowed; left; left &= left - 1) {
			const struct nearest *at = table->at[index][__builtin_ctz(left)];
			unsigned error = 0;

			for (unsigned c = 0; c < format->channels; c++) {
				unsigned distance = at[colour >> 8 * c & 255].distance;

				error += distance * distance;
			}
			if (error < least) {
				least = error;
				best = at;
				best_index = index;
			}
		}
	}

	line->error = least * __builtin_popcount(line->members);
	line->indices = best_index * 0x1111111111111111U;
	for (unsigned c = 0; c < format->channels; c++) {
		for (unsigned end = 0; end < 2; end++)
			line->ends[end][c] = best[colour >> 8 * c & 255].ends[end];
	}
}
