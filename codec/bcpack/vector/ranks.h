/* The rank of each pixel. */
#pragma once

#include "codec/bcpack/vector/lines.h"

INLINE union row *canvas_at(struct canvas *canvas, int x, int y)
{
	return &canvas->positions[y + 2][x + 2];
}

INLINE bytes is_outside(const struct heads *heads, size_t v, int x, int y, unsigned subset)
{
	return ~mask_of(is(heads->partition[y].v[v] & all(3U << 2 * x), subset << 2 * x));
}

/* What is added to a line's low and high endpoints: a p-bit, or else half a step. */
struct rises {
	struct levels low, high;
};

INLINE struct rises rises_of(const struct decoder *decoder, size_t v, unsigned subset, unsigned channel,
			     bool has_p_bits, bool is_wide)
{
	static const uint8_t low_rises[16] = {255, 0, 0, 0, 255, 255, 0, 0, 0, 255, 0, 255, 0, 255, 0, 255};
	static const uint8_t high_rises[16] = {255, 0, 0, 0, 255, 255, 0, 0, 0, 0, 255, 255, 0, 0, 255, 255};
	struct levels half_step = halve(load(&decoder->heads.step[channel], v), is_wide);

	if (is_wide || !has_p_bits)
		return (struct rises){half_step, half_step};

	bytes type = look_up(decoder->lookups->parity, decoder->heads.mode.v[v]);
	bytes index = shift_up(type, 2) + decoder->lines.parity[subset].v[v];

	return (struct rises){of_bytes(as_bytes(half_step) & look_up(low_rises, index)),
			      of_bytes(as_bytes(half_step) & look_up(high_rises, index))};
}

/* The half's lanes on a scale of 16 bits. */
INLINE words full_scale(struct levels a, unsigned half, bool is_wide)
{
	return is_wide ? a.half[half] : widen_up(as_bytes(a), half);
}

struct frame {
	struct levels floor, span;
	words gain[2];
};

INLINE bytes positions_of(const struct frame *frame, struct levels green, bool is_wide)
{
	struct levels rise = least_level(level_excess(green, frame->floor, is_wide), frame->span, is_wide);

	return (bytes)(high_product(full_scale(rise, 0, is_wide), frame->gain[0]) |
		       high_product(full_scale(rise, 1, is_wide), frame->gain[1]) << 8);
}

INLINE struct frame take_frame(struct decoder *decoder, size_t v, unsigned subset, bool has_p_bits,
			       bool is_wide)
{
	struct rises rises = rises_of(decoder, v, subset, DSTOR_BC_GREEN, has_p_bits, is_wide);
	struct frame frame = {
		.floor = plus(load(&decoder->lines.low[subset][DSTOR_BC_GREEN], v), rises.low, is_wide)};
	struct levels span =
		level_excess(plus(load(&decoder->lines.high[subset][DSTOR_BC_GREEN], v), rises.high, is_wide),
			     frame.floor, is_wide);

	store(&decoder->canvas.floor[subset], v, frame.floor, is_wide);
	store(&decoder->canvas.span[subset], v, span, is_wide);

	/* In bytes, any span up to 1 gives the same positions. */
	frame.span = most_level(span, all_levels(is_wide ? BCPACK_SPAN_MIN : 1, is_wide), is_wide);
	EACH_HALF(half)
		frame.gain[half] = divide(BCPACK_GAIN, full_scale(frame.span, half, is_wide));
	return frame;
}

/* The first subset fills all of the borders, and each later one takes over its part. */
INLINE void fill_borders_of(struct decoder *decoder, unsigned subset, bool is_first, bool is_wide)
{
	struct canvas *canvas = &decoder->canvas;
	bool has_p_bits = decoder->pass->type == BCPACK_PASS_BC7;

	decoder->active = decoder->heads.with_subset[subset];
	EACH_VECTOR(decoder, v) {
		struct frame frame = take_frame(decoder, v, subset, has_p_bits, is_wide);

		FOR_UNROLLED(int i = 0; i < 4; i++) {
			bytes left = positions_of(&frame, load(&decoder->lines.left[i], v), is_wide);
			bytes up = positions_of(&frame, load(&decoder->summaries.bottom[i], v), is_wide);

			if (!is_first && !i)
				continue;
			if (!is_first) {
				left = blend(is_outside(&decoder->heads, v, 0, i, subset),
					     canvas_at(canvas, -1, i)->v[v], left);
				up = blend(is_outside(&decoder->heads, v, i, 0, subset),
					   canvas_at(canvas, i, -1)->v[v], up);
			}
			canvas_at(canvas, -1, i)->v[v] = canvas_at(canvas, -2, i)->v[v] = left;
			canvas_at(canvas, i, -1)->v[v] = canvas_at(canvas, i, -2)->v[v] = up;
			if (i == 0)
				canvas_at(canvas, -1, -1)->v[v] = mean(left, up);
			if (i == 3)
				canvas_at(canvas, 4, -1)->v[v] = up;
		}
	}
}

