/* Arrays that grow. */
#pragma once

#include <stddef.h>

/*
 * Makes @items, which has room for @room, large enough for @count. It at least doubles, so adding one at a
 * time takes linear time. New items are not cleared. Returns 0, or -ENOMEM with both unchanged and no message
 * set.
 */
#define DSTOR_RESERVE(items, room, count) dstor_reserve(&(items), &(room), count, sizeof(*(items)))

/* @itemsp is the address of a pointer of any type. */
int dstor_reserve(void *itemsp, size_t *room, size_t count, size_t item_size);
