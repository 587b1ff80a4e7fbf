/* The text of a recording, and the shared memory whose changes go into it. */
#pragma once

#include "proto/ring.h"
#include "tests/compat/conversation/layouts.h"

struct memory {
	const char *name;
	uint64_t handle; /* 0 once it is released */
	uint8_t *data;
	uint8_t *known; /* its bytes, as far as the recording tells of them */
	size_t size;
	struct dstor_ring ring; /* all zero unless it is a queue's */
};

void transcript_open(const char *path);
void transcript_close(void);

/* Adds words to a statement. say() begins a new one first. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));
void say_more(const char *format, ...) __attribute__((format(printf, 1, 2)));
void say_field(const struct field *field, const void *base);

uint64_t field_value(const struct field *field, const void *base);

/* Maps the client's memfd. With a @capacity it holds a ring. */
struct memory *memory_add(uint64_t handle, int fd, uint32_t capacity, uint32_t ring_flags);
struct memory *memory_find(uint64_t handle); /* or NULL */
void memory_watch(struct memory *memory, size_t offset, const struct layout *layout);

/* While the daemon is paused: what the client has stored, and what the daemon has, since the last call. */
void say_client_stores(void);
void say_daemon_stores(void);

/* Once the daemon has run: a word that both write has a new value, which is not the client's doing. */
void forget_shared_words(void);

/* Every ring in full, as the recorded daemon and the library leave it to the next daemon. */
void say_rings(void);
