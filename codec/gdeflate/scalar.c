/* The decoder to read: one turn at a time, as docs/gdeflate.md has it. The vector ones must agree with it. */
#include "codec/gdeflate/blocks.h"

/* Output that a lane has reserved. */
struct match {
	uint8_t *place;
	uint32_t length; /* 0 if none is pending */
};

static void decode_stored(struct gdeflate_lanes *lanes, uint8_t *output, size_t size)
{
	for (size_t i = 0; i < size; i++)
		output[i] = (uint8_t)gdeflate_turn(lanes, i % GDEFLATE_LANES, 8);
}

/* Matches finish in the order of their places, so all that lies before this one is there. */
static bool finish_match(struct gdeflate_lanes *lanes, unsigned lane, const struct gdeflate_codes *codes,
			 const uint8_t *start, struct match *match)
{
	uint32_t entry = gdeflate_entry(&codes->distance, codes->table + GDEFLATE_DISTANCE_TABLE,
					gdeflate_peek(lanes, lane));
	uint32_t distance = gdeflate_entry_turn(lanes, lane, entry);

	if (entry & GDEFLATE_ENTRY_INVALID || distance > match->place - start)
		return false;
	for (uint8_t *to = match->place, *end = to + match->length; to < end; to++)
		*to = *(to - distance);
	match->length = 0;
	return true;
}

static bool decode_coded(struct gdeflate_lanes *lanes, const struct gdeflate_codes *codes,
			 struct gdeflate_output *output)
{
	struct match matches[GDEFLATE_LANES] = {0};
	unsigned lane = 0;

	for (;; lane = (lane + 1) % GDEFLATE_LANES) {
		if (matches[lane].length) {
			if (!finish_match(lanes, lane, codes, output->start, &matches[lane]))
				return false;
			continue;
		}

		uint32_t entry = gdeflate_entry(&codes->litlen, codes->table, gdeflate_peek(lanes, lane));
		uint32_t value = gdeflate_entry_turn(lanes, lane, entry);

		if (entry & GDEFLATE_ENTRY_LITERAL && output->next < output->end) {
			*output->next++ = (uint8_t)value;
		} else if (entry & GDEFLATE_ENTRY_LENGTH && value <= output->end - output->next) {
			matches[lane] = (struct match){output->next, value};
			output->next += value;
		} else if (entry & GDEFLATE_ENTRY_END) {
			break;
		} else {
			return false;
		}
	}
	for (unsigned turn = 1; turn < GDEFLATE_LANES; turn++) {
		lane = (lane + 1) % GDEFLATE_LANES;
		if (matches[lane].length && !finish_match(lanes, lane, codes, output->start, &matches[lane]))
			return false;
	}
	return true;
}

const struct gdeflate_blocks dstor_gdeflate_scalar = {decode_stored, decode_coded};
