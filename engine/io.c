#include "engine/io.h"

#include "base/units.h"
#include "base/util.h"

/* An engine that is given none takes the first, or else the second. */
const struct dstor_io_backend dstor_io_backends[] = {
	{"uring", &dstor_io_uring, 1},
	{"pread", &dstor_io_pread, 4},
};

int dstor_io_find(const char *name, const struct dstor_io_backend **out)
{
	const char *names[DSTOR_COUNT_OF(dstor_io_backends)];

	for (size_t i = 0; i < DSTOR_COUNT_OF(names); i++)
		names[i] = dstor_io_backends[i].name;

	int index = dstor_parse_choice(name, names, DSTOR_COUNT_OF(names));

	if (index < 0)
		return index;
	*out = &dstor_io_backends[index];
	return 0;
}
