/*
 * libdstor-vulkan: loads that end in a Vulkan buffer or image. See dstor-vulkan(3).
 *
 * The conventions at the top of <dstor/dstor.h> hold here too, but the cause of a failure is in
 * dstor_vulkan_last_error(), and a forked child must make no call. The library uses a VkQueue only within a
 * call that is given it. Its one thread compiles a decoder's shader when that is first needed, and then ends.
 */
#ifndef DSTOR_VULKAN_H
#define DSTOR_VULKAN_H

#include <dstor/archive.h>

#include <vulkan/vulkan_core.h>

#ifdef __cplusplus
extern "C" {
#endif

struct dstor_vulkan;
struct dstor_vulkan_queue;

/* As dstor_last_error(), for the calls of this library. */
const char *dstor_vulkan_last_error(void);

/* ---- Before the device is created ---- */

/* Capabilities. A later release may report others. */
enum {
	DSTOR_VULKAN_CAP_SPARSE_2D = 1, /* sparse residency with the standard tile shapes */
	DSTOR_VULKAN_CAP_SPARSE_3D = 2,
	DSTOR_VULKAN_CAP_HOST_IMPORT = 4, /* VK_EXT_external_memory_host */
	/* Decoding on the GPU: bufferDeviceAddress, storageBuffer8BitAccess, shaderInt8 and shaderInt64 */
	DSTOR_VULKAN_CAP_DECODE = 8,
	/* subgroupSizeControl and computeFullSubgroups, which make that faster */
	DSTOR_VULKAN_CAP_FULL_SUBGROUPS = 16,
	DSTOR_VULKAN_CAP_STORE_IMAGES = 32, /* see DSTOR_VULKAN_LOAD_STORAGE_IMAGE */
};

/* Of all this, only timelineSemaphore is required. What a program leaves off, we do without. */
struct dstor_vulkan_support {
	uint32_t struct_size; /* set by the caller; 0 counts as the size in the first release */
	uint32_t tier;	      /* Direct3D's tier of tiled resources, or 0 for none */
	uint32_t capabilities;
	uint32_t queue_family; /* one that suits: with sparse binding and with graphics, if there is one */
	uint32_t extension_count;
	VkPhysicalDeviceFeatures features;	      /* those to enable, */
	VkPhysicalDeviceVulkan12Features features_12; /* with sType set and pNext NULL */
	const char *extensions[16];		      /* the strings are static */
	/*
	 * For features_12.pNext: NULL, or a chain that points into this very struct. A program with a
	 * VkPhysicalDeviceVulkan13Features sets the fields of subgroups in that instead.
	 */
	void *more_features;
	VkPhysicalDeviceSubgroupSizeControlFeatures subgroups;
};

/**
 * dstor_vulkan_query() - ask what to enable on @physical, and what it can do then
 * @physical: of an instance for Vulkan 1.2 or later
 *
 * Return: -ENOTSUP if it lacks Vulkan 1.2, or a queue for graphics or compute.
 */
int dstor_vulkan_query(VkPhysicalDevice physical, struct dstor_vulkan_support *out);

/* ---- The context ---- */

/* How bytes get from a worker to memory that the device reads. */
enum dstor_vulkan_path {
	DSTOR_VULKAN_PATH_AUTO,	  /* embedded: WRAP. With a daemon: IMPORT if the driver agrees, else COPY. */
	DSTOR_VULKAN_PATH_WRAP,	  /* the worker writes mapped Vulkan memory */
	DSTOR_VULKAN_PATH_IMPORT, /* the device reads the dstor_buffer that the worker wrote */
	DSTOR_VULKAN_PATH_COPY,	  /* dstor_vulkan_submit() copies from that buffer to mapped memory */
};

/* Who runs a stream's stages. The bytes and the outcome are the same either way. */
enum dstor_vulkan_decode {
	DSTOR_VULKAN_DECODE_ON_EITHER, /* whichever would finish it sooner */
	DSTOR_VULKAN_DECODE_ON_CPU,
	/*
	 * The GPU runs bcpack, GDeflate, shuffles and swizzles. The CPU still checks the source's CRC, runs
	 * any other decompression, and does all of a stream with an output CRC or a codec of the program's.
	 */
	DSTOR_VULKAN_DECODE_ON_GPU,
};

struct dstor_vulkan_options {
	uint32_t struct_size;
	uint32_t queue_family; /* of the VkQueue that we will be given; it has graphics or compute */
	VkPhysicalDevice physical_device;
	VkDevice device;
	const VkDeviceCreateInfo *device_info; /* read during the call, for its features and extensions */
	uint32_t path;			       /* enum dstor_vulkan_path */
	uint32_t flags;			       /* none yet */
	uint32_t decode;		       /* these two are as for dstor_vulkan_set_decoding() */
	uint32_t reserved;
	uint64_t gpu_ns_per_frame;
	/* Borrowed, or null. Our thread compiles with it, so it must not be EXTERNALLY_SYNCHRONIZED. */
	VkPipelineCache pipeline_cache;
};

/**
 * dstor_vulkan_create() - make a context on the program's device
 * @ds: borrowed, as the device is; destroy the context before either
 *
 * Return: -EINVAL for a bad option, or if timelineSemaphore is not enabled; -ENOTSUP if the connection or the
 * device rules out the path, or decoding on the GPU; -ENOMEM.
 */
int dstor_vulkan_create(struct dstor *ds, const struct dstor_vulkan_options *options,
			struct dstor_vulkan **out);

/* Waits for its submissions and for a shader that is being compiled, and destroys its queues. */
void dstor_vulkan_destroy(struct dstor_vulkan *context);

/**
 * dstor_vulkan_set_decoding() - say who decodes the streams that start from now on, and cap our GPU time
 * @decode:           enum dstor_vulkan_decode
 * @gpu_ns_per_frame: what one dstor_vulkan_submit() may spend on uploads and decoding; 0 for no cap. The cost
 *                    is forecast from earlier frames. However low the cap, each frame decodes a whole
 *                    stream, and uploads a part for each queue.
 *
 * Return: -EINVAL; -ENOTSUP for the GPU, unless the capabilities have DSTOR_VULKAN_CAP_DECODE.
 */
int dstor_vulkan_set_decoding(struct dstor_vulkan *context, uint32_t decode, uint64_t gpu_ns_per_frame);

/**
 * dstor_vulkan_submit() - the call of each frame: bind, upload or decode what has come, and start more loads
 * @vk_queue: the same each time. No other thread may use it during the call.
 *
 * It waits for neither the disk nor the device. The uploads run after all that was submitted to @vk_queue
 * before, and all that is submitted later sees them, with no barrier or semaphore of the program's. What the
 * GPU decodes is uploaded by the first call after that decoding has ended.
 *
 * A failure here ends the context. Every load that has not been submitted fails, each queue's semaphore rises
 * to its last load, and later calls give the same error.
 *
 * Return: -ENODEV if the device is lost, -ENOMEM if memory is exhausted.
 */
int dstor_vulkan_submit(struct dstor_vulkan *context, VkQueue vk_queue);

/**
 * dstor_vulkan_take_decode_error() - learn why the CPU decoded what the GPU should have
 * @out: the number of causes since the last call, and one of them. Its tag and user_data are 0.
 *
 * A cause is a shader that the device cannot compile or hold (-ENOTSUP), which is not tried again, or a lack
 * of memory for decoding (-ENOMEM). No load fails for these.
 */
int dstor_vulkan_take_decode_error(struct dstor_vulkan *context, struct dstor_error *out);

/* Since the context was made. Streamed textures count too, except as loads. */
struct dstor_vulkan_stats {
	uint32_t struct_size;  /* set by the caller; 0 counts as the size in the first release */
	uint32_t capabilities; /* those that the program has enabled */
	uint64_t bytes_wrapped, bytes_imported, bytes_copied; /* that the device has read, by their path */
	uint64_t ended_loads, failed_loads, cancelled_loads;  /* the first counts the others too */
	uint64_t submissions;
	uint64_t binds, bind_calls;		    /* tiles and tails, and calls of vkQueueBindSparse() */
	uint64_t staging_bytes, staging_peak_bytes; /* that the device can read */
	uint64_t device_staging_bytes;		    /* into which it decodes */
	/* Good streams with a stage, and their output, by the side that ran the last stage. */
	uint64_t cpu_streams, cpu_decoded_bytes;
	uint64_t gpu_streams, gpu_decoded_bytes;
	uint64_t gpu_refusals; /* parts that the CPU did again: a bad stream, or no memory or shader */
	/* By timestamps: of the submissions seen to end, and of their decoding. */
	uint64_t gpu_ns, gpu_decode_ns;
};

int dstor_vulkan_get_stats(struct dstor_vulkan *context, struct dstor_vulkan_stats *out);

/*
 * ---- Queues ----
 *
 * A queue numbers its loads from 1, and uploads them in that order. Its timeline semaphore reaches a load's
 * number once the load has ended, however it ended.
 */

struct dstor_vulkan_queue_options {
	uint32_t struct_size;
	uint32_t capacity; /* loads that are not yet submitted: 65536 by default */
	int32_t priority;  /* enum dstor_priority */
	uint32_t flags;	   /* none yet */
	const char *name;  /* shown in statistics and errors; copied */
	/*
	 * 64 MiB by default; from 256 KiB to 4 GiB. A larger load passes through in parts. What cannot be cut
	 * gets staging of its own, one at a time.
	 */
	uint64_t staging_bytes;
};

/*
 * Return: -EINVAL for a bad option; -ENOMEM; -ENOTSUP if the driver refuses a path that was asked for;
 * -ENOSPC past 64 queues.
 */
int dstor_vulkan_queue_create(struct dstor_vulkan *context, const struct dstor_vulkan_queue_options *options,
			      struct dstor_vulkan_queue **out);

/* Cancels what is not submitted, and waits for what is. Nothing may still wait for its semaphore. */
void dstor_vulkan_queue_destroy(struct dstor_vulkan_queue *queue);

/*
 * It belongs to the queue: wait for it, and never signal it. Work on the VkQueue that does the uploads must
 * not wait for a load that is not yet submitted, since it would stand in that load's way.
 */
VkSemaphore dstor_vulkan_queue_semaphore(const struct dstor_vulkan_queue *queue);

/* 64 KiB of device memory, for one tile. 16 bytes for good. */
struct dstor_vulkan_page {
	VkDeviceMemory memory;
	VkDeviceSize offset;
};

enum {
	/*
	 * A shader may fill the image, which some GPUs do far sooner than they copy. The image has the flags
	 * and usage that dstor_vulkan_describe_image() gives, and unless it is sparse, its memory at enqueue.
	 * Only a 2D texture with elements of 8 or 16 bytes is filled so, with DSTOR_VULKAN_CAP_STORE_IMAGES.
	 */
	DSTOR_VULKAN_LOAD_STORAGE_IMAGE = 65536, /* the lower bits are those of DSTOR_LOAD_ */
};

/**
 * dstor_vulkan_describe_image() - describe an image that takes all of @texture, and can be sampled
 * @flags: those of its loads
 *
 * DSTOR_VULKAN_LOAD_STORAGE_IMAGE adds, where the texture suits, VK_IMAGE_USAGE_STORAGE_BIT, the
 * VK_IMAGE_CREATE_ bits MUTABLE_FORMAT and EXTENDED_USAGE, and for blocks BLOCK_TEXEL_VIEW_COMPATIBLE.
 * Whether a device takes the image is for vkGetPhysicalDeviceImageFormatProperties() to say.
 *
 * Return: -ENOTSUP if Vulkan has no such format; -EINVAL.
 */
int dstor_vulkan_describe_image(const struct dstor_texture *texture, uint32_t flags, VkImageCreateInfo *out);

/*
 * It is copied at enqueue, with all that it points to but the result. That and the source's handles must stay
 * until the load is submitted, and the destination's until it has ended.
 */
struct dstor_vulkan_load {
	uint32_t struct_size;
	uint32_t flags; /* for an archive: DSTOR_LOAD_SKIP_CRC, DSTOR_VULKAN_LOAD_STORAGE_IMAGE */

	/* The source is a request, in which dest_size is the only dest_ field that is set, */
	const struct dstor_request *request;
	struct dstor_archive *archive; /* or an asset: */
	const char *name;	       /* by name, */
	uint32_t asset;		       /* or by index, if name is NULL */
	uint32_t decode;	       /* enum dstor_vulkan_decode; EITHER leaves it to the context */

	/* The destination is a buffer with VK_BUFFER_USAGE_TRANSFER_DST_BIT, */
	VkBuffer buffer;
	VkDeviceSize buffer_offset;
	uint64_t asset_offset, asset_size; /* the range of the asset; a size of 0 is all the rest */

	/* or a colour image with VK_IMAGE_USAGE_TRANSFER_DST_BIT. */
	VkImage image;
	/* For a request: what its bytes are part of. The size, mips, layers and element are read. */
	const struct dstor_texture *texture;
	/*
	 * The layers and mips, or the box of tiles, that go to the same place in the image; NULL for all. For
	 * a request, the form and the pitches say how its bytes lie. For an archive they are ignored.
	 */
	const struct dstor_texture_region *region;
	int32_t mip_shift, layer_shift; /* added to get the image's mip and layer, */
	VkOffset3D texel_shift;		/* and its texel, if the region has one mip */
	/*
	 * Those mips and layers have old_layout before the load, and layout from its first upload on, also
	 * between its parts and if it fails. VK_IMAGE_LAYOUT_UNDEFINED as old_layout discards what they held.
	 */
	VkImageLayout old_layout, layout;
	/*
	 * For a box of tiles in one layer of a sparse image: a page for each, along x, then y, then z. A tile
	 * is bound once its bytes have arrived. With none, the image is bound already.
	 */
	uint32_t page_count;
	const struct dstor_vulkan_page *pages;

	uint64_t tag;	    /* for cancelling */
	uint64_t user_data; /* only handed back with an error */
	/*
	 * NULL, or where to put -EINPROGRESS now and, before the semaphore tells, the outcome: as that of a
	 * request, or the error that ended the context. It is written within calls of this library.
	 */
	int32_t *result;
};

/**
 * dstor_vulkan_enqueue() - add a load, which starts to read as soon as staging has room for it
 * @number: NULL, or set to the value that the queue's semaphore has once the load has ended
 *
 * A request is judged when it starts, so a malformed one fails as its load. A part that fails is neither
 * bound nor uploaded, nor is any part after it.
 *
 * Return: -EINVAL for a malformed load; -ENOENT for an unknown name; -ENOTSUP for pages without sparse
 * residency, or for the GPU without DSTOR_VULKAN_CAP_DECODE; -EAGAIN for a full queue; the error that ended
 * the context.
 */
int dstor_vulkan_enqueue(struct dstor_vulkan_queue *queue, const struct dstor_vulkan_load *load,
			 uint64_t *number);

/* Ends with -ECANCELED the loads with (tag & @mask) == @value that are not yet submitted in full. */
int dstor_vulkan_cancel(struct dstor_vulkan_queue *queue, uint64_t mask, uint64_t value);

/* Each is the number of the last load that has come so far, with all before it. */
struct dstor_vulkan_progress {
	uint32_t struct_size; /* set by the caller; 0 counts as the size in the first release */
	uint32_t reserved;
	uint64_t enqueued;
	uint64_t arrived;   /* decoded and ready to upload. On the GPU, that takes a dstor_vulkan_submit(). */
	uint64_t submitted; /* later work on the VkQueue sees it */
	uint64_t ended;	    /* the semaphore's value */
};

/* Return: the error that ended the context. */
int dstor_vulkan_get_progress(struct dstor_vulkan_queue *queue, struct dstor_vulkan_progress *out);

/**
 * dstor_vulkan_wait() - upload until load @number has ended, where there are no frames to do it
 * @vk_queue: as for dstor_vulkan_submit()
 *
 * It serves all queues of the context. It counts as a frame neither for streamed textures nor for the cap.
 *
 * Return: 0, however the loads ended; -ETIMEDOUT; -EINVAL if there is no such load; as dstor_vulkan_submit().
 */
int dstor_vulkan_wait(struct dstor_vulkan_queue *queue, VkQueue vk_queue, uint64_t number,
		      int64_t timeout_ns);

/* As dstor_queue_take_error(), but it counts loads. */
int dstor_vulkan_take_error(struct dstor_vulkan_queue *queue, struct dstor_error *out);

#ifdef __cplusplus
}
#endif

#endif
