/* Outputs that appear whole or not at all. Errors name the path. */
#pragma once

#include <dstor/pack.h>

/* @fill gets an empty file, which it can read too, and sets the error text if it fails. */
int pack_save(const char *path, int (*fill)(void *context, int fd), void *context);

int pack_save_bytes(const char *path, const void *bytes, size_t size);
int pack_save_texture(const char *path, const struct dstor_texture_data *data,
		      enum dstor_texture_file_kind kind);
