/* bcpack: a lossless codec for BC1 to BC7. docs/bcpack.md specifies the bitstream. */
#pragma once

#include "base/cleanup.h"
#include "base/simd.h"
#include "codec/bcpack/surface.h"

#include <dstor/stages.h>

#include <stddef.h>
#include <sys/types.h>

/* Each of these belongs to one thread at a time. */
struct dstor_bcpack_decoder;
struct dstor_bcpack_encoder;

/* 8 or 16. */
unsigned dstor_bcpack_block_bytes(enum dstor_block_format format);

int dstor_bcpack_decoder_new(enum dstor_simd level, struct dstor_bcpack_decoder **out);
void dstor_bcpack_decoder_free(struct dstor_bcpack_decoder *decoder);
DSTOR_DEFINE_CLEANUP(struct dstor_bcpack_decoder *, dstor_bcpack_decoder_free)

/*
 * Gives the size of the output, -EBADMSG, or -ENOSPC if it would pass @capacity. It sets no error text.
 * @dest is only written, and never with a byte of an earlier stream.
 */
ssize_t dstor_bcpack_decode(struct dstor_bcpack_decoder *decoder, enum dstor_block_format format,
			    const uint8_t *source, size_t size, uint8_t *dest, size_t capacity);

int dstor_bcpack_encoder_new(struct dstor_bcpack_encoder **out);
void dstor_bcpack_encoder_free(struct dstor_bcpack_encoder *encoder);
DSTOR_DEFINE_CLEANUP(struct dstor_bcpack_encoder *, dstor_bcpack_encoder_free)

/* The most that these surfaces encode to, whatever their bytes. */
size_t dstor_bcpack_bound(enum dstor_block_format format, const struct dstor_bcpack_surface *surfaces,
			  size_t count);

/*
 * @source holds the surfaces one after another, and less than 4 GiB. Gives the size of the stream, or -ENOSPC
 * if it would pass @capacity. It sets no error text.
 */
ssize_t dstor_bcpack_encode(struct dstor_bcpack_encoder *encoder, enum dstor_block_format format,
			    const struct dstor_bcpack_surface *surfaces, size_t count, const uint8_t *source,
			    uint8_t *dest, size_t capacity);
