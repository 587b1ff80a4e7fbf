/*
 * The vector decoder. A group of lanes takes its turns at once, whether each reads a literal, a length or a
 * distance, and adds them to a batch. No branch depends on which.
 *
 * The includer defines GROUP_LANES, the types `words` and `bytes`, and these, whose shifts give 0 from 32 on:
 * shift_left(), shift_right(), lane_mask(), has_any(), widen(), permute(), look_up(), narrow(),
 * shuffle_bytes().
 */
#pragma once

#include "codec/gdeflate/vector/batch.h"
#include "codec/gdeflate/vector/masks.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

enum {
	GROUPS = GDEFLATE_LANES / GROUP_LANES,
	RARE_ENTRY = GDEFLATE_ENTRY_LONG | GDEFLATE_ENTRY_INVALID | GDEFLATE_ENTRY_END,
};

typedef int32_t signed_words __attribute__((vector_size(sizeof(words))));
typedef uint64_t halves __attribute__((vector_size(sizeof(bytes))));

struct group {
	words low, high; /* the halves of the bit buffers */
	words held;
	words pending;		/* all ones in a lane with a pending match */
	words indices, entries; /* for the next turns */
};

/* Apart from the groups, so that it stays in registers. */
struct input {
	const uint8_t *source;
	size_t size, taken;
};

static struct input split_lanes(const struct gdeflate_lanes *lanes, struct group *groups)
{
	memset(groups, 0, GROUPS * sizeof(*groups));
	for (unsigned lane = 0; lane < GDEFLATE_LANES; lane++) {
		struct group *group = &groups[lane / GROUP_LANES];

		group->low[lane % GROUP_LANES] = (uint32_t)lanes->bits[lane];
		group->high[lane % GROUP_LANES] = (uint32_t)(lanes->bits[lane] >> GDEFLATE_WORD_BITS);
		group->held[lane % GROUP_LANES] = lanes->held[lane];
	}
	return (struct input){lanes->source, lanes->size, lanes->taken};
}

static void join_lanes(struct gdeflate_lanes *lanes, const struct group *groups, size_t taken)
{
	for (unsigned lane = 0; lane < GDEFLATE_LANES; lane++) {
		const struct group *group = &groups[lane / GROUP_LANES];

		lanes->bits[lane] = (uint64_t)group->high[lane % GROUP_LANES] << GDEFLATE_WORD_BITS |
				    group->low[lane % GROUP_LANES];
		lanes->held[lane] = group->held[lane % GROUP_LANES];
	}
	lanes->taken = taken;
}

static __attribute__((noinline, cold)) words last_words(const uint8_t *source, size_t size, size_t taken)
{
	words next = {0};

	if (taken < size)
		memcpy(&next, source + taken, size - taken);
	return next;
}

/* gdeflate_turn() for a group, without the values. */
ALWAYS_INLINE void take_turns(struct group *group, struct input *input, words counts)
{
	words held = group->held - counts, next;
	words hungry = (words)((signed_words)held < GDEFLATE_WORD_BITS);
	unsigned mask = lane_mask(hungry);

	if (__builtin_expect(input->taken + sizeof(next) <= input->size, true))
		memcpy(&next, input->source + input->taken, sizeof(next));
	else
		next = last_words(input->source, input->size, input->taken);
	input->taken += (size_t)__builtin_popcount(mask) * GDEFLATE_WORD_BYTES;
	next = permute(next, widen(&mask_ranks[mask])) & hungry;

	group->low = shift_right(group->low, counts) | shift_left(group->high, GDEFLATE_WORD_BITS - counts) |
		     shift_left(next, held);
	group->high = shift_right(group->high, counts) | shift_right(next, GDEFLATE_WORD_BITS - held);
	group->held = held | GDEFLATE_WORD_BITS;
}

static void decode_stored(struct gdeflate_lanes *lanes, uint8_t *output, size_t size)
{
	size_t whole = size - size % GDEFLATE_LANES;
	struct group groups[GROUPS];
	struct input input = split_lanes(lanes, groups);

	for (size_t done = 0; done < whole; done += GROUP_LANES) {
		struct group *group = &groups[done / GROUP_LANES % GROUPS];
		bytes values = narrow(group->low);

		memcpy(output + done, &values, GROUP_LANES);
		take_turns(group, &input, (words){0} + 8);
	}
	join_lanes(lanes, groups, input.taken);
	dstor_gdeflate_scalar.stored(lanes, output + whole, size - whole);
}

ALWAYS_INLINE void set_indices(struct group *group)
{
	const uint32_t litlen_mask = GDEFLATE_DISTANCE_TABLE - 1;
	const uint32_t distance_mask = (1 << GDEFLATE_DISTANCE_INDEX_BITS) - 1;

	group->indices = (group->low & litlen_mask & ~(group->pending & ~distance_mask)) |
			 (group->pending & GDEFLATE_DISTANCE_TABLE);
}

ALWAYS_INLINE void set_entries(struct group *group, const struct gdeflate_codes *codes)
{
	group->entries = look_up(codes->table, (const uint32_t *)&group->indices);
}

ALWAYS_INLINE words has_flag(words entries, unsigned flag)
{
	return (words)((signed_words)(entries << __builtin_clz(flag)) >> 31);
}

/* Adds the @values of the lanes in @mask to a list, which has room for all lanes' more. */
ALWAYS_INLINE void append(uint32_t *list, size_t *count, words values, unsigned mask)
{
	values = permute(values, widen(&mask_picks[mask]));
	memcpy(list + *count, &values, sizeof(values));
	*count += (size_t)__builtin_popcount(mask);
}

