/* Archives made from memory, and a connection to load them with. */
#pragma once

#include "encode/writer.h"
#include "tests/support/client.h"
#include "tests/support/support.h"

#include <dstor/archive.h>

enum {
	SAMPLE_BUFFER_SIZE = 2 << 20
};

/* A suite's .init and .fini, which provide this. */
void sample_connect(void);
void sample_disconnect(void);

extern struct sample_client {
	struct dstor *ds;
	struct dstor_queue *queue;
	struct dstor_buffer *buffer;
	uint8_t *loaded; /* the buffer's bytes */
} client;

struct dstor_source sample_noise(const char *name, size_t size);
struct dstor_source sample_compressible(const char *name, size_t size);

/* Assets of four bytes, their number, named "asset/0", "asset/1" and so on. */
struct dstor_source *sample_numbered(uint32_t count);

/* Writes test_path(@name), and returns that path. */
char *sample_write(const char *name, const struct dstor_source *sources, size_t count,
		   enum dstor_pack_codec codec, uint32_t stream_size);

/* A writer's choose(): a stage for every stream, and the one that lavapipe compiles and runs soonest. */
int sample_shuffle(struct dstor_chooser *chooser, const struct dstor_choice_input *input, void *dest,
		   struct dstor_choice *choice, void *context);

struct dstor_archive *sample_open(const char *path);

/* Loads an asset by name, and gives the call's or the requests' failure. Success must bring its bytes. */
int sample_load(struct dstor_archive *archive, const struct dstor_source *source);
