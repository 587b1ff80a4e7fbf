/*
 * The engine: serves connections that speak the protocol in proto/, on threads of its own. dstord hosts one
 * for all of its clients, and an embedded program hosts one for itself.
 */
#pragma once

#include "engine/io.h"
#include "engine/quota.h"

#include <dstor/stages.h>

#include <stdbool.h>

enum {
	DSTOR_WORKERS_DEFAULT_MAX = 32,
	DSTOR_WORKERS_MAX = 256,
};

#define DSTOR_STAGING_DEFAULT ((uint64_t)32 << 20)
#define DSTOR_STAGING_MIN ((uint64_t)64 << 10)
#define DSTOR_STAGING_MAX ((uint64_t)64 << 30)

/* Zero means the default. */
struct dstor_engine_config {
	uint32_t workers;
	uint64_t staging_bytes;
	const struct dstor_io_backend *io; /* the default is io_uring, or pread where that is refused */
	bool embedded; /* its one client is this process, which may wrap memory and resize the pool */
	struct dstor_quotas quotas;    /* an embedded engine has none */
	struct dstor_exports *exports; /* the engine takes a reference */
};

struct dstor_engine;

int dstor_engine_new(const struct dstor_engine_config *config, struct dstor_engine **out);

/* Begins nothing more, waits for the requests that have begun, and ends every connection. Accepts NULL. */
void dstor_engine_free(struct dstor_engine *engine);

/* Applies the staging, quotas and exports of @config while requests run. A failure changes nothing. */
int dstor_engine_reconfigure(struct dstor_engine *engine, const struct dstor_engine_config *config);

/*
 * For a handler of fatal signals: tells the clients which requests are being decoded. If @own_fault is set
 * and this thread is decoding, that request alone is the suspect.
 */
void dstor_engine_name_suspects(struct dstor_engine *engine, bool own_fault);

/*
 * Serves a connected SOCK_SEQPACKET Unix socket. The engine takes @socket on success. On failure it tells the
 * client why, and leaves the closing, which may block, to the caller.
 */
int dstor_engine_serve(struct dstor_engine *engine, int socket);

/* Tells a client that is not served of @result and the error text. */
void dstor_refuse(int socket, int result);

/* @codec has a custom number, and is copied. -EEXIST if that is taken. */
int dstor_engine_add_codec(struct dstor_engine *engine, const struct dstor_codec *codec);

/* NULL unless one was added under @compression. It needs no lock. */
const struct dstor_codec *dstor_engine_codec(const struct dstor_engine *engine, uint8_t compression);
