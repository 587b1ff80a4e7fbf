/* A source as it was when packing began. Reading fails once it has changed, so no asset mixes two states. */
#pragma once

#include "encode/writer.h"

#include <stdbool.h>
#include <sys/stat.h>

struct dstor_input {
	const struct dstor_source *source;
	uint64_t size;
	ino_t inode;
	struct timespec modified;
	bool is_sparse;
};

int dstor_input_init(struct dstor_input *input, const struct dstor_source *source);

/* Any thread may call it. No descriptor is kept, so the number of inputs has no limit. */
int dstor_input_read(const struct dstor_input *input, uint64_t offset, void *data, size_t size);
