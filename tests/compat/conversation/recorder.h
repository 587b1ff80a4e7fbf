/*
 * Writes down what passes between the real library and the real daemon. The linker wraps the library's calls
 * on its socket. The daemon is paused except while the recorder waits for it, so each change to shared memory
 * is known to be one side's.
 *
 * So a script makes no call that waits, until record_ends() has seen the end.
 */
#pragma once

#include "client/queue.h"

/* It goes on in the test's folder, which the daemon exports as "assets". */
struct dstor *record_start(const char *path, struct dstor_options options);

/* Kills the daemon, and waits until the library has given everything to the next. */
void record_restart(void);

/* Disconnects. */
void record_finish(void);

void record_comment(const char *text);

/* Makes a file of bytes that the replayer can make too, or adds to one and gives the offset. */
void record_noise(const char *path, size_t size);
uint64_t record_append(const char *path, const void *bytes, size_t size);

/* These are made before any request has a list, so that they get fresh memory. */
struct dstor_fence *record_fence(uint64_t value);
struct dstor_status *record_status(uint32_t count);

/* It is filled with a byte other than 0. */
struct dstor_buffer *record_buffer(uint64_t size);

/* Lets the daemon run until @queue has only @held requests left. With 0, until all queues have retired. */
void record_ends(struct dstor_queue *queue, uint64_t held);

void record_bytes(struct dstor_buffer *buffer, uint64_t offset, uint64_t size);

/* The daemon owes a notice of progress. */
void record_notice(void);
