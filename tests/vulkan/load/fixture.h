/* A context with one queue, and images whose bytes can be read back. */
#pragma once

#include "encode/writer.h"
#include "tests/support/client.h"
#include "tests/texture/made.h"
#include "tests/vulkan/device.h"

enum {
	UNTOUCHED = 0xa5,
	SMALL_STAGING = 256 << 10,
};

#define WAIT_NS (300 * (int64_t)1000000000)

#define LOAD(...) (&(struct dstor_vulkan_load){.struct_size = sizeof(struct dstor_vulkan_load), __VA_ARGS__})
#define REGION(...) \
	(&(struct dstor_texture_region){.struct_size = sizeof(struct dstor_texture_region), __VA_ARGS__})

extern struct rig {
	struct test_device *device;
	struct dstor *ds;
	struct dstor_vulkan *context;
	struct dstor_vulkan_queue *queue;
	/* With DSTOR_TEST_DECODE=gpu the GPU is forced, and what would be stored as it is gets shuffled. */
	bool is_on_gpu;
	bool stores_images; /* set it for pictures that take DSTOR_VULKAN_LOAD_STORAGE_IMAGE */
} rig;

/* The device and the connection; then the context and its queue, anew each time. */
void rig_open(void);
void rig_start(uint64_t staging_bytes);
void rig_close(void);

uint64_t rig_enqueue(const struct dstor_vulkan_load *load);
void rig_wait(uint64_t number);

/* Both, and gives the load's outcome. */
int rig_load(struct dstor_vulkan_load *load);

/* Waits until the engine and the compiler have done their part, so that a frame can decode all. */
void rig_await_reads(void);

/* Waits until load @number is in staging. If the GPU decodes, that takes a frame. */
void rig_await_arrival(uint64_t number);

struct dstor_vulkan_progress rig_progress(void);
struct dstor_vulkan_stats rig_stats(void);
struct dstor_error rig_error(void);

/* Writes a file, and gives a plain request for all of it. */
struct dstor_request rig_file(const void *bytes, size_t size);

/* The same for @bytes compressed, with the source's CRC. */
struct dstor_request rig_compressed(const void *bytes, size_t size, enum dstor_compression compression);

/* And for whole BC1 blocks shuffled, whose kernel is the quickest to compile. */
struct dstor_request rig_shuffled(const void *bytes, size_t size);

/* With the one asset @source. */
struct dstor_archive *rig_archive(struct dstor_source source, struct dstor_writer_options options);

/* Full of UNTOUCHED. */
struct test_buffer rig_buffer(size_t size);
bool is_untouched(const uint8_t *bytes, size_t size);

/* A texture in an archive, an image of its shape, and what the image should hold. */
struct picture {
	struct recipe recipe;
	struct dstor_archive *archive;
	struct dstor_texture texture;
	VkImage image;
	VkDeviceMemory memory;
	VkImageLayout layout;
	size_t size;
	uint8_t *expected; /* as DSTOR_FORM_LINEAR */
};

/* The image is sparse with nothing bound, or else full of UNTOUCHED. */
struct picture picture_new(struct recipe recipe, struct dstor_writer_options options, VkImageLayout layout,
			   bool sparse);
void picture_free(struct picture *picture);

/* Notes that @load arrives. Its texture is that of @recipe. */
void picture_expect(struct picture *picture, const struct recipe *recipe,
		    const struct dstor_vulkan_load *load);

/* Reads back @region, with no barrier but for the layout, and compares. */
void picture_check(const struct picture *picture, const struct dstor_texture_region *region);
