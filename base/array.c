#include "base/array.h"

#include "base/util.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

int dstor_reserve(void *itemsp, size_t *room, size_t count, size_t item_size)
{
	size_t larger = dstor_max(count, 2 * *room);
	void *items;

	if (count <= *room)
		return 0;
	memcpy(&items, itemsp, sizeof(items));
	items = reallocarray(items, larger, item_size);
	if (!items)
		return -ENOMEM;
	memcpy(itemsp, &items, sizeof(items));
	*room = larger;
	return 0;
}
