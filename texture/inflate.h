/* From a supercompressed KTX2 to its plain equivalent, in a fixed amount of memory. */
#pragma once

#include "texture/file.h"

/* Sets the error text if it fails. */
typedef int dstor_inflate_sink(void *context, uint64_t offset, const void *data, size_t size);

/* Hands the file->size bytes to @sink in order. -EBADMSG for a damaged level, as a clause about "it". */
int dstor_texture_inflate(const struct dstor_texture_file *file, const struct dstor_reader *reader,
			  dstor_inflate_sink *sink, void *context);
