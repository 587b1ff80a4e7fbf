/*
 * What the lanes have decoded, in three lists, and the copies that turn those into output. A distance comes
 * 32 turns after its length, so the n-th distance belongs to the n-th length.
 *
 * The includer defines the type `bytes`, of 16, and shuffle_bytes().
 */
#pragma once

#include "codec/gdeflate/blocks.h"

enum {
	BATCH_TURNS = 1024,
	/* Room for what the last batch left, for the turns that close a block, and for whole vectors. */
	BATCH_ROOM = BATCH_TURNS + 4 * GDEFLATE_LANES,
	MATCH_LENGTH_BITS = 17,
	STRIDE = sizeof(bytes),
	/* Copies go in whole strides, so they pass their ends by up to this much. */
	OVERSHOOT = 2 * STRIDE,
};

struct batch {
	uint32_t matches[BATCH_ROOM]; /* a length, and above it how many literals came before */
	uint32_t distances[BATCH_ROOM];
	uint8_t literals[BATCH_ROOM]; /* cleared at first, since a stride takes what follows them too */
};

struct batch_counts {
	size_t matches, distances, literals;
};

#define PATTERN(period)                                                                                \
	{                                                                                              \
		0, 1 % (period), 2 % (period), 3 % (period), 4 % (period), 5 % (period), 6 % (period), \
			7 % (period), 8 % (period), 9 % (period), 10 % (period), 11 % (period),        \
			12 % (period), 13 % (period), 14 % (period), 15 % (period)                     \
	}

/* By distance: the shuffle that repeats so many bytes, and how far on the result fits again. */
static const bytes patterns[STRIDE + 1] = {
	{0},	     PATTERN(1),  PATTERN(2),  PATTERN(3),  PATTERN(4),	 PATTERN(5),
	PATTERN(6),  PATTERN(7),  PATTERN(8),  PATTERN(9),  PATTERN(10), PATTERN(11),
	PATTERN(12), PATTERN(13), PATTERN(14), PATTERN(15), PATTERN(16),
};
static const uint8_t pattern_steps[STRIDE + 1] = {0, 16, 16, 15, 16, 15, 12, 14, 16,
						  9, 10, 11, 12, 13, 14, 15, 16};

static inline bytes load_stride(const uint8_t *from)
{
	bytes stride;

	memcpy(&stride, from, STRIDE);
	return stride;
}

static inline void store_stride(uint8_t *to, bytes stride)
{
	memcpy(to, &stride, STRIDE);
}

/* @from may lie as little as a stride before @to. */
static inline void copy_strides(uint8_t *to, const uint8_t *from, size_t size)
{
	for (size_t done = 0; done < size; done += OVERSHOOT) {
		store_stride(to + done, load_stride(from + done));
		store_stride(to + done + STRIDE, load_stride(from + done + STRIDE));
	}
}

/* Most matches fit one stride, and then take no branch on their distance. */
static inline void copy_match(uint8_t *to, size_t distance, size_t length)
{
	bytes first =
		shuffle_bytes(load_stride(to - distance), patterns[distance < STRIDE ? distance : STRIDE]);

	store_stride(to, first);
	if (__builtin_expect(length <= STRIDE, true))
		return;
	if (distance > STRIDE)
		copy_strides(to + STRIDE, to + STRIDE - distance, length - STRIDE);
	else
		for (size_t step = pattern_steps[distance], done = step; done < length; done += step)
			store_stride(to + done, first);
}

/* For the end of a tile. Each copy doubles the bytes that the next can take. */
static void copy_match_exactly(uint8_t *to, size_t distance, size_t length)
{
	const uint8_t *from = to - distance;

	for (; length > distance; length -= distance, distance *= 2)
		to = mempcpy(to, from, distance);
	memcpy(to, from, length);
}

/* Writes out the matches that have their distances, and sets @literals_done. False if one is invalid. */
static inline bool batch_copy_matches(const struct batch *batch, size_t count, struct gdeflate_output *output,
				      size_t *literals_done)
{
	uint8_t *const start = output->start, *const end = output->end, *next = output->next;
	size_t done = 0;

	for (size_t i = 0; i < count; i++) {
		size_t length = batch->matches[i] % (1U << MATCH_LENGTH_BITS), distance = batch->distances[i];
		size_t run = (batch->matches[i] >> MATCH_LENGTH_BITS) - done, room = (size_t)(end - next);
		const uint8_t *literals = batch->literals + done;

		if (distance > (size_t)(next - start) + run)
			return false;
		if (__builtin_expect(run + length + OVERSHOOT <= room, true)) {
			memcpy(next, literals, OVERSHOOT);
			if (__builtin_expect(run > OVERSHOOT, false))
				copy_strides(next + OVERSHOOT, literals + OVERSHOOT, run - OVERSHOOT);
			copy_match(next + run, distance, length);
		} else if (run + length <= room) {
			copy_match_exactly(mempcpy(next, literals, run), distance, length);
		} else {
			return false;
		}
		next += run + length;
		done += run;
	}
	output->next = next;
	*literals_done = done;
	return true;
}

/* Writes out all before the first pending match, and moves the rest, a round at most, to the front. */
static __attribute__((noinline)) bool batch_flush(struct batch *batch, struct batch_counts *counts,
						  struct gdeflate_output *output)
{
	size_t pending = counts->matches - counts->distances, done;
	const uint32_t *kept = batch->matches + counts->distances;
	size_t ready = pending ? kept[0] >> MATCH_LENGTH_BITS : counts->literals;

	if (!batch_copy_matches(batch, counts->distances, output, &done) ||
	    ready - done > (size_t)(output->end - output->next))
		return false;
	output->next = mempcpy(output->next, batch->literals + done, ready - done);

	memmove(batch->literals, batch->literals + ready, counts->literals - ready);
	for (size_t i = 0; i < pending; i++)
		batch->matches[i] = kept[i] - ((uint32_t)ready << MATCH_LENGTH_BITS);
	*counts = (struct batch_counts){.matches = pending, .literals = counts->literals - ready};
	return true;
}
