/* A sheet is a run of blocks in rows of one length. It is cut into patches, which are coded apart. */
#pragma once

#include "codec/bcpack/format.h"

#include <sys/types.h>

struct bcpack_sheet {
	uint32_t columns, blocks; /* the last row may be short */
};

struct bcpack_patch {
	uint32_t x, y, columns, rows;
};

/* Moves @patch, which starts as zeros, to the next one. False after the last. */
static inline bool bcpack_next_patch(struct bcpack_sheet sheet, struct bcpack_patch *patch)
{
	uint32_t across = (sheet.columns - 1) / BCPACK_LANES + 1;
	uint32_t width = (sheet.columns - 1) / across + 1;
	uint32_t height = BCPACK_STEPS_MAX * (BCPACK_LANES / width);
	/* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a sheet with blocks has columns */
	uint32_t rows = (sheet.blocks - 1) / sheet.columns + 1;

	patch->x += patch->columns;
	if (patch->x == sheet.columns) {
		patch->x = 0;
		patch->y += patch->rows;
	}
	patch->columns = sheet.columns - patch->x < width ? sheet.columns - patch->x : width;
	patch->rows = rows - patch->y < height ? rows - patch->y : height;
	return patch->y < rows;
}

/* The number in the sheet of a patch's block, or -1 if the sheet ends before it. */
static inline ssize_t bcpack_block_number(struct bcpack_sheet sheet, const struct bcpack_patch *patch,
					  unsigned column, unsigned row)
{
	size_t number = (size_t)(patch->y + row) * sheet.columns + patch->x + column;

	return number < sheet.blocks ? (ssize_t)number : -1;
}
