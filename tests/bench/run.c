#include "tests/bench/run.h"

#include "base/cleanup.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

struct test_daemon suite_daemon;

void suite_daemon_start(void)
{
	suite_daemon = test_daemon_start(NULL);
	setenv("DSTOR_SOCKET", suite_daemon.socket, 1);
}

void suite_daemon_stop(void)
{
	test_daemon_stop(suite_daemon);
}

json_t *run_json(const char *const *arguments)
{
	static json_t *kept;
	struct test_result result = test_run(arguments);
	json_error_t error;

	cr_assert_eq(result.status, 0, "exit status %d: %s", result.status, result.err);

	json_t *value = json_loads(result.out, JSON_REJECT_DUPLICATES, &error);

	cr_assert_not_null(value, "%s: %s", error.text, result.out);
	if (!kept)
		kept = json_array();
	json_array_append_new(kept, value);
	return value;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as a report */
static void list_keys(json_t *value, const char *path, json_t *types)
{
	const char *key;
	json_t *part;
	size_t index;

	json_object_foreach(value, key, part)
		list_keys(part, test_format("%s.%s", path, key), types);
	json_array_foreach(value, index, part)
		list_keys(part, test_format("%s[]", path), types);
	if (json_is_object(value) || json_is_array(value) ||
	    (json_is_null(value) && json_object_get(types, path)))
		return;
	json_object_set_new(types, path,
			    json_string(json_is_string(value)	 ? "string"
					: json_is_integer(value) ? "integer"
					: json_is_real(value)	 ? "real"
					: json_is_boolean(value) ? "boolean"
								 : "null"));
}

json_t *with_released_keys(const char *name, json_t *report)
{
	json_auto_t *types = json_object();

	list_keys(report, "", types);

	char *rest = test_read_file(test_format("%s/%s.txt", RELEASE_FOLDER, name), NULL);

	do {
		char *was = strsep(&rest, "\n"), *path = strsep(&was, " ");
		const char *is = json_string_value(json_object_get(types, path));

		cr_assert_not_null(is, "%s has lost %s", name, path);
		cr_assert(strcmp(is, was) == 0 || strcmp(is, "null") == 0 || strcmp(was, "null") == 0,
			  "%s of %s is %s, and was %s", path, name, is, was);
	} while (*rest);
	return report;
}

void assert_contains(const char *text, const char *words)
{
	cr_assert(strstr(text, words) != NULL, "'%s' is not in: %s", words, text);
}

void assert_refused(struct test_result result, int status, const char *words)
{
	cr_assert_eq(result.status, status, "exit status %d, where '%s' was due: %s", result.status, words,
		     result.err);
	assert_contains(result.err, words);
	cr_assert_str_empty(result.out);
}

json_t *value_at(json_t *root, const char *path)
{
	char *rest = test_format("%s", path);

	while (rest)
		root = json_object_get(root, strsep(&rest, "."));
	cr_assert_not_null(root, "there is no %s", path);
	return root;
}

double number_at(json_t *root, const char *path)
{
	cr_assert(json_is_number(value_at(root, path)), "%s is no number", path);
	return json_number_value(value_at(root, path));
}

const char *string_at(json_t *root, const char *path)
{
	cr_assert(json_is_string(value_at(root, path)), "%s is no string", path);
	return json_string_value(value_at(root, path));
}

void assert_count(json_t *root, const char *path, uint64_t count)
{
	cr_assert_eq(number_at(root, path), (double)count, "%s is %.0f, not %.0f", path,
		     number_at(root, path), (double)count);
}

void assert_close(double got, double want)
{
	cr_assert(got >= want * (1 - 1e-6) && got <= want * (1 + 1e-6), "%.9g is not %.9g", got, want);
}

char *write_noise(const char *name, size_t size)
{
	void *bytes = test_alloc(size);

	test_fill(bytes, size, test_seed());
	return test_write_file(name, bytes, size);
}

void require_direct_reads(void)
{
	DSTOR_CLEANUP(dstor_closep)
	int fd = open(write_noise("probe", 4096), O_RDONLY | O_DIRECT | O_CLOEXEC);

	if (fd < 0)
		cr_skip_test("the test's folder has no O_DIRECT");
}

double round_of(json_t *row, const char *path, size_t round)
{
	return json_number_value(json_array_get(value_at(row, path), round));
}

uint64_t daemon_count(const char *path)
{
	return (uint64_t)number_at(
		run_json(TEST_ARGS("daemon/dsctl", "--control", suite_daemon.control, "stats")), path);
}
