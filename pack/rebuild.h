/* Writes the file that a texture came from, given its streams in order. */
#pragma once

#include "archive/texture.h"

struct pack_rebuilder;

int pack_rebuilder_new(struct pack_rebuilder **out);
void pack_rebuilder_free(struct pack_rebuilder *rebuilder);

/* Starts on another texture, and writes what the index holds of it. @fd is an empty file, and borrowed. */
int pack_rebuild_begin(struct pack_rebuilder *rebuilder, const struct dstor_origin *origin, int fd);

/* Its tiles are rows. */
int pack_rebuild_stream(struct pack_rebuilder *rebuilder, uint64_t position, const uint8_t *bytes,
			uint32_t size);
int pack_rebuild_finish(struct pack_rebuilder *rebuilder);

/* Leaves a hole for a long run of zeros, so that a sparse file takes no more room than it did. */
int pack_write_sparse(int fd, const uint8_t *bytes, size_t size, uint64_t offset);

/* Gives the file its @size, which a hole at its end would leave short. */
int pack_set_size(int fd, uint64_t size);
