/* Shared memory: the client makes it, and the engine maps it. */
#pragma once

#include "base/util.h"

#define DSTOR_HUGE_PAGE (2 * DSTOR_MIB)

/* The huge pages that dstor_memory_create() asks for: each that it needs half of. */
static inline uint64_t dstor_memory_huge_size(uint64_t size)
{
	return dstor_align_down(size + DSTOR_HUGE_PAGE / 2, DSTOR_HUGE_PAGE);
}

/* With its swap. */
uint64_t dstor_machine_memory(void);

struct dstor_memory {
	uint8_t *data; /* NULL before it is mapped */
	uint64_t size; /* may be 0; at least a page is mapped */
};

/* Makes and maps a sealed memfd with all of its pages, at the caller's expense. Returns the descriptor. */
int dstor_memory_create(struct dstor_memory *memory, const char *name, uint64_t size);

/*
 * Maps a descriptor from a client, if no later act of that client can make an access fault. @allocated says
 * whether its pages exist already.
 */
int dstor_memory_adopt(struct dstor_memory *memory, int fd, uint64_t size, bool *allocated);

/* Makes a program's own memfd fit to share, with all of its pages, and maps it. */
int dstor_memory_import(struct dstor_memory *memory, int fd);

/* Moves the mapping of @fd over the caller's pages at @address. */
int dstor_memory_move(struct dstor_memory *memory, int fd, void *address);

/* As unmapping, but the addresses stay reserved. */
void dstor_memory_vacate(struct dstor_memory *memory);

/* The whole pages that a mapping of @size takes. */
uint64_t dstor_memory_mapped_size(uint64_t size);

/* Fills the page tables for a range, so that no request has to. */
void dstor_memory_populate(const struct dstor_memory *memory, uint64_t offset, uint64_t size);

void dstor_memory_unmap(struct dstor_memory *memory);
