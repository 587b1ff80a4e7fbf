/* Decides how each stream is stored. */
#pragma once

#include "encode/writer.h"

#include <dstor/stages.h>

/* One thread's compressors. The choice depends on a stream's bytes alone. */
struct dstor_chooser;

/* @size_max bounds the streams. -EINVAL for a @level that @codec lacks. */
int dstor_chooser_new(enum dstor_codec codec, unsigned level, uint32_t size_max, struct dstor_chooser **out);
void dstor_chooser_free(struct dstor_chooser *chooser);

/* Puts the smallest form of @source, which may be itself, in the @size bytes at @dest. Returns its size. */
int dstor_chooser_run(struct dstor_chooser *chooser, const void *source, uint32_t size, void *dest,
		      struct dstor_stages *stages);
