/*
 * A queue cuts its jobs into parts, in order, and gives each the next stretch of a ring of staging. A part is
 * read and decoded, goes into a batch once all before it have, and frees its stretch when that batch has
 * ended.
 */
#pragma once

#include "vulkan/load/job.h"
#include "vulkan/offload/dispatcher.h"

/* The context's lock guards it. */
struct dstor_vulkan_queue {
	struct dstor_vulkan_client client;
	struct dstor_vulkan *context;
	struct dstor_offload *offload;
	VkSemaphore semaphore;
	uint32_t capacity;
	uint64_t enqueued, submitted;
	uint64_t submission; /* the last that has a part of ours */
	struct dstor_error error;
	uint64_t error_number;

	struct dstor_list jobs;		      /* that are not submitted in full */
	struct dstor_vulkan_job *uncut;	      /* the first of them with bytes that are in no part yet */
	struct dstor_list reading, uploading; /* parts */

	struct dstor_vulkan_staging staging;
	uint64_t ring_start, ring_end; /* of its used stretch; they wrap round at its size */
	bool has_oversized_part;
};

/* Unless it has ended otherwise already. */
void dstor_vulkan_job_fail(struct dstor_vulkan_queue *queue, struct dstor_vulkan_job *job, int code,
			   const char *cause);

void dstor_vulkan_part_free(struct dstor_vulkan_queue *queue, struct dstor_vulkan_part *part);

/* Frees staging, notes the reads that have ended, and starts further ones. A failure ends the context. */
int dstor_vulkan_feed(struct dstor_vulkan_queue *queue);
