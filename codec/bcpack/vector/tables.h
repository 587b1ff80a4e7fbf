/* Reads the tables of a pass. */
#pragma once

#include "codec/bcpack/vector/state.h"

#include <endian.h>

static const uint8_t reversed_levels[BCPACK_LEVELS] = {0, 8, 4, 12, 2, 10, 6, 14, 1, 9, 5, 13, 3, 11, 7, 15};

struct input {
	const uint8_t *next, *end;
};

static size_t remaining(const struct input *input)
{
	return (size_t)(input->end - input->next);
}

/* Like the rest of the parsing, false for a corrupt stream. */
INLINE bool take(struct input *input, void *to, size_t size)
{
	if (remaining(input) < size)
		return false;
	memcpy(to, input->next, size);
	input->next += size;
	return true;
}

INLINE bool take_number(struct input *input, size_t size, uint32_t *number)
{
	uint32_t stored = 0;
	bool taken = take(input, &stored, size);

	*number = le32toh(stored);
	return taken;
}

static bool take_features(struct input *input, int8_t *weights, size_t count)
{
	bool is_valid = take(input, weights, count);

	for (size_t i = 0; i < count; i++)
		is_valid &=
			weights[i] >= -BCPACK_FEATURE_WEIGHT_MAX && weights[i] <= BCPACK_FEATURE_WEIGHT_MAX;
	return is_valid;
}

/* The last weight is a bias. */
static bool take_taps(struct input *input, struct index_table *table)
{
	int8_t weights[BCPACK_TAPS + 1];

	if (!take(input, weights, sizeof(weights)))
		return false;
	for (unsigned tap = 0; tap < BCPACK_TAPS; tap++)
		for (int position = 0; position <= BCPACK_TOP; position++)
			table->products[tap][position] = (uint8_t)((position - BCPACK_MIDDLE) * weights[tap] +
								   (tap ? 0 : weights[BCPACK_TAPS]));
	return true;
}

static bool take_distribution(struct input *input, enum bcpack_book book,
			      struct bcpack_distribution *distribution)
{
	unsigned count = bcpack_book_symbols(book);
	uint8_t entry;

	if (!take(input, &entry, 1))
		return false;
	if (entry != BCPACK_SPELLED) {
		*distribution = dstor_bcpack_books[book][entry];
		return true;
	}
	memset(distribution, 255, sizeof(*distribution));
	if (!take(input, distribution->last, count - 1))
		return false;
	for (unsigned symbol = 1; symbol < count; symbol++)
		if (distribution->last[symbol - 1] > distribution->last[symbol])
			return false;
	return true;
}

/* Turns @count rows of 16 bytes into 16 rows of @count bytes, in each 16 bytes of the vectors. */
INLINE void transpose(bytes *rows, unsigned count)
{
	FOR_UNROLLED(unsigned done = 1; done < count; done *= 2) {
		bytes zipped[16];

		FOR_UNROLLED(unsigned i = 0; i < count; i++)
			zipped[i] = zip(rows[i / 2], rows[count / 2 + i / 2], i % 2);
		FOR_UNROLLED(unsigned i = 0; i < count; i++)
			rows[i] = zipped[i];
	}
}

/* Stores 16 contexts by symbol, with @stride bytes for each. */
static void store_contexts(const struct bcpack_distribution *contexts, uint8_t *bounds, size_t stride)
{
	bytes rows[16];

	FOR_UNROLLED(unsigned i = 0; i < 16; i++)
		rows[i] = ~repeat(contexts[i].last);
	transpose(rows, 16);
	FOR_UNROLLED(unsigned symbol = BOUNDS_MAX; symbol--;) {
		if (!is_interleaved(stride) && symbol % 4 != 3 && symbol >= 4)
			rows[symbol] ^= rows[symbol - 4];
		memcpy(bounds + (is_interleaved(stride) ? interleaved_offset(symbol) : symbol * stride),
		       &rows[symbol], 16);
	}
}

