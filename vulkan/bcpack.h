/* The compute pipeline that decodes bcpack. It has BC1 only. Its shader is in bcpack/. */
#pragma once

#include "vulkan/device.h"
#include "vulkan/patches.h"

struct dstor_gpu_bcpack;

enum dstor_gpu_verdict {
	DSTOR_GPU_DECODED = 1,
	DSTOR_GPU_CORRUPT, /* its own blocks in the destination may hold anything */
};

/* The streams of the patches lie within @source, and their capacities within @dest. */
struct dstor_gpu_batch {
	const struct dstor_gpu_buffer *patches; /* of struct dstor_gpu_patch, all of which are decoded */
	const struct dstor_gpu_buffer *source, *dest;
	const struct dstor_gpu_buffer *verdicts; /* a uint32_t for each patch */
};

/* @portable: do without subgroups of 32, even if the device has them. @gpu must outlive the decoder. */
int dstor_gpu_bcpack_new(struct dstor_gpu *gpu, bool portable, struct dstor_gpu_bcpack **out);
void dstor_gpu_bcpack_free(struct dstor_gpu_bcpack *decoder);
DSTOR_DEFINE_CLEANUP(struct dstor_gpu_bcpack *, dstor_gpu_bcpack_free)

/* Runs one dispatch, as dstor_gpu_finish() does. A corrupt patch is no failure of this. */
int dstor_gpu_bcpack_decode(struct dstor_gpu_bcpack *decoder, const struct dstor_gpu_batch *batch,
			    double *seconds);
