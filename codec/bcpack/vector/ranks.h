/* The rank of each pixel. */
#pragma once

#include "codec/bcpack/vector/lines.h"

INLINE bytes positions_of(const struct canvas *canvas, size_t v, const struct wide_row *green,
			  const words *gain)
{
	words positions[2];

	EACH_HALF(half)
		positions[half] =
			high_product(wide_least(wide_excess(green->v[v][half], canvas->floor.v[v][half]),
						canvas->span.v[v][half]),
				     gain[half]);
	return (bytes)(positions[0] | positions[1] << 8);
}

INLINE void frame_subsets(struct decoder *decoder, size_t v, const words *gain)
{
	struct canvas *canvas = &decoder->canvas;
	flags is_split = greater(decoder->heads.subsets.v[v], all(1));

	for (unsigned subset = 0; subset < decoder->heads.most_subsets; subset++) {
		bytes low = positions_of(canvas, v, &decoder->lines.green_low[subset], gain);
		bytes high = positions_of(canvas, v, &decoder->lines.green_high[subset], gain);
		bytes base = least(low, all(BCPACK_TOP - BCPACK_WIDTH_MIN)) & mask_of(is_split);
		bytes width =
			pick(is_split, most(excess(high, base), all(BCPACK_WIDTH_MIN)), all(BCPACK_TOP));
		words even = divide(BCPACK_TOP * 2048, widen(width, 0)),
		      odd = divide(BCPACK_TOP * 2048, widen(width, 1));

		canvas->base[subset].v[v] = base;
		canvas->width[subset].v[v] = width;
		canvas->gain[subset][0].v[v] = low_bytes(even, odd);
		canvas->gain[subset][1].v[v] = high_bytes(even, odd);
	}
}

static void frame_green(struct decoder *decoder)
{
	const struct lines *lines = &decoder->lines;
	struct canvas *canvas = &decoder->canvas;
	unsigned subsets = decoder->heads.most_subsets;

	EACH_VECTOR(decoder, v) {
		words gain[2];

		EACH_HALF(half) {
			words floor = lines->green_low[0].v[v][half],
			      ceiling = lines->green_high[0].v[v][half];

			for (unsigned subset = 1; subset < subsets; subset++) {
				words is_present = widen_mask(has_subset(&decoder->heads, v, subset), half);

				floor = wide_least(floor, lines->green_low[subset].v[v][half] | ~is_present);
				ceiling =
					wide_most(ceiling, lines->green_high[subset].v[v][half] & is_present);
			}
			canvas->floor.v[v][half] = floor;
			canvas->span.v[v][half] =
				wide_most(wide_excess(ceiling, floor), wide_all(BCPACK_SPAN_MIN));
			gain[half] = divide(BCPACK_TOP * 65536 + 32768, canvas->span.v[v][half]);
		}
		FOR_UNROLLED(unsigned i = 0; i < 4; i++) {
			canvas->positions[1 + i][0].v[v] = positions_of(canvas, v, &lines->left[i], gain);
			canvas->positions[0][1 + i].v[v] = positions_of(canvas, v, &lines->up[i], gain);
		}
		canvas->positions[0][0].v[v] =
			mean(canvas->positions[1][0].v[v], canvas->positions[0][1].v[v]);
		if (subsets > 1)
			frame_subsets(decoder, v, gain);
	}
}

/* Gives the most bits that a rank has. */
static unsigned choose_classes(struct decoder *decoder, unsigned set)
{
	const struct index_table *table = &decoder->tables->indices[set];
	const struct heads *heads = &decoder->heads;
	struct canvas *canvas = &decoder->canvas;
	bool by_bits = decoder->pass->mode_count > 1;
	bytes most_bits = {0};

	EACH_VECTOR(decoder, v) {
		bytes bits = heads->rank_bits[set].v[v] & heads->has_fields.v[v];
		bytes first_weight = times_4(by_bits ? excess(bits, all(2)) : decoder->lines.parity[0].v[v]);

		first_weight += first_weight;

		bytes extent = grade(dstor_bcpack_extent_grades, decoder->lines.extent[set].v[v]);
		bytes class = look_up(decoder->lookups->classes, 64, first_weight + first_weight + extent);

		canvas->first_weight.v[v] = first_weight;
		canvas->first_context.v[v] = look_up(table->first_context, 16, class);
		canvas->level_mask.v[v] = look_up(table->level_mask, 16, class);
		canvas->is_live.v[v] =
			look_up(table->has_contexts, 16, class) & mask_of(greater(bits, all(0)));
		most_bits = most(most_bits, bits);
	}
	return bits_of(is(most_bits, 4)) ? 4 : bits_of(is(most_bits, 3)) ? 3 : 2;
}

