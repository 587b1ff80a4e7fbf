/* The host's part in decoding bcpack on a GPU: it lists the patches of the streams, one for each workgroup.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* The shader's Patch. */
struct dstor_gpu_patch {
	uint32_t start, end;  /* of its body in the source, which has at least a patch's header */
	uint32_t first_block; /* in the destination */
	uint32_t pitch;
	uint32_t blocks_left; /* from the first to the end of the sheet */
	uint32_t columns, rows;
};

/* Starts as zeros. */
struct dstor_gpu_patches {
	struct dstor_gpu_patch *items;
	size_t count, capacity;
};

/* Where a stream lies in the source buffer, and where it goes in the destination. All are in bytes. */
struct dstor_gpu_stream {
	size_t source_offset, size;
	size_t dest_offset, capacity;
};

/*
 * Adds the patches of a BC1 stream, whose bytes are at @bytes. Gives the size of its output, or else adds
 * none: -EBADMSG for wrong framing, and -ENOSPC if the output would pass the capacity.
 */
ssize_t dstor_gpu_patches_add(struct dstor_gpu_patches *patches, const uint8_t *bytes,
			      struct dstor_gpu_stream stream);
void dstor_gpu_patches_deinit(struct dstor_gpu_patches *patches);
