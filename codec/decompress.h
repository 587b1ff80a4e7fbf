/* The decompression stage: each library's answers, turned into flaws. */
#pragma once

#include "codec/pipeline.h"

enum {
	DSTOR_CUSTOM_CODECS = 256 - DSTOR_COMPRESSION_CUSTOM
};

/* All zero at first, but for the level. A context is made when a stream first needs it. */
struct dstor_decompressor {
	enum dstor_simd level;
	struct libdeflate_decompressor *deflate;
	void *zstd_memory;
	struct ZSTD_DCtx_s *zstd; /* in zstd_memory, or NULL when that must be wiped before use */
	void *custom_scratch[DSTOR_CUSTOM_CODECS];
};

void dstor_decompressor_deinit(struct dstor_decompressor *decompressor);
void dstor_decompressor_forget(struct dstor_decompressor *decompressor);

/* Gives DSTOR_FLAW_NONE, another flaw with its @detail, or -ENOMEM. */
int dstor_decompressor_run(struct dstor_decompressor *decompressor, enum dstor_compression compression,
			   const uint8_t *source, uint32_t source_size, uint8_t *dest, uint32_t size,
			   uint32_t *detail);
int dstor_decompressor_run_custom(struct dstor_decompressor *decompressor, const struct dstor_codec *codec,
				  const uint8_t *source, uint32_t source_size, uint8_t *dest, uint32_t size,
				  uint32_t *detail);