/* Which subset a pixel is in, unless the step has just one. */
struct membership {
	flags in_1, in_2;
	unsigned subsets;
};

INLINE struct membership membership_of(const struct heads *heads, size_t v, unsigned pixel, unsigned subsets)
{
	bytes partition = heads->partition[pixel / 4].v[v];

	return (struct membership){has_bit(partition, 1U << pixel % 4 * 2),
				   has_bit(partition, 2U << pixel % 4 * 2), subsets};
}

INLINE bytes of_subset(struct membership in, bytes first, bytes second, bytes third)
{
	bytes chosen = in.subsets > 1 ? pick(in.in_1, second, first) : first;

	return in.subsets > 2 ? pick(in.in_2, third, chosen) : chosen;
}

INLINE bytes row_of_subset(struct membership in, const union row *rows, size_t stride, size_t v)
{
	return of_subset(in, rows[0].v[v], rows[stride].v[v], rows[2 * stride].v[v]);
}

struct predictor {
	bytes weights[BCPACK_TAPS / 2];
	words bias;
};

INLINE void choose_contexts(struct decoder *decoder, const struct predictor *predictor, unsigned pixel,
			    unsigned subsets)
{
	const struct canvas *canvas = &decoder->canvas;
	size_t x = pixel % 4, y = pixel / 4;
	const union row *here = &canvas->positions[0][0] + 5 * (y + 1) + x + 1;
	const union row *rows[BCPACK_TAPS] = {here - 1,		  here - 5,	      here - 6,
					      here - 5 + (x < 3), here - 1 - (x > 0), here - 5 - 5 * (y > 0)};

	EACH_VECTOR(decoder, v) {
		struct membership in = membership_of(&decoder->heads, v, pixel, subsets);
		bytes taps[BCPACK_TAPS];
		words levels[2];

		FOR_UNROLLED(unsigned i = 0; i < BCPACK_TAPS; i++) {
			taps[i] = rows[i]->v[v];
			if (subsets > 1)
				taps[i] = least(excess(taps[i], row_of_subset(in, canvas->base, 1, v)),
						row_of_subset(in, canvas->width, 1, v));
		}
		EACH_HALF(half) {
			words total = weigh(taps[0], taps[1], predictor->weights[0], half) +
				      weigh(taps[2], taps[3], predictor->weights[1], half) +
				      weigh(taps[4], taps[5], predictor->weights[2], half);

			if (subsets > 1)
				total = signed_high_product(
					total,
					(words)zip(row_of_subset(in, &canvas->gain[0][0], 2, v),
						   row_of_subset(in, &canvas->gain[0][1], 2, v), half));
			else
				total = (words)((signed_words)total >> 5);
			levels[half] = (words)((signed_words)(total + predictor->bias) >> 4);
		}

		bytes level = look_up(reversed_levels, 16,
				      least(unzip(levels[0], levels[1]), all(BCPACK_LEVELS - 1)));

		decoder->context.v[v] = canvas->first_context.v[v] + (level & canvas->level_mask.v[v]);
	}
}

INLINE void place_pixel(struct decoder *decoder, const union row *ranks, unsigned pixel, unsigned bits,
			unsigned subsets)
{
	struct canvas *canvas = &decoder->canvas;
	const uint8_t *table = subsets > 1 ? decoder->lookups->weights : decoder->lookups->positions;
	union row *positions = &canvas->positions[1 + pixel / 4][1 + pixel % 4];

	EACH_VECTOR(decoder, v) {
		bytes position = look_up(table, bits == 4 ? 32 : 16, canvas->first_weight.v[v] + ranks->v[v]);

		if (subsets > 1) {
			struct membership in = membership_of(&decoder->heads, v, pixel, subsets);
			bytes width = row_of_subset(in, canvas->width, 1, v);

			position = row_of_subset(in, canvas->base, 1, v) +
				   high_bytes(widen(position, 0) * widen(width, 0) + 128,
					      widen(position, 1) * widen(width, 1) + 128);
		}
		positions->v[v] = position;
	}
}