static bool take_plain_table(struct input *input, struct tables *tables, enum bcpack_table table)
{
	struct bcpack_distribution contexts[BCPACK_CONTEXTS], current;
	uint32_t starts;

	if (table >= BCPACK_TABLE_ENDPOINTS &&
	    !take_features(input, tables->features[table - BCPACK_TABLE_ENDPOINTS],
			   dstor_bcpack_table_weights(table)))
		return false;
	if (!take_number(input, 2, &starts))
		return false;

	memset(&current, 255, sizeof(current));
	for (unsigned context = 0; context < BCPACK_CONTEXTS; context++) {
		if (starts >> context & 1 &&
		    !take_distribution(input, dstor_bcpack_table_book(table), &current))
			return false;
		contexts[context] = current;
	}
	tables->is_certain[table] = !starts;
	store_contexts(contexts, tables->bounds[table][0], BCPACK_CONTEXTS);
	return true;
}

static bool take_index_table(struct input *input, const struct bcpack_pass *pass, struct index_table *table)
{
	struct bcpack_distribution contexts[BCPACK_INDEX_CONTEXTS_MAX];
	uint8_t depths[BCPACK_CLASSES / 2];

	memset(contexts, 255, sizeof(contexts));
	if (!take_taps(input, table) || !take(input, depths, sizeof(depths)))
		return false;

	for (unsigned class = 0; class < BCPACK_CLASSES; class ++) {
		unsigned depth = depths[class / 2] >> class % 2 * 4 & 15, count = 1U << depth >> 1;

		if (!count)
			continue;
		if (count > BCPACK_LEVELS || table->context_count + count > BCPACK_INDEX_CONTEXTS_MAX ||
		    !pass->class_bits[class])
			return false;
		table->first_context[class] = (uint8_t)table->context_count;
		table->level_mask[class] = (uint8_t)(count - 1);

		/* With a level's bits reversed, a mask keeps its top ones. */
		for (unsigned i = 0; i < count; i++)
			if (!take_distribution(input, pass->class_bits[class] - 2,
					       &contexts[table->context_count +
							 reversed_levels[i * BCPACK_LEVELS / count]]))
				return false;
		table->context_count += count;
	}
	for (unsigned first = 0; first < table->context_count; first += 16)
		store_contexts(&contexts[first], &table->bounds[0][first], BCPACK_INDEX_CONTEXTS_MAX);
	for (unsigned symbol = 0; symbol < BOUNDS_MAX; symbol++)
		prepare_long(table->bounds[symbol], BCPACK_INDEX_CONTEXTS_MAX);
	return true;
}

static bool take_tables(struct input *input, const struct bcpack_pass *pass, struct tables *tables)
{
	uint32_t is_signed = 0, present;

	if (pass->type == BCPACK_PASS_BC4 && (!take_number(input, 1, &is_signed) || is_signed > 1))
		return false;
	if (!take_number(input, 4, &present) || present >> BCPACK_TABLES)
		return false;

	tables->is_signed = is_signed;
	tables->has_far = present & (1U << BCPACK_TABLE_FAR_LANES | 1U << BCPACK_TABLE_FAR_STEPS);
	memset(tables->is_certain, true, sizeof(tables->is_certain));
	memset(tables->features, 0, sizeof(tables->features));
	memset(tables->indices, 0, sizeof(tables->indices));
	for (unsigned set = 0; set < 2; set++)
		memset(tables->indices[set].first_context, 128, BCPACK_CLASSES);
	for (; present; present &= present - 1) {
		unsigned table = __builtin_ctz(present);

		if (table < BCPACK_TABLE_INDICES
			    ? !take_plain_table(input, tables, table)
			    : !take_index_table(input, pass, &tables->indices[table - BCPACK_TABLE_INDICES]))
			return false;
	}
	return true;
}
