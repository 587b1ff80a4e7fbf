/*
 * Shuffles gather like fields of BC blocks, so that they compress better. docs/stages.md defines them.
 * Sources and destinations have any alignment, and do not overlap.
 */
#pragma once

#include "base/simd.h"

#include <dstor/stages.h>

#include <stddef.h>

/* The size of a stream must be a multiple of this. 0 if @format has no shuffle. */
size_t dstor_shuffle_unit(enum dstor_shuffle shuffle, enum dstor_block_format format);

/* The bytes of each group in a stream of @size. DSTOR_SHUFFLE_FIELDS has one, and bytes may follow it. */
size_t dstor_shuffle_group_bytes(enum dstor_shuffle shuffle, enum dstor_block_format format, size_t size);

/* What a packer does. */
void dstor_shuffle_apply(enum dstor_shuffle shuffle, enum dstor_block_format format, const uint8_t *source,
			 uint8_t *dest, size_t size);

/* What the stage does. The CPU must support @level. */
void dstor_shuffle_undo(enum dstor_simd level, enum dstor_shuffle shuffle, enum dstor_block_format format,
			const uint8_t *source, uint8_t *dest, size_t size);

/* Gives only the @length bytes at @offset of the result. The part begins and ends at 32 KiB or at @size. */
void dstor_shuffle_undo_part(enum dstor_simd level, enum dstor_shuffle shuffle,
			     enum dstor_block_format format, const uint8_t *source, uint8_t *dest,
			     size_t size, size_t offset, size_t length);
