/* A shape is held against all values at its place at once, such as the "name" of every row. */
#include "tests/support/released.h"

#include "tests/support/output.h"
#include "tests/support/support.h"

#include <string.h>

static bool is_sparse(const json_t *shapes)
{
	return json_is_true(json_object_get(shapes, "sparse"));
}

static const char *type_of(const json_t *value)
{
	static const char *const names[] = {
		[JSON_OBJECT] = "object",   [JSON_ARRAY] = "array", [JSON_STRING] = "string",
		[JSON_INTEGER] = "integer", [JSON_REAL] = "real",   [JSON_TRUE] = "boolean",
		[JSON_FALSE] = "boolean",   [JSON_NULL] = "null",
	};

	return names[json_typeof(value)];
}

/* Looks at neither members nor elements. */
static bool is_like(const json_t *value, const json_t *shape)
{
	const char *text = json_string_value(shape);

	if (!text)
		return json_typeof(value) == json_typeof(shape);
	if (text[0] == '=')
		return json_is_string(value) && strcmp(json_string_value(value), text + 1) == 0;
	return strstr(text, type_of(value)) != NULL;
}

/* Of each of @values: the member @key, or if that is NULL, the element @index. */
static json_t *parts_of(json_t *values, const char *key, size_t index)
{
	json_t *parts = json_array(), *value;
	size_t i;

	json_array_foreach(values, i, value) {
		json_t *part = key ? json_object_get(value, key) : json_array_get(value, index);

		if (part)
			json_array_append(parts, part);
	}
	return parts;
}

static json_t *elements_of(const json_t *shapes, json_t *arrays, const char *place)
{
	json_t *elements = json_array(), *array;
	size_t i;

	json_array_foreach(arrays, i, array) {
		cr_assert(json_array_size(array) || is_sparse(shapes), "%s is empty, and so shows nothing",
			  place);
		json_array_extend(elements, array);
	}
	return elements;
}

/* Takes over @values, of which there are fewer than @due if some parent lacks the value. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the shape */
static void assert_fit(json_t *shapes, json_t *shape, json_t *values, size_t due, const char *place)
{
	size_t count = json_array_size(values), i;
	const char *key;
	json_t *part;

	cr_assert(count >= (is_sparse(shapes) ? 1 : due), "%s is gone", place);
	json_array_foreach(values, i, part) {
		cr_assert(is_like(part, shape) || (json_is_null(part) && is_sparse(shapes)),
			  "%s is %.200s, and was %.200s", place, json_dumps(part, JSON_ENCODE_ANY),
			  json_dumps(shape, JSON_ENCODE_ANY));
	}
	json_object_foreach(shape, key, part) {
		if (strcmp(key, "+") == 0)
			assert_fit(shapes, value_at(shapes, json_string_value(part)), json_incref(values),
				   count, place);
		else
			assert_fit(shapes, part, parts_of(values, key, 0), count,
				   test_format("%s.%s", place, key));
	}
	json_array_foreach(shape, i, part) {
		if (json_array_size(shape) == 1)
			assert_fit(shapes, part, elements_of(shapes, values, place), count,
				   test_format("%s[]", place));
		else
			assert_fit(shapes, part, parts_of(values, NULL, i), count,
				   test_format("%s[%zu]", place, i));
	}
	json_decref(values);
}

char *released_path(const char *program, const char *file)
{
	return test_format("%s/%s/release-1.0/%s", TEST_SOURCE_FOLDER, program, file);
}

void assert_released(const char *program, const char *name, json_t *value)
{
	json_auto_t *shapes = json_of(test_read_file(released_path(program, "shapes.json"), NULL));

	assert_fit(shapes, value_at(shapes, name), json_pack("[O*]", value), 1, name);
}
