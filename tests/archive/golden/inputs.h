/* The inputs of one golden archive, and its manifest. That comes from the inputs, and not from the reader. */
#pragma once

#include "tests/support/process.h"
#include "tests/texture/made.h"

#include <dstor/archive.h>

/*
 * A texture that packs small, yet shows any element that is misplaced: a picture at the top left of mip 0,
 * and elsewhere a few elements that come again and again, at another phase in each row.
 */
struct design {
	struct recipe recipe;
	uint32_t picture_columns, picture_rows; /* of blocks, painted as for the tests of bcpack */
	bool is_plain;				/* with no copies or invalid blocks in the picture */
	uint32_t period;			/* of those few elements: 61 if 0 */
	bool is_blank;				/* they are zeros */
	bool is_premultiplied;			/* of a DDS */
	const char *four_cc;			/* for a DDS with the legacy header */
};

/* Assets are added in the order of their names, as dspack stores them. */
void inputs_add_file(const char *name, const void *bytes, size_t size);
void inputs_add_texture(const char *stem, struct design design, enum dstor_layout layout);

/* Runs `dspack create` on them with @options, and returns the archive's path. */
char *inputs_pack(const char *const *options);

/* Puts the archive at @path and its manifest into $DSTOR_GOLDEN_FOLDER, as @name. It replaces no file. */
void inputs_publish(const char *name, const char *path, const char *remark);

/* Bytes that repeat after a prime number of them, so that they pack small and no tile's rows agree. */
uint8_t *inputs_cycle(size_t size, uint64_t seed);
