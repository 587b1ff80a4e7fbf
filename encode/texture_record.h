/* The metadata of a texture asset: its description, and what rebuilds its file. */
#pragma once

#include "archive/layout.h"
#include "texture/file.h"

#include <dstor/archive.h>

/* Returns the size of @out, which the caller frees. */
int dstor_texture_record_make(const struct dstor_texture_file *file, const struct dstor_reader *reader,
			      enum dstor_layout layout, uint8_t **out);
