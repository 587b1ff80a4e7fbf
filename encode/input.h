/* A source as it was when packing began. Reading fails once it has changed, so no asset mixes two states. */
#pragma once

#include "encode/writer.h"
#include "texture/file.h"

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

/* No descriptor is kept between two streams, so the number of inputs has no limit. */
struct dstor_input_reader {
	struct dstor_reader base;
	const struct dstor_input *input;
	int fd;
};

int dstor_input_open(const struct dstor_input *input, struct dstor_input_reader *reader);

/* Fails if the file goes on past its size, as those in /proc do. */
int dstor_input_check_end(const struct dstor_input_reader *reader);

/* Gives @result, unless the file has changed: that then explains any failure. */
int dstor_input_close(struct dstor_input_reader *reader, int result);

/* What messages call a source. */
static inline const char *dstor_source_origin(const struct dstor_source *source)
{
	return source->path ? source->path : source->name;
}