INLINE struct levels green_of(struct levels floor, struct levels span, bytes position, bool is_wide)
{
	words rises[2];

	EACH_HALF(half)
		rises[half] = is_wide ? high_product(widen_up(position, half) * 17,
						     wide_sum(span.half[half], wide_all(1)))
				      : widen(position, half) *
						(words)settle((bytes)(widen(as_bytes(span), half) * 17 + 17));
	return plus(floor,
		    is_wide ? (struct levels){{rises[0], rises[1]}}
			    : of_bytes(high_bytes(rises[0], rises[1])),
		    is_wide);
}

INLINE void summarise_edges_of(struct decoder *decoder, unsigned subset, bool is_first, bool is_wide)
{
	struct summaries *summaries = &decoder->summaries;
	const struct heads *heads = &decoder->heads;
	struct canvas *canvas = &decoder->canvas;

	decoder->active = heads->with_subset[subset];
	EACH_VECTOR(decoder, v) {
		struct levels floor = load(&canvas->floor[subset], v), span = load(&canvas->span[subset], v);
		bytes idle = heads->lacks[0].v[v];

		FOR_UNROLLED(int i = 0; i < 4; i++) {
			struct levels right = green_of(floor, span, canvas_at(canvas, 3, i)->v[v], is_wide);
			struct levels bottom =
				i == 3 ? right
				       : green_of(floor, span, canvas_at(canvas, i, 3)->v[v], is_wide);

			store_unless(is_first ? idle : is_outside(heads, v, 3, i, subset),
				     &summaries->right[i], v, right, is_wide);
			store_unless(is_first ? idle : is_outside(heads, v, i, 3, subset),
				     &summaries->bottom[i], v, bottom, is_wide);
		}
	}
}

INLINE bytes extent_of(const struct decoder *decoder, size_t v, unsigned set, bool has_p_bits, bool is_wide)
{
	const struct heads *heads = &decoder->heads;
	const struct lines *lines = &decoder->lines;
	struct rises rises = rises_of(decoder, v, 0, DSTOR_BC_GREEN, has_p_bits, is_wide);
	bytes extent = {0};

	/* Where the two rises differ, all channels have one step. Elsewhere they cancel out. */
	struct levels rise = minus(rises.high, rises.low, is_wide);
	struct levels low_rise = level_excess(rises.low, rises.high, is_wide),
		      high_rise = plus(low_rise, rise, is_wide);

	for (unsigned channel = 0; channel < decoder->pass->channels; channel++) {
		bytes own = top_bytes(distance(plus(load(&lines->low[0][channel], v), low_rise, is_wide),
					       plus(load(&lines->high[0][channel], v), high_rise, is_wide),
					       is_wide),
				      is_wide);

		if (channel == DSTOR_BC_ALPHA)
			own &= ~heads->lacks_alpha.v[v];
		if (heads->any_dual)
			own &= heads->in_set_1[channel].v[v] ^ all(set ? 0 : 255);
		extent = most(extent, own);
	}
	return extent;
}

/* Gives the most bits that a rank has. */
INLINE unsigned choose_classes(struct decoder *decoder, unsigned set, bool is_wide)
{
	const struct index_table *table = &decoder->tables->indices[set];
	const struct heads *heads = &decoder->heads;
	struct canvas *canvas = &decoder->canvas;
	bool by_bits = decoder->pass->mode_count > 1, has_p_bits = decoder->pass->type == BCPACK_PASS_BC7;
	bytes most_bits = {0};

	EACH_VECTOR(decoder, v) {
		bytes bits = heads->rank_bits[set].v[v],
		      extent = extent_of(decoder, v, set, has_p_bits, is_wide);
		bytes ramp = by_bits ? excess(bits, all(2)) : decoder->lines.parity[0].v[v];
		bytes grade = most(look_up(dstor_bcpack_extent_grades[0], least(extent, all(15))),
				   look_up(dstor_bcpack_extent_grades[1], extent >> 4));
		bytes class = look_up_in(decoder->lookups->classes, 48, shift_up(ramp, 4) + grade);
		bytes idle = heads->lacks[0].v[v] | mask_of(is(bits, 0));

		canvas->ramp.v[v] = shift_up(ramp, 3);
		canvas->first_context.v[v] =
			pick(equal(idle, all(0)), look_up(table->first_context, class), all(128));
		canvas->level_mask.v[v] = look_up(table->level_mask, class);
		most_bits = most(most_bits, bits);
	}
	return bits_of(is(most_bits, 4)) ? 4 : bits_of(is(most_bits, 3)) ? 3 : 2;
}