ALWAYS_INLINE void decode_turns(struct group *group, struct input *input, struct batch *batch,
				struct batch_counts *counts)
{
	words entries = group->entries, bit_counts = entries & GDEFLATE_ENTRY_BITS;
	words bits = group->low & ~shift_left(~(words){0}, bit_counts);
	words values = (entries >> GDEFLATE_ENTRY_BASE_SHIFT) +
		       shift_right(bits, entries >> GDEFLATE_ENTRY_CODE_SHIFT & 15);
	unsigned literals = lane_mask(has_flag(entries, GDEFLATE_ENTRY_LITERAL));
	words literals_before = widen(&mask_ranks[literals]) + (uint32_t)counts->literals;
	bytes packed = shuffle_bytes(narrow(values), (bytes)(halves){mask_picks[literals]});

	take_turns(group, input, bit_counts);

	append(batch->distances, &counts->distances, values, lane_mask(group->pending));
	group->pending = has_flag(entries, GDEFLATE_ENTRY_LENGTH);
	append(batch->matches, &counts->matches, values | literals_before << MATCH_LENGTH_BITS,
	       lane_mask(group->pending));

	memcpy(batch->literals + counts->literals, &packed, GROUP_LANES);
	counts->literals += (size_t)__builtin_popcount(literals);
	set_indices(group);
}

/*
 * Replaces the entries of long codewords. Gives GDEFLATE_ENTRY_INVALID, 0, or GDEFLATE_ENTRY_END, after
 * which only lanes with a pending match keep their turns.
 */
static __attribute__((noinline)) uint32_t settle_entries(struct group *group,
							 const struct gdeflate_codes *codes)
{
	unsigned rare = lane_mask((words)((group->entries & RARE_ENTRY) != 0));
	words lane_numbers = widen(&mask_ranks[0xff]);
	uint32_t outcome = 0;

	for (; rare; rare &= rare - 1) {
		unsigned lane = (unsigned)__builtin_ctz(rare);
		uint32_t entry = group->entries[lane];

		if (entry == GDEFLATE_ENTRY_LONG) {
			words here = (words)(lane_numbers == lane);

			entry = dstor_gdeflate_long_entry(
				group->pending[lane] ? &codes->distance : &codes->litlen, group->low[lane]);
			group->entries = (group->entries & ~here) | (here & entry);
		}
		if (entry & GDEFLATE_ENTRY_INVALID)
			return GDEFLATE_ENTRY_INVALID;
		if (entry & GDEFLATE_ENTRY_END) {
			group->entries &= group->pending | (words)(lane_numbers <= lane);
			rare &= lane_mask(group->pending) | 1U << lane;
			outcome = GDEFLATE_ENTRY_END;
		}
	}
	return outcome;
}

struct block {
	struct group groups[GROUPS];
	struct input input;
	struct batch_counts counts;
	struct batch batch;
	unsigned next_group;
};

/* Decodes until the batch is full, or until the next group's entries give an outcome. */
static __attribute__((noinline)) uint32_t fill_batch(struct block *block, const struct gdeflate_codes *codes)
{
	struct batch_counts counts = block->counts;
	struct input input = block->input;
	uint32_t outcome = 0;
	unsigned step;

	for (step = 0; step < BATCH_TURNS / GROUP_LANES; step++) {
		struct group *group = &block->groups[step % GROUPS];

		if (__builtin_expect(has_any(group->entries, RARE_ENTRY), false)) {
			outcome = settle_entries(group, codes);
			if (outcome)
				break;
		}
		decode_turns(group, &input, &block->batch, &counts);
		/* Half a round away, this waits for nothing and nothing waits for it. */
		set_entries(&block->groups[(step + GROUPS / 2) % GROUPS], codes);
	}
	block->counts = counts;
	block->input = input;
	block->next_group = step % GROUPS;
	return outcome;
}

/* The turns of the group that ends the block, and then a round for the pending matches. */
static bool close_block(struct block *block, const struct gdeflate_codes *codes)
{
	for (unsigned step = 0; step <= GROUPS; step++) {
		struct group *group = &block->groups[(block->next_group + step) % GROUPS];

		if (step) {
			set_entries(group, codes);
			group->entries &= group->pending;
			if (settle_entries(group, codes))
				return false;
		}
		decode_turns(group, &block->input, &block->batch, &block->counts);
	}
	return true;
}

static bool decode_coded(struct gdeflate_lanes *lanes, const struct gdeflate_codes *codes,
			 struct gdeflate_output *output)
{
	struct block block;

	block.input = split_lanes(lanes, block.groups);
	block.counts = (struct batch_counts){0};
	memset(block.batch.literals, 0, sizeof(block.batch.literals));
	for (unsigned i = 0; i < GROUPS; i++) {
		set_indices(&block.groups[i]);
		set_entries(&block.groups[i], codes);
	}

	/* Every full batch adds to the output, so this ends. */
	for (uint32_t outcome = 0; !outcome;) {
		outcome = fill_batch(&block, codes);
		if (outcome == GDEFLATE_ENTRY_INVALID || (outcome && !close_block(&block, codes)) ||
		    !batch_flush(&block.batch, &block.counts, output))
			return false;
	}
	join_lanes(lanes, block.groups, block.input.taken);
	return true;
}
