/* Stands in for the reference GDeflate library, with our codec. $PEER_FAULT makes it "encode" or "decode"
 * wrongly. */
#include "base/util.h"
#include "bench/codec/reference.h"
#include "codec/compress.h"
#include "codec/gdeflate/decode.h"
#include "codec/gdeflate/format.h"

#include <string.h>

enum {
	CONTAINER = GDEFLATE_HEADER_BYTES + GDEFLATE_WORD_BYTES
};

#pragma GCC visibility push(default)
void *libdeflate_alloc_gdeflate_compressor(int level);
size_t libdeflate_gdeflate_compress(void *compressor, const void *bytes, size_t size,
				    struct reference_page *page, size_t page_count);
void libdeflate_free_gdeflate_compressor(void *compressor);
void *libdeflate_alloc_gdeflate_decompressor(void);
int libdeflate_gdeflate_decompress(void *decompressor, struct reference_page *page, size_t page_count,
				   uint8_t *bytes, size_t size, size_t *size_out);
void libdeflate_free_gdeflate_decompressor(void *decompressor);
#pragma GCC visibility pop

static bool has_fault(const char *name)
{
	const char *fault = getenv("PEER_FAULT");

	return fault && strcmp(fault, name) == 0;
}

/* At level 1 whatever is asked, so that its streams can be told from ours. */
void *libdeflate_alloc_gdeflate_compressor(int level)
{
	struct dstor_compressor *compressor;

	(void)level;
	return dstor_compressor_new(DSTOR_COMPRESSION_GDEFLATE, 1, &compressor) < 0 ? NULL : compressor;
}

size_t libdeflate_gdeflate_compress(void *compressor, const void *bytes, size_t size,
				    struct reference_page *page, size_t page_count)
{
	uint8_t *tile = page->room;
	ssize_t stream_size = dstor_compressor_run(compressor, bytes, size, tile, page->size);

	if (page_count != 1 || stream_size < CONTAINER)
		return 0;
	page->size = (size_t)stream_size - CONTAINER;
	memmove(tile, tile + CONTAINER, page->size);
	if (has_fault("encode"))
		tile[0] |= 6;
	return page->size;
}

void libdeflate_free_gdeflate_compressor(void *compressor)
{
	dstor_compressor_free(compressor);
}

/* Room for a stream around a tile. */
void *libdeflate_alloc_gdeflate_decompressor(void)
{
	return malloc(CONTAINER + GDEFLATE_TILE_SOURCE_MAX);
}

int libdeflate_gdeflate_decompress(void *decompressor, struct reference_page *page, size_t page_count,
				   uint8_t *bytes, size_t size, size_t *size_out)
{
	const uint32_t container[] = {0x1fb04, (uint32_t)size << GDEFLATE_LAST_TILE_SHIFT | 1,
				      (uint32_t)page->size};
	uint32_t detail;

	memcpy(mempcpy(decompressor, container, CONTAINER), page->data, page->size);

	bool failed =
		dstor_gdeflate_decode(DSTOR_SIMD_SCALAR, decompressor, (uint32_t)(CONTAINER + page->size),
				      bytes, (uint32_t)size, &detail);

	bytes[size - 1] ^= has_fault("decode");
	return failed || page_count != 1 || size_out;
}

void libdeflate_free_gdeflate_decompressor(void *decompressor)
{
	free(decompressor);
}
