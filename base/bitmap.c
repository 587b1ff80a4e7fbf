#include "base/bitmap.h"

#include "base/error.h"
#include "base/util.h"

#include <stdlib.h>

int dstor_bitmap_init(struct dstor_bitmap *bitmap, size_t units)
{
	*bitmap = (struct dstor_bitmap){.words = calloc(units / 64 + 1, sizeof(uint64_t)), .units = units};
	return bitmap->words ? 0 : dstor_fail(ENOMEM, "out of memory");
}

void dstor_bitmap_deinit(struct dstor_bitmap *bitmap)
{
	free(bitmap->words);
	bitmap->words = NULL;
}

/* The first unit from @unit on that is in the state @used, or @limit. */
static size_t find(const struct dstor_bitmap *bitmap, size_t unit, size_t limit, bool used)
{
	while (unit < limit) {
		uint64_t word = used ? bitmap->words[unit / 64] : ~bitmap->words[unit / 64];

		word >>= unit % 64;
		if (word)
			return dstor_min(unit + (size_t)__builtin_ctzll(word), limit);
		unit = dstor_align_down(unit, 64) + 64;
	}
	return limit;
}

static void flip(struct dstor_bitmap *bitmap, size_t unit, size_t count)
{
	while (count) {
		size_t bits = dstor_min(count, 64 - unit % 64);

		bitmap->words[unit / 64] ^= (UINT64_MAX >> (64 - bits)) << (unit % 64);
		unit += bits;
		count -= bits;
	}
}

bool dstor_bitmap_take(struct dstor_bitmap *bitmap, size_t count, size_t *first)
{
	size_t limit = bitmap->units;

	for (size_t end = 0;;) {
		size_t start = find(bitmap, end, limit, false);

		if (count > limit - start)
			return false;
		end = find(bitmap, start, start + count, true);
		if (end == start + count) {
			flip(bitmap, start, count);
			bitmap->used += count;
			*first = start;
			return true;
		}
	}
}

void dstor_bitmap_give_back(struct dstor_bitmap *bitmap, size_t first, size_t count)
{
	flip(bitmap, first, count);
	bitmap->used -= count;
}