INLINE void read_pixels_of(struct decoder *decoder, unsigned set, unsigned bits, unsigned contexts,
			   unsigned subsets)
{
	const struct index_table *table = &decoder->tables->indices[set];
	struct predictor predictor = {.bias = wide_all(table->taps[BCPACK_TAPS])};

	FOR_UNROLLED(unsigned i = 0; i < BCPACK_TAPS / 2; i++)
		predictor.weights[i] = zip(all(table->taps[2 * i]), all(table->taps[2 * i + 1]), 0);

	for (unsigned pixel = 0; pixel < DSTOR_BC_PIXELS; pixel++) {
		union row *ranks = &decoder->ranks[set][pixel];

		if (subsets == 1)
			choose_contexts(decoder, &predictor, pixel, 1);
		else if (subsets == 2)
			choose_contexts(decoder, &predictor, pixel, 2);
		else
			choose_contexts(decoder, &predictor, pixel, 3);
		EACH_VECTOR(decoder, v)
			ranks->v[v] =
				read_symbol(decoder, v, table->last[0], BCPACK_INDEX_CONTEXTS_MAX, contexts,
					    bits, decoder->context.v[v], decoder->canvas.is_live.v[v]);
		if (subsets == 1)
			place_pixel(decoder, ranks, pixel, bits, 1);
		else
			place_pixel(decoder, ranks, pixel, bits, 3);
	}
}

INLINE void read_pixels_with(struct decoder *decoder, unsigned set, unsigned bits, unsigned subsets)
{
	unsigned contexts = decoder->tables->indices[set].context_count;

	if (contexts <= 16)
		read_pixels_of(decoder, set, bits, 16, subsets);
	else if (contexts <= 32)
		read_pixels_of(decoder, set, bits, 32, subsets);
	else
		read_pixels_of(decoder, set, bits, 64, subsets);
}

static void read_pixels(struct decoder *decoder, unsigned set, unsigned subsets)
{
	unsigned bits = choose_classes(decoder, set);

	if (bits == 2)
		read_pixels_with(decoder, set, 2, subsets);
	else if (bits == 3)
		read_pixels_with(decoder, set, 3, subsets);
	else
		read_pixels_with(decoder, set, 4, subsets);
}

INLINE void summarise_edge(const struct canvas *canvas, size_t v, struct wide_row *edge,
			   const union row *positions, const words *has_fields)
{
	EACH_HALF(half) {
		words above_floor = high_product(widen(positions->v[v], half) * (65535 / BCPACK_TOP),
						 canvas->span.v[v][half]);

		edge->v[v][half] = wide_blend(
			has_fields[half], wide_sum(canvas->floor.v[v][half], above_floor), edge->v[v][half]);
	}
}

static void read_ranks(struct decoder *decoder)
{
	struct canvas *canvas = &decoder->canvas;

	frame_green(decoder);
	read_pixels(decoder, 0, decoder->heads.most_subsets);
	EACH_VECTOR(decoder, v) {
		words has_fields[2] = {widen_mask(decoder->heads.has_fields.v[v], 0),
				       widen_mask(decoder->heads.has_fields.v[v], 1)};

		FOR_UNROLLED(unsigned i = 0; i < 4; i++) {
			summarise_edge(canvas, v, &decoder->summaries.right[i], &canvas->positions[1 + i][4],
				       has_fields);
			summarise_edge(canvas, v, &decoder->summaries.bottom[i], &canvas->positions[4][1 + i],
				       has_fields);
		}
	}
	if (decoder->heads.any_dual) {
		memset(canvas->positions, BCPACK_TOP / 2, sizeof(canvas->positions));
		read_pixels(decoder, 1, 1);
	}
}
