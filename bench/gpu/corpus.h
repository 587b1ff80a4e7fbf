/* The archive's streams in memory, as they are stored and as the CPU decodes them. */
#pragma once

#include "bench/gpu/session.h"
#include "codec/pipeline.h"
#include "texture/geometry.h"

struct corpus_stream {
	struct dstor_request request; /* without the swizzle of its layout */
	const uint8_t *stored, *plain;
	/* Zeros unless it is of a texture. */
	enum dstor_block_format block_format;
	struct dstor_shape shape;
	uint64_t position; /* in its asset */
};

struct corpus {
	struct corpus_stream *streams;
	size_t count, room;
	struct dstor_buffer *buffer;
};

/* Sets session->corpus, once: whole assets from the first on, until they have the session's size. */
int corpus_load(struct session *session);
void corpus_free(struct corpus *corpus);
DSTOR_DEFINE_CLEANUP(struct corpus *, corpus_free)

/* Waits until all that was enqueued has ended, and gives the first failure. */
int queue_drain(struct dstor *ds, struct dstor_queue *queue);

/* A stream of the corpus, in the form that a row decodes. */
struct sample {
	struct dstor_pipeline pipeline;
	uint8_t *source; /* NULL if the row has no use for this stream */
	const uint8_t *plain;
};

struct samples {
	struct sample *items;
	size_t count;
};

/*
 * Packs each stream that suits the one stage in @stages, or takes it as it is stored if it has that stage
 * alone. A block_format in @stages picks the streams. Those that a codec does not shrink are left out.
 */
int samples_init(struct samples *samples, struct session *session, struct dstor_stages stages);
void samples_deinit(struct samples *samples);
