/*
 * Gives the sparse images of any device a mip tail that begins at the first mip that is no whole number of
 * pairs of tiles. That is sooner than any file's, and may be mip 0. A bind of one of its pages becomes a bind
 * of what the device really has there, so that samples show whether the right memory was bound.
 */
#pragma once

enum device_tail {
	DEVICE_TAIL_REAL,
	DEVICE_TAIL_BY_LAYER,
	DEVICE_TAIL_SHARED, /* by all layers */
};

/* For the images that are made from now on. The earlier ones must be gone. */
void device_tail_pretend(enum device_tail kind);

/* Of those images' tails, which there must be. */
unsigned device_tail_unbound_pages(void);
