#include "tests/archive/sample.h"

#include "codec/shuffle.h"
#include <libdeflate.h>
#include <stdio.h>
#include <string.h>

struct sample_client client;

static struct dstor_status *status;
static struct dstor_fence *fence;

void sample_connect(void)
{
	client.ds = test_connect(NULL);
	assert_ok(dstor_queue_create(client.ds, NULL, &client.queue));
	assert_ok(dstor_buffer_create(client.ds, SAMPLE_BUFFER_SIZE, &client.buffer));
	assert_ok(dstor_status_create(client.ds, 1, &status));
	assert_ok(dstor_fence_create(client.ds, 0, &fence));
	client.loaded = dstor_buffer_data(client.buffer);
}

void sample_disconnect(void)
{
	test_disconnect(client.ds);
}

static struct dstor_source make_source(const char *name, size_t size, void (*fill)(void *, size_t, uint64_t))
{
	void *data = test_alloc(size);

	fill(data, size, test_seed() + libdeflate_crc32(0, name, strlen(name)));
	return (struct dstor_source){.name = name, .data = data, .size = size};
}

struct dstor_source sample_noise(const char *name, size_t size)
{
	return make_source(name, size, test_fill);
}

struct dstor_source sample_compressible(const char *name, size_t size)
{
	return make_source(name, size, test_fill_compressible);
}

struct dstor_source *sample_numbered(uint32_t count)
{
	struct dstor_source *sources = test_alloc(count * sizeof(*sources));
	struct {
		uint32_t number;
		char name[20];
	} *items = test_alloc(count * sizeof(*items));

	for (uint32_t i = 0; i < count; i++) {
		items[i].number = i;
		snprintf(items[i].name, sizeof(items[i].name), "asset/%u", i);
		sources[i] =
			(struct dstor_source){.name = items[i].name, .data = &items[i].number, .size = 4};
	}
	return sources;
}

char *sample_write(const char *name, const struct dstor_source *sources, size_t count,
		   enum dstor_pack_codec codec, uint32_t stream_size)
{
	struct dstor_writer_options options = {.choice.codec = codec, .stream_size = stream_size};
	char *path = test_path(name);

	assert_ok(dstor_archive_write(path, sources, count, &options, NULL));
	return path;
}

int sample_shuffle(struct dstor_chooser *chooser, const struct dstor_choice_input *input, void *dest,
		   struct dstor_choice *choice, void *context)
{
	struct dstor_stages stages = {.shuffle = DSTOR_SHUFFLE_FIELDS, .block_format = DSTOR_BLOCK_BC1};

	(void)context;
	if (input->size % 8)
		return dstor_chooser_run(chooser, input, dest, choice);
	dstor_shuffle_apply(stages.shuffle, stages.block_format, input->bytes, dest, input->size);
	*choice = (struct dstor_choice){.stages = stages, .stored_size = input->size};
	return 0;
}

struct dstor_archive *sample_open(const char *path)
{
	struct dstor_archive *archive = NULL;

	assert_ok(dstor_archive_open(client.ds, path, 0, &archive));
	return archive;
}

int sample_load(struct dstor_archive *archive, const struct dstor_source *source)
{
	struct dstor_load load = {
		.struct_size = sizeof(load), .name = source->name, .dest_buffer = client.buffer};
	uint64_t value = dstor_fence_value(fence) + 1;

	memset(client.loaded, 0xa5, source->size);

	int r = dstor_archive_load(archive, client.queue, &load);

	if (r < 0)
		return r;
	assert_ok(dstor_enqueue_status(client.queue, status, 0));
	assert_ok(dstor_enqueue_signal(client.queue, fence, value));
	assert_ok(dstor_submit(client.queue));
	assert_ok(dstor_fence_wait(fence, value, -1));
	r = dstor_status_result(status, 0);
	if (r == 0 && source->size && memcmp(client.loaded, source->data, source->size) != 0)
		cr_assert_fail("'%s' loaded with wrong bytes", source->name);
	return r;
}
