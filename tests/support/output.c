#include "tests/support/output.h"

#include "tests/support/support.h"

#include <stdlib.h>
#include <string.h>

void assert_mentions(const char *text, const char *words)
{
	cr_assert(strstr(text, words), "'%s' is not in: %s", words, text);
}

void assert_refused(struct test_result result, int status, const char *words)
{
	cr_assert_eq(result.status, status, "exit status %d, where '%s' was due: %s", result.status, words,
		     result.err);
	assert_mentions(result.err, words);
	cr_assert_str_empty(result.out);
}

char *output_of(const char *const *arguments)
{
	struct test_result result = test_run(arguments);

	cr_assert_eq(result.status, 0, "%s: exit status %d: %s", arguments[0], result.status, result.err);
	return result.out;
}

json_t *json_of(const char *text)
{
	json_error_t error;
	json_t *json = json_loads(text, JSON_REJECT_DUPLICATES, &error);

	cr_assert(json, "line %d: %s: %.200s", error.line, error.text, text);
	return json;
}

json_t *value_at(json_t *json, const char *path)
{
	char *rest = strdupa(path);

	for (char *key; (key = strsep(&rest, "."));)
		json = json_is_array(json) ? json_array_get(json, strtoul(key, NULL, 10))
					   : json_object_get(json, key);
	cr_assert(json, "no %s", path);
	return json;
}

uint64_t number_at(json_t *json, const char *path)
{
	json_t *value = value_at(json, path);

	cr_assert(json_is_integer(value), "%s is not an integer", path);
	return json_integer_value(value);
}

double figure_at(json_t *json, const char *path)
{
	json_t *value = value_at(json, path);

	cr_assert(json_is_number(value), "%s is not a number", path);
	return json_number_value(value);
}

const char *text_at(json_t *json, const char *path)
{
	json_t *value = value_at(json, path);

	cr_assert(json_is_string(value), "%s is not a string", path);
	return json_string_value(value);
}

void assert_count(json_t *json, const char *path, uint64_t count)
{
	double got = figure_at(json, path);

	cr_assert_eq(got, (double)count, "%s is %.0f, not %.0f", path, got, (double)count);
}

json_t *item_named(json_t *array, const char *name)
{
	size_t index;
	json_t *item;

	json_array_foreach(array, index, item) {
		if (strcmp(text_at(item, "name"), name) == 0)
			return item;
	}
	cr_assert_fail("nothing is named %s", name);
	return NULL;
}
