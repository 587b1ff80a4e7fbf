/*
 * Textures far larger than memory, of which only the tiles that shaders sample are loaded. See
 * dstor-vulkan-streaming(3).
 *
 * The conventions at the top of <dstor/vulkan.h> hold here too. Shaders sample through
 * <dstor/streaming.glsl>, and once compiled they work with every later release. A frame is the work that the
 * program submits to the context's queue between two calls of dstor_vulkan_submit(), which does all of a
 * streamer's work.
 */
#ifndef DSTOR_VULKAN_STREAMING_H
#define DSTOR_VULKAN_STREAMING_H

#include <dstor/vulkan.h>

#ifdef __cplusplus
extern "C" {
#endif

struct dstor_streamer;

enum dstor_streamer_backend {
	DSTOR_STREAMER_AUTO,   /* sparse where the context has 2D and 3D sparse residency, else the atlas */
	DSTOR_STREAMER_SPARSE, /* for shaders compiled with -DDSTOR_SPARSE */
	DSTOR_STREAMER_ATLAS,  /* for shaders compiled with -DDSTOR_ATLAS */
};

struct dstor_streamer_options {
	uint32_t struct_size;
	uint32_t backend;	/* enum dstor_streamer_backend */
	uint64_t pool_bytes;	/* the resident tiles and tails: 256 MiB by default */
	uint64_t staging_bytes; /* the tiles on their way: 32 MiB by default */
	uint64_t table_bytes;	/* what shaders know of the textures: 32 MiB by default */
	uint32_t max_textures;	/* 4096 by default, at most 65536 */
	uint32_t decode;	/* enum dstor_vulkan_decode; EITHER leaves it to the context */
};

/**
 * dstor_streamer_create() - make a pool of tiles on the device of @context
 * @context: borrowed. Destroying it destroys its streamers.
 *
 * Return: -ENOTSUP if the device lacks a feature that the back end or decoding needs, -ENOMEM, -EINVAL for a
 * bad option.
 */
int dstor_streamer_create(struct dstor_vulkan *context, const struct dstor_streamer_options *options,
			  struct dstor_streamer **out);

/* The program's own work with the streamer's descriptor set must have ended. */
void dstor_streamer_destroy(struct dstor_streamer *streamer);

/* DSTOR_STREAMER_SPARSE or DSTOR_STREAMER_ATLAS. */
enum dstor_streamer_backend dstor_streamer_get_backend(const struct dstor_streamer *streamer);

/* For the program's pipeline layouts, as set DSTOR_SET. The streamer keeps it for its whole life. */
VkDescriptorSetLayout dstor_streamer_descriptor_layout(const struct dstor_streamer *streamer);

/* Borrowed for this frame. Ask again after each dstor_vulkan_submit(); before the first there is none. */
VkDescriptorSet dstor_streamer_descriptor_set(struct dstor_streamer *streamer);

enum {
	DSTOR_STREAMER_TEXTURE_REPEAT = 1, /* coordinates wrap around; else they are clamped to the edge */
};

struct dstor_streamer_texture_options {
	uint32_t struct_size;
	uint32_t flags;
	const char *name; /* the asset; */
	uint32_t asset;	  /* or its index, if name is NULL */
	uint32_t reserved;
};

/**
 * dstor_streamer_add() - begin to stream a 2D texture, an array of them, or a volume
 * @archive: of the context's connection, and borrowed until the texture is removed
 * @out:     the number by which shaders name the texture: the lowest that is free, from 0
 *
 * Shaders may sample it at once. They get zeros until its tail has arrived.
 *
 * Return: -ENOENT; -EINVAL if the asset is no texture, or for a bad option; -E2BIG if a tail passes
 * staging_bytes; -ENOTSUP if the device cannot filter or tile the format, or hold the size; -ENOSPC if the
 * pool has no room for the tails, or the tables or atlases none for the texture; -ENOMEM.
 */
int dstor_streamer_add(struct dstor_streamer *streamer, struct dstor_archive *archive,
		       const struct dstor_streamer_texture_options *options, uint32_t *out);

/**
 * dstor_streamer_remove() - stop streaming a texture, without waiting
 *
 * This frame may still sample it. Later ones get zeros, until a new texture takes the number, which is free
 * once no frame can read the old one.
 *
 * Return: -EINVAL if there is no such texture.
 */
int dstor_streamer_remove(struct dstor_streamer *streamer, uint32_t texture);

/* As dstor_queue_take_error(), for tiles that did not load. user_data is the texture's number. */
int dstor_streamer_take_error(struct dstor_streamer *streamer, struct dstor_error *out);

/* Frames count from 1. Feedback is read two or more frames after it was written. */
struct dstor_streamer_stats {
	uint32_t struct_size; /* set by the caller; 0 counts as the size in the first release */
	uint32_t textures;
	uint64_t frame;		 /* the one that the latest dstor_vulkan_submit() began */
	uint64_t feedback_frame; /* the newest whose feedback has been read */
	/* The newest in which every sample had the mips that it wanted, as if all were resident; or 0. */
	uint64_t complete_frame;
	uint64_t wanted_tiles;	 /* in feedback_frame, */
	uint64_t missing_tiles;	 /* and those of them that it had to do without */
	uint64_t resident_bytes; /* of the pool */
	uint64_t device_bytes;	 /* allocated for the pool or the atlases */
	uint64_t loaded_tiles;	 /* these three count from the start, and a tail counts as one */
	uint64_t evicted_tiles;
	uint64_t failed_tiles;
	uint64_t gpu_tiles; /* those of loaded_tiles that the GPU decoded */
};

int dstor_streamer_get_stats(struct dstor_streamer *streamer, struct dstor_streamer_stats *out);

#ifdef __cplusplus
}
#endif

#endif
