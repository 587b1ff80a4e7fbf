/*
 * A streamer, and frames of probes on it, several of them in flight. Texels are noise, so a probe matches its
 * ordinary image only if it read the right texels of the right mips. Every probe of every frame is checked.
 */
#pragma once

#include "encode/writer.h"
#include "tests/texture/made.h"
#include "tests/vulkan/device.h"

#include <dstor/vulkan_streaming.h>

#define TRY_ADD(id, ...) scene_try_add((struct dstor_streamer_texture_options){__VA_ARGS__}, id)

#define ON_BOTH_BACK_ENDS(name)                                \
	static void name(enum dstor_streamer_backend backend); \
	Test(sparse, name)                                     \
	{                                                      \
		scene_connect(DSTOR_STREAMER_SPARSE);          \
		name(DSTOR_STREAMER_SPARSE);                   \
		scene_close();                                 \
	}                                                      \
	Test(atlas, name)                                      \
	{                                                      \
		scene_connect(DSTOR_STREAMER_ATLAS);           \
		name(DSTOR_STREAMER_ATLAS);                    \
		scene_close();                                 \
	}                                                      \
	static void name(enum dstor_streamer_backend backend)

enum {
	TILE = 65536,
	TEXTURES_MAX = 256,
	SCREEN_SIDE = 32,
	PROBES = SCREEN_SIDE * SCREEN_SIDE,
	FLIGHTS = 3,
	HISTORY = 64,
	VOLUME = 3, /* the last of the references; the others are 2D */
	REFERENCES,
};

/* As in probe.glsl. */
struct probe {
	float uvw[3];
	float lod; /* in a fragment shader, what the derivatives must come to */
	uint32_t id, layer, reference, taps;
	float streamed[4], ordinary[4];
	float sampled_lod;
	uint32_t padding[3];
};

struct reference {
	struct recipe recipe;
	bool repeats;
	bool compresses; /* half of its bits are 0 */
	struct made file;
	VkImage image;
	VkDeviceMemory memory;
	VkImageView view;
	VkSampler sampler;
};

void reference_init(struct reference *reference, struct test_device *device, uint64_t seed);
void reference_deinit(struct reference *reference, struct test_device *device);

struct pipeline {
	VkDescriptorSetLayout probe_layout;
	VkPipelineLayout layout;
	VkPipeline pipeline;
	VkRenderPass pass; /* unless it computes */
	VkFramebuffer screen;
};

void pipeline_init(struct pipeline *pipeline, VkDevice device, struct dstor_streamer *streamer, bool draws);
void pipeline_deinit(struct pipeline *pipeline, VkDevice device);
void pipeline_record(const struct pipeline *pipeline, VkCommandBuffer commands,
		     const VkDescriptorSet sets[2]);

/* Of one frame's probes. */
struct outcome {
	unsigned blurred, empty;
	float coarsest; /* the most mips by which one was blurred */
};

struct flight {
	VkCommandBuffer commands;
	VkFence fence;
	VkDescriptorSet set;
	struct test_buffer probes;
	uint64_t frame; /* 0 once it has been checked */
};

extern struct scene {
	struct test_device *device;
	struct dstor *ds;
	struct dstor_vulkan *context;
	struct dstor_streamer *streamer;
	bool has_first_shaders; /* set it before the start, for the include of 1.0 */
	struct pipeline pipeline;
	VkDescriptorPool pool;
	struct flight flights[FLIGHTS];
	struct reference references[REFERENCES];
	struct dstor_writer_options packing; /* without a codec by default */
	char *path;
	struct dstor_archive *archive; /* asset i is reference i */
	struct probe *probes;	       /* of the next frame */
	struct outcome outcome;	       /* of the latest frame that has been checked */
	bool was_sharp[HISTORY];       /* by frame */
	uint64_t random;
} scene;

/* A device and a context, but no streamer yet. Skips the test if the device lacks @backend. */
void scene_connect(enum dstor_streamer_backend backend);
/* Only the streamer, with sizes of its own. */
int scene_create(struct dstor_streamer_options options);
void scene_start(struct dstor_streamer_options options, bool draws);
void scene_close(void);

/* As test_disconnect(), without counting descriptors: a driver opens some as it allocates. */
void scene_disconnect(struct dstor *ds);

/* Replaces the references and the archive, none of whose textures may still be streamed. */
void scene_load(const struct recipe recipes[REFERENCES], bool repeats);
uint32_t scene_add(uint32_t reference);
int scene_try_add(struct dstor_streamer_texture_options options, uint32_t *id);

void scene_frame(void);

/* Runs the probes once more in the present frame. */
void scene_draw(void);

/* A frame without probes, which has ended on return. */
void scene_idle(void);

/* Waits for the frames in flight. */
void scene_land(void);

/* Runs frames until the streamer calls one complete, and requires that it is right. */
void scene_rest(void);
struct dstor_streamer_stats scene_stats(void);
