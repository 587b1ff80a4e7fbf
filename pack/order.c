/* The file of --order: a name a line, with any line ending, blank lines, and perhaps a UTF-8 BOM. */
#include "pack/sources.h"

#include "base/cleanup.h"
#include "base/error.h"
#include "pack/unicode.h"

#include <string.h>

#define BLANKS " \t"

struct spelling {
	char *composed;
	const struct dstor_source *source;
};

struct order {
	const char *path;
	const struct pack_sources *sources;
	size_t line;
	size_t *line_of; /* for each source; 0 if it is not listed */
	struct dstor_source *items;
	size_t count;
	struct spelling *spellings; /* for each source, sorted; NULL until a name is not found as it is */
};

static void order_deinit(struct order *order)
{
	for (size_t i = 0; order->spellings && i < order->sources->count; i++)
		free(order->spellings[i].composed);
	free(order->spellings);
	free(order->line_of);
	free(order->items);
}

static int no_memory(const struct order *order)
{
	return dstor_fail(ENOMEM, "no memory to order %zu files", order->sources->count);
}

static int compare_spellings(const void *a, const void *b)
{
	return strcmp(((const struct spelling *)a)->composed, ((const struct spelling *)b)->composed);
}

static int compose_names(struct order *order)
{
	const struct pack_sources *sources = order->sources;

	order->spellings = calloc(sources->count + 1, sizeof(*order->spellings));
	if (!order->spellings)
		return no_memory(order);
	for (size_t i = 0; i < sources->count; i++) {
		order->spellings[i] =
			(struct spelling){pack_compose(sources->items[i].name), &sources->items[i]};
		if (!order->spellings[i].composed)
			return no_memory(order);
	}
	qsort(order->spellings, sources->count, sizeof(*order->spellings), compare_spellings);
	return 0;
}

static int find_in_another_form(struct order *order, const char *name, const struct dstor_source **out)
{
	DSTOR_CLEANUP(dstor_freep) char *composed = pack_compose(name);
	int r = !composed ? no_memory(order) : order->spellings ? 0 : compose_names(order);

	if (r < 0)
		return r;

	const struct spelling *first = order->spellings, *end = first + order->sources->count;
	const struct spelling *found = bsearch(&(struct spelling){.composed = composed}, first,
					       order->sources->count, sizeof(*first), compare_spellings);

	if (!found)
		return dstor_fail(
			ENOENT, "%s:%zu: no asset is named '%s' (a name is the path below its input folder)",
			order->path, order->line, name);
	if ((found > first && compare_spellings(found, found - 1) == 0) ||
	    (found + 1 < end && compare_spellings(found, found + 1) == 0))
		return dstor_fail(EINVAL,
				  "%s:%zu: '%s' could be either of two assets, whose names differ only in "
				  "Unicode's normal form: copy one from `dspack list`",
				  order->path, order->line, name);
	*out = found->source;
	return 0;
}

static char *trim(char *text)
{
	char *end = text + strlen(text);

	while (end > text && strchr(BLANKS, end[-1]))
		*--end = '\0';
	return text + strspn(text, BLANKS);
}

static int take_name(struct order *order, char *name)
{
	/* Blanks at either end count only if an asset's name has them. */
	const struct dstor_source *source = pack_sources_find(order->sources, name);

	if (!source) {
		name = trim(name);
		if (!*name)
			return 0;
		source = pack_sources_find(order->sources, name);
	}

	int r = source ? 0 : find_in_another_form(order, name, &source);

	if (r < 0)
		return r;

	size_t *line = &order->line_of[source - order->sources->items];

	if (*line)
		return dstor_fail(EEXIST, "%s:%zu: '%s' is already on line %zu", order->path, order->line,
				  name, *line);
	*line = order->line;
	order->items[order->count++] = *source;
	return 0;
}

static int take_lines(struct order *order, char *text)
{
	static const char bom[] = "\xef\xbb\xbf";
	int r = 0;

	if (strncmp(text, bom, strlen(bom)) == 0)
		text += strlen(bom);
	while (*text && r >= 0) {
		char *name = text;
		char *end = name + strcspn(name, "\r\n");

		text = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : *end != '\0');
		*end = '\0';
		order->line++;
		r = take_name(order, name);
	}
	return r;
}

int pack_sources_order(struct pack_sources *sources, const char *path)
{
	DSTOR_CLEANUP(dstor_fclosep) FILE *file = fopen(path, "re");
	DSTOR_CLEANUP(dstor_freep) char *text = NULL;
	size_t capacity = 0;
	ssize_t size = file ? getdelim(&text, &capacity, '\0', file) : -1;

	if (!file || (size < 0 && !feof(file)) || ferror(file))
		return dstor_fail_errno("cannot read %s", path);
	if (size <= 0)
		return 0;
	if (!text[size - 1])
		return dstor_fail(EINVAL, "%s has NUL bytes, as UTF-16 does: save it as UTF-8, a name a line",
				  path);

	DSTOR_CLEANUP(order_deinit)
	struct order order = {.path = path,
			      .sources = sources,
			      .line_of = calloc(sources->count + 1, sizeof(*order.line_of)),
			      .items = calloc(sources->count + 1, sizeof(*order.items))};
	int r = order.line_of && order.items ? take_lines(&order, text) : no_memory(&order);

	if (r < 0)
		return r;
	for (size_t i = 0; i < sources->count; i++)
		if (!order.line_of[i])
			order.items[order.count++] = sources->items[i];
	for (size_t i = 0; i < sources->count; i++)
		sources->items[i] = order.items[i];
	return 0;
}
