/* A load as we keep it, and the parts in which it passes through staging. */
#pragma once

#include "vulkan/memory.h"

enum {
	DSTOR_VULKAN_LOAD_FLAGS = DSTOR_LOAD_SKIP_CRC | DSTOR_VULKAN_LOAD_STORAGE_IMAGE
};

/* Where the next part begins, counted from the start of the load. */
struct dstor_vulkan_cursor {
	uint64_t byte;	     /* for a buffer; for an image, */
	uint32_t layer, mip; /* these */
	uint32_t x, y, z;    /* and a tile */
	bool is_at_end;
};

struct dstor_vulkan_job {
	struct dstor_list link;
	uint64_t number;
	int result;
	bool is_stored; /* by a shader, and not copied */
	bool has_begun; /* its image has left old_layout */
	struct dstor_vulkan_cursor cursor;

	struct dstor_vulkan_load load; /* the copies below stand for its pointers */
	struct dstor_request request;
	uint64_t size;	     /* of the request's output, or of the asset's range */
	uint64_t part_limit; /* so that the streams of a part fit the queue of reads */
	struct dstor_texture texture;
	struct dstor_texture_region region; /* with every count filled in */
	VkExtent3D tile;		    /* in texels */
	VkOffset3D offset;		    /* these two are the region's box in its first mip */
	VkExtent3D extent;
	struct dstor_vulkan_page pages[];
};

struct dstor_vulkan_part {
	struct dstor_list link;
	struct dstor_vulkan_job *job;	    /* until the part is submitted */
	struct dstor_vulkan_cursor next;    /* the job's cursor after it */
	struct dstor_texture_region region; /* of an image */
	uint64_t start, size;		    /* among the bytes of a request or of an asset's range */

	struct dstor_vulkan_staging *staging; /* the queue's, or own_staging */
	struct dstor_vulkan_staging own_staging;
	uint64_t offset;   /* in that */
	uint64_t ring_end; /* the queue's staging is free up to here once the part is done */
	bool is_pending;   /* its order has not ended */
	bool is_on_device;
	uint32_t view_count;
	VkImageView *views;  /* for storing: each layer's mips */
	uint64_t submission; /* 0 before it is in a batch */
};

/* Judges and copies the caller's @load. free() releases the job. */
int dstor_vulkan_job_new(const struct dstor_vulkan_load *load, uint32_t capabilities,
			 struct dstor_vulkan_job **out);

/* Of @mip of @layer within @region, which lies within the job's. */
struct dstor_footprint dstor_vulkan_job_footprint(const struct dstor_vulkan_job *job,
						  const struct dstor_texture_region *region, uint32_t layer,
						  uint32_t mip);

/* The texels of the image that @region covers in @mip of the texture. */
void dstor_vulkan_job_box(const struct dstor_vulkan_job *job, const struct dstor_texture_region *region,
			  uint32_t mip, VkOffset3D *offset, VkExtent3D *extent);

/* Sets job, next, region, start and size of the part at the job's cursor: about @limit bytes if it can. */
void dstor_vulkan_cut(struct dstor_vulkan_job *job, uint64_t limit, struct dstor_vulkan_part *part);

enum {
	DSTOR_VULKAN_WAVE_MAX = 128
};

/* Parts that write to different places, and so run between one pair of barriers. Starts empty. */
struct dstor_vulkan_wave {
	struct dstor_vulkan_batch *batch;
	uint32_t count, transition_count;
	bool has_stores;
	const struct dstor_vulkan_part *parts[DSTOR_VULKAN_WAVE_MAX];
	VkImage images[DSTOR_VULKAN_WAVE_MAX]; /* theirs, side by side for searching */
	VkImageMemoryBarrier before[DSTOR_VULKAN_WAVE_MAX], after[DSTOR_VULKAN_WAVE_MAX];
};

/* Adds the binds and copies of a part that has arrived; of a failed job, only the change of layout. */
int dstor_vulkan_wave_add(struct dstor_vulkan_wave *wave, const struct dstor_vulkan_part *part);
void dstor_vulkan_wave_flush(struct dstor_vulkan_wave *wave);
