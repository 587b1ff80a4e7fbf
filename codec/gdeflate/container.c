#include "codec/gdeflate/container.h"

#include "base/util.h"

#include <endian.h>
#include <string.h>

static uint32_t word_at(const uint8_t *source, size_t index)
{
	uint32_t word;

	memcpy(&word, source + index * sizeof(word), sizeof(word));
	return le32toh(word);
}

static uint32_t table_entry(const struct dstor_gdeflate_container *container, uint32_t index)
{
	return word_at(container->source + GDEFLATE_HEADER_BYTES, index);
}

static uint32_t table_end(const struct dstor_gdeflate_container *container)
{
	return GDEFLATE_HEADER_BYTES + container->tile_count * GDEFLATE_WORD_BYTES;
}

static enum dstor_flaw refuse(enum dstor_flaw flaw, uint32_t value, uint32_t *detail)
{
	*detail = value;
	return flaw;
}

static enum dstor_flaw parse_header(struct dstor_gdeflate_container *container, uint32_t *detail)
{
	uint32_t id = container->source[0], complement = container->source[1];
	uint32_t count = word_at(container->source, 0) >> 16, sizes = word_at(container->source, 1);
	uint32_t size_index = sizes % (1U << GDEFLATE_LAST_TILE_SHIFT);
	uint32_t last_size = sizes % (1U << GDEFLATE_RESERVED_SHIFT) >> GDEFLATE_LAST_TILE_SHIFT;

	if (id != GDEFLATE_ID && id != GDEFLATE_OTHER_ID)
		return refuse(DSTOR_FLAW_GDEFLATE_ID, id, detail);
	if (complement != (id ^ 0xff))
		return refuse(DSTOR_FLAW_GDEFLATE_COMPLEMENT, complement, detail);
	if (size_index != GDEFLATE_TILE_SIZE_INDEX)
		return refuse(DSTOR_FLAW_GDEFLATE_TILE_SIZE, size_index, detail);
	if (last_size > (count ? GDEFLATE_TILE_BYTES : 0))
		return refuse(DSTOR_FLAW_GDEFLATE_LAST_TILE_SIZE, last_size, detail);
	if (sizes >> GDEFLATE_RESERVED_SHIFT)
		return refuse(DSTOR_FLAW_GDEFLATE_RESERVED, sizes >> GDEFLATE_RESERVED_SHIFT, detail);

	container->tile_count = count;
	container->size = count * GDEFLATE_TILE_BYTES - (last_size ? GDEFLATE_TILE_BYTES - last_size : 0);
	return DSTOR_FLAW_NONE;
}

struct dstor_gdeflate_tile dstor_gdeflate_tile(const struct dstor_gdeflate_container *container,
					       uint32_t index)
{
	uint32_t start = index ? table_entry(container, index) : 0, offset = index * GDEFLATE_TILE_BYTES;
	bool last = index + 1 == container->tile_count;

	return (struct dstor_gdeflate_tile){
		.source_offset = table_end(container) + start,
		.source_size = last ? table_entry(container, 0) : table_entry(container, index + 1) - start,
		.offset = offset,
		.size = (uint32_t)dstor_min(container->size - offset, GDEFLATE_TILE_BYTES),
	};
}

enum dstor_flaw dstor_gdeflate_parse(const uint8_t *source, uint32_t source_size, uint32_t size,
				     struct dstor_gdeflate_container *container, uint32_t *detail)
{
	*container = (struct dstor_gdeflate_container){.source = source};
	if (source_size < GDEFLATE_HEADER_BYTES)
		return DSTOR_FLAW_CORRUPT;

	enum dstor_flaw flaw = parse_header(container, detail);
	uint64_t end = table_end(container);

	if (flaw)
		return flaw;
	if (container->size != size)
		return refuse(container->size < size ? DSTOR_FLAW_OUTPUT_SHORT : DSTOR_FLAW_OUTPUT_LONG,
			      container->size, detail);
	if (end > source_size)
		return DSTOR_FLAW_CORRUPT;

	for (uint32_t index = 0; index < container->tile_count; index++) {
		uint32_t bytes = dstor_gdeflate_tile(container, index).source_size;

		if (bytes < GDEFLATE_TILE_SOURCE_MIN || bytes > GDEFLATE_TILE_SOURCE_MAX ||
		    bytes % GDEFLATE_WORD_BYTES)
			return refuse(DSTOR_FLAW_GDEFLATE_TABLE, bytes, detail);
		end += bytes;
	}
	/* Microsoft's decoders go by the table alone, so a title's sizes may include padding. */
	return end > source_size ? DSTOR_FLAW_CORRUPT : DSTOR_FLAW_NONE;
}
