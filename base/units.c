#include "base/units.h"

#include "base/error.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char prefixes[] = "KMGT";

/* The bytes in the unit @suffix, or 0. */
static uint64_t unit_of(const char *suffix)
{
	if (!*suffix || strcasecmp(suffix, "B") == 0)
		return 1;

	const char *prefix = strchr(prefixes, toupper((unsigned char)*suffix));
	const char *rest = suffix + 1;

	if (!prefix || (*rest && strcasecmp(rest, "B") != 0 && strcasecmp(rest, "iB") != 0))
		return 0;
	return (uint64_t)1 << (10 * (prefix - prefixes + 1));
}

int dstor_parse_size(const char *text, uint64_t min, uint64_t max, uint64_t *size)
{
	size_t digits = strspn(text, "0123456789.");
	uint64_t unit = unit_of(text + digits + strspn(text + digits, " "));
	char *end;
	/* A long double holds every 64-bit integer. */
	long double bytes = strtold(text, &end) * (long double)unit;

	if (!digits || end != text + digits || !unit)
		return dstor_fail(EINVAL, "'%s' is not a size such as 4096, 64K or 32MiB", text);
	if (bytes < (long double)min || bytes > (long double)max)
		return dstor_fail(ERANGE, "'%s' is not between %s and %s", text, dstor_format_size(min).text,
				  dstor_format_size(max).text);
	if (bytes != (long double)(uint64_t)bytes)
		return dstor_fail(EINVAL, "'%s' is not a whole number of bytes", text);
	*size = (uint64_t)bytes;
	return 0;
}

int dstor_parse_count(const char *text, uint64_t min, uint64_t max, uint64_t *count)
{
	char *end;

	errno = 0;

	uint64_t value = strtoull(text, &end, 10);

	if (!isdigit((unsigned char)*text) || *end)
		return dstor_fail(EINVAL, "'%s' is not a whole number", text);
	if (errno || value < min || value > max)
		return dstor_fail(ERANGE, "'%s' is not between %" PRIu64 " and %" PRIu64, text, min, max);
	*count = value;
	return 0;
}

int dstor_parse_choice(const char *text, const char *const *names, size_t count)
{
	char list[DSTOR_ERROR_TEXT_MAX] = "";

	for (size_t i = 0; i < count; i++) {
		size_t used = strlen(list);

		if (!names[i])
			continue;
		if (strcmp(text, names[i]) == 0)
			return (int)i;
		snprintf(list + used, sizeof(list) - used, "%s%s", used ? ", " : "", names[i]);
	}
	return dstor_fail(EINVAL, "'%.100s' is not one of %s", text, list);
}

struct dstor_size_text dstor_format_size(uint64_t size)
{
	struct dstor_size_text out;
	unsigned power = 0;

	while (prefixes[power] && size >> (10 * (power + 1)))
		power++;

	uint64_t unit = (uint64_t)1 << (10 * power);

	if (power == 0)
		snprintf(out.text, sizeof(out.text), "%" PRIu64 " B", size);
	else
		snprintf(out.text, sizeof(out.text), "%.*f %ciB", size % unit != 0,
			 (double)size / (double)unit, prefixes[power - 1]);
	return out;
}
