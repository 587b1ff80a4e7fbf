#include "base/error.h"
#include "base/util.h"
#include "codec/bcpack/bcpack.h"
#include "codec/bcpack/decoders.h"

#include <stdalign.h>
#include <string.h>

struct dstor_bcpack_decoder {
	const struct bcpack_decoder_level *level;
	alignas(64) uint8_t memory[];
};

unsigned dstor_bcpack_block_bytes(enum dstor_block_format format)
{
	return dstor_bcpack_formats[format].block_bytes;
}

static const struct bcpack_decoder_level *level_for(enum dstor_simd level)
{
#if defined(__x86_64__)
	if (level == DSTOR_SIMD_AVX512)
		return &dstor_bcpack_avx512;
	if (level == DSTOR_SIMD_AVX512BW)
		return &dstor_bcpack_avx512bw;
	if (level == DSTOR_SIMD_AVX2)
		return &dstor_bcpack_avx2;
#elif defined(__aarch64__)
	if (level == DSTOR_SIMD_NEON)
		return &dstor_bcpack_neon;
#endif
	(void)level;
	return &dstor_bcpack_scalar;
}

int dstor_bcpack_decoder_new(enum dstor_simd level, struct dstor_bcpack_decoder **out)
{
	size_t size = dstor_align_up(sizeof(**out) + level_for(level)->memory_size, 64);
	struct dstor_bcpack_decoder *decoder = aligned_alloc(64, size);

	if (!decoder)
		return dstor_fail(ENOMEM, "out of memory for a bcpack decoder");
	memset(decoder, 0, size);
	decoder->level = level_for(level);
	*out = decoder;
	return 0;
}

void dstor_bcpack_decoder_free(struct dstor_bcpack_decoder *decoder)
{
	free(decoder);
}

ssize_t dstor_bcpack_decode(struct dstor_bcpack_decoder *decoder, enum dstor_block_format format,
			    const uint8_t *source, size_t size, uint8_t *dest, size_t capacity)
{
	return decoder->level->decode(decoder->memory, format, source, size, dest, capacity);
}