/*
 * A stream is checked, and a patch written, all at once, which would wait for memory. So each pixel's turn
 * fetches a few lines: more at a time would stall too.
 */
INLINE void fetch_lines(struct unfetched *unfetched, unsigned count)
{
	if (unfetched->next >= unfetched->end)
		return;
	FOR_UNROLLED(unsigned i = 0; i < count; i++, unfetched->next += 64)
		/* NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer may not pass its object */
		__builtin_prefetch((const void *)unfetched->next, 0, 2);
}

INLINE void read_pixels_of(struct decoder *decoder, unsigned set, unsigned bits, size_t contexts)
{
	/* By a signed level, which has the top bit of the unsigned one flipped. */
	static const uint8_t reversed[BCPACK_LEVELS] = {1, 9, 5, 13, 3, 11, 7, 15, 0, 8, 4, 12, 2, 10, 6, 14};
	static const int taps[BCPACK_TAPS] = {-1, -CANVAS_PITCH,    -CANVAS_PITCH - 1, -CANVAS_PITCH + 1,
					      -2, -2 * CANVAS_PITCH};
	static const uint8_t places[DSTOR_BC_PIXELS] = {
		FOUR_FROM(2 * CANVAS_PITCH + 2), FOUR_FROM(3 * CANVAS_PITCH + 2),
		FOUR_FROM(4 * CANVAS_PITCH + 2), FOUR_FROM(5 * CANVAS_PITCH + 2)};
	const struct index_table *table = &decoder->tables->indices[set];
	const struct pass_lookups *lookups = decoder->lookups;
	struct canvas *canvas = &decoder->canvas;
	bytes products[BCPACK_TAPS];

	FOR_UNROLLED(unsigned i = 0; i < BCPACK_TAPS; i++)
		products[i] = repeat(table->products[i]);
	for (size_t pixel = 0; pixel < DSTOR_BC_PIXELS; pixel++) {
		union row *here = (union row *)canvas->positions + places[pixel];
		union row *ranks = &decoder->ranks[set][pixel];

		fetch_lines(&decoder->output, 2);
		fetch_lines(&decoder->next_source, 1);
		EACH_VECTOR(decoder, v) {
			bytes total = {0};

			FOR_UNROLLED(unsigned i = BCPACK_TAPS; i--;)
				total += shuffle(products[i], here[taps[i]].v[v]);

			bytes level = look_up(reversed, signed_sum(total, total) >> 4);

			decoder->context.v[v] =
				canvas->first_context.v[v] + (level & canvas->level_mask.v[v]);
		}
		EACH_VECTOR(decoder, v) {
			bytes rank = ranks->v[v] =
				read_symbol(decoder, v, table->bounds[0], BCPACK_INDEX_CONTEXTS_MAX, contexts,
					    bits, decoder->context.v[v]);

			/* The pixel above right of the last column is the one above. */
			here[0].v[v] = here[1].v[v] =
				bits < 4 ? look_up(lookups->short_positions, canvas->ramp.v[v] + rank)
					 : look_up_in(lookups->positions, 32, canvas->ramp.v[v] + rank);
		}
	}
}

INLINE void read_pixels_with(struct decoder *decoder, unsigned set, unsigned bits)
{
	unsigned contexts = decoder->tables->indices[set].context_count;

	if (contexts <= 16)
		read_pixels_of(decoder, set, bits, 16);
	else if (contexts <= 32)
		read_pixels_of(decoder, set, bits, 32);
	else if (contexts <= 48)
		read_pixels_of(decoder, set, bits, 48);
	else
		read_pixels_of(decoder, set, bits, 64);
}

static void read_pixels(struct decoder *decoder, unsigned set, unsigned bits)
{
	if (bits == 2)
		read_pixels_with(decoder, set, 2);
	else if (bits == 3)
		read_pixels_with(decoder, set, 3);
	else
		read_pixels_with(decoder, set, 4);
}

INLINE void read_ranks(struct decoder *decoder, bool is_wide)
{
	fill_borders_of(decoder, 0, true, is_wide);
	for (unsigned subset = 1; subset < decoder->heads.most_subsets; subset++)
		fill_borders_of(decoder, subset, false, is_wide);
	decoder->active = decoder->heads.with_subset[0];
	read_pixels(decoder, 0, choose_classes(decoder, 0, is_wide));
	summarise_edges_of(decoder, 0, true, is_wide);
	for (unsigned subset = 1; subset < decoder->heads.most_subsets; subset++)
		summarise_edges_of(decoder, subset, false, is_wide);

	decoder->active = decoder->heads.with_subset[0];
	if (!is_wide && decoder->heads.any_dual) {
		fill((union row *)decoder->canvas.positions,
		     sizeof(decoder->canvas.positions) / sizeof(union row), BCPACK_MIDDLE);
		read_pixels(decoder, 1, choose_classes(decoder, 1, is_wide));
	}
}
