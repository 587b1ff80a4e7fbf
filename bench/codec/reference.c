#include "bench/codec/reference.h"

#include "base/error.h"
#include "base/util.h"
#include "bench/library.h"
#include "codec/gdeflate/container.h"

#include <dlfcn.h>
#include <endian.h>
#include <string.h>

struct reference {
	void *(*alloc_compressor)(int level);
	size_t (*compress)(void *compressor, const void *bytes, size_t size, struct reference_page *pages,
			   size_t page_count);
	void (*free_compressor)(void *compressor);
	void *(*alloc_decompressor)(void);
	int (*decompress)(void *decompressor, struct reference_page *pages, size_t page_count, void *bytes,
			  size_t room, size_t *size);
	void (*free_decompressor)(void *decompressor);
	void *decompressor;
};

static void *find(void *library, const char *name, const char **missing)
{
	void *function = dlsym(library, name);

	if (!function && !*missing)
		*missing = name;
	return function;
}

int reference_new(const char *path, struct reference **out)
{
	DSTOR_CLEANUP(reference_freep) struct reference *reference = calloc(1, sizeof(*reference));
	const char *missing = NULL;
	void *library;
	int r = library_load(path, &library);

	if (r < 0)
		return r;
	if (!reference)
		return dstor_fail(ENOMEM, "out of memory");
	reference->decompress = find(library, "libdeflate_gdeflate_decompress", &missing);
	reference->alloc_decompressor = find(library, "libdeflate_alloc_gdeflate_decompressor", &missing);
	reference->free_decompressor = find(library, "libdeflate_free_gdeflate_decompressor", &missing);
	reference->compress = find(library, "libdeflate_gdeflate_compress", &missing);
	reference->alloc_compressor = find(library, "libdeflate_alloc_gdeflate_compressor", &missing);
	reference->free_compressor = find(library, "libdeflate_free_gdeflate_compressor", &missing);
	if (missing)
		return dstor_fail(EINVAL, "%s lacks %s(): see dsbench(1)", path, missing);

	/* The first compressor fills a table of the library's without a lock, so it is made before any
	 * thread. */
	reference->free_compressor(reference->alloc_compressor(1));
	reference->decompressor = reference->alloc_decompressor();
	if (!reference->decompressor)
		return dstor_fail(ENOMEM, "out of memory");
	*out = DSTOR_TAKE(reference);
	return 0;
}

void reference_free(struct reference *reference)
{
	if (reference && reference->decompressor)
		reference->free_decompressor(reference->decompressor);
	free(reference);
}

static void set_word(uint8_t *stream, size_t index, size_t value)
{
	uint32_t word = htole32((uint32_t)value);

	memcpy(stream + index * sizeof(word), &word, sizeof(word));
}

static int pack_tiles(const struct reference *reference, void *compressor, const uint8_t *bytes, size_t size,
		      uint8_t *stream)
{
	const size_t table = GDEFLATE_HEADER_BYTES / GDEFLATE_WORD_BYTES;
	size_t count = (size + GDEFLATE_TILE_BYTES - 1) / GDEFLATE_TILE_BYTES;
	size_t start = (table + count) * GDEFLATE_WORD_BYTES, end = start;
	uint8_t tile[2 * GDEFLATE_TILE_BYTES]; /* the library wants room for its worst case */

	for (size_t index = 0; index < count; index++) {
		size_t offset = index * GDEFLATE_TILE_BYTES;
		size_t tile_size = reference->compress(
			compressor, bytes + offset, dstor_min(size - offset, GDEFLATE_TILE_BYTES),
			&(struct reference_page){.room = tile, .size = sizeof(tile)}, 1);

		if (!tile_size)
			return dstor_fail(EIO, "the reference encoder failed");
		if (end + tile_size >= size)
			return 0;
		memcpy(stream + end, tile, tile_size);
		set_word(stream, table + index, end - start);
		set_word(stream, table, tile_size);
		end += tile_size;
	}
	set_word(stream, 0, GDEFLATE_ID | (GDEFLATE_ID ^ 0xff) << 8 | count << 16);
	set_word(stream, 1,
		 GDEFLATE_TILE_SIZE_INDEX | size % GDEFLATE_TILE_BYTES << GDEFLATE_LAST_TILE_SHIFT);
	return (int)end;
}

int reference_pack(const struct reference *reference, unsigned level, const uint8_t *bytes, uint32_t size,
		   uint8_t *stream)
{
	void *compressor = reference->alloc_compressor((int)level);

	if (!compressor)
		return dstor_fail(ENOMEM, "out of memory");

	int r = pack_tiles(reference, compressor, bytes, size, stream);

	reference->free_compressor(compressor);
	return r;
}

bool reference_decode(struct reference *reference, const uint8_t *stream, uint32_t stream_size,
		      uint8_t *bytes, uint32_t size)
{
	struct dstor_gdeflate_container container;
	uint32_t detail;
	bool ok = !dstor_gdeflate_parse(stream, stream_size, size, &container, &detail);

	for (uint32_t index = 0; ok && index < container.tile_count; index++) {
		struct dstor_gdeflate_tile tile = dstor_gdeflate_tile(&container, index);
		struct reference_page page = {.data = stream + tile.source_offset, .size = tile.source_size};

		ok = !reference->decompress(reference->decompressor, &page, 1, bytes + tile.offset, tile.size,
					    NULL);
	}
	return ok;
}
