#include "base/setting.h"

#include "base/cleanup.h"
#include "base/io.h"
#include "base/units.h"
#include "base/util.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#define DOCUMENT_BYTES_MAX (16 * DSTOR_MIB)

/* For the habits that other configuration files allow. */
static const char *hint_for(const json_error_t *error)
{
	if (json_error_code(error) == json_error_invalid_utf8)
		return ": save the file as UTF-8";
	if (strstr(error->text, "near '/'") || strstr(error->text, "near '#'"))
		return ": JSON has no comments, and a path goes in quotes";
	if (strstr(error->text, "string or '}' expected near '}'") || strstr(error->text, "token near ']'"))
		return ": JSON allows no comma after the last item";
	return "";
}

static int parse(const char *path, const char *text, size_t size, json_t **out)
{
	size_t mark = size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
	json_error_t error;

	if (memchr(text, '\0', size))
		return dstor_fail(EINVAL, "%s has zero bytes, as UTF-16 does: save it as UTF-8", path);
	/* It does not count as {}, since a reload may find a file that an editor has only begun to write. */
	if (size == mark)
		return dstor_fail(EINVAL, "%s is empty: JSON needs at least {}", path);
	*out = json_loadb(text + mark, size - mark, JSON_REJECT_DUPLICATES, &error);
	if (*out)
		return 0;
	return dstor_fail(EINVAL, "%s:%d:%d: %s%s", path, error.line, error.column, error.text,
			  hint_for(&error));
}

int setting_load_document(const char *path, json_t **out)
{
	/* Without O_NONBLOCK, a FIFO would stop the program here. */
	DSTOR_CLEANUP(dstor_closep) int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return dstor_fail_errno("cannot open %s", path);
	if (!S_ISREG(status.st_mode))
		return dstor_fail(EINVAL, "%s is not a regular file", path);

	size_t size = (size_t)status.st_size;

	if (size > DOCUMENT_BYTES_MAX)
		return dstor_fail(EFBIG, "%s passes the limit of %s", path,
				  dstor_format_size(DOCUMENT_BYTES_MAX).text);

	DSTOR_CLEANUP(dstor_freep) char *text = malloc(size + 1);
	int r = text ? dstor_pread_all(fd, text, size, 0) : -ENOMEM;

	return r < 0 ? dstor_fail(-r, "cannot read %s: %s", path, strerror(-r))
		     : parse(path, text, size, out);
}

struct setting setting_member(const struct setting *object, const char *key)
{
	struct setting member = {.value = json_object_get(object->value, key)};

	snprintf(member.place, sizeof(member.place), "%.150s%s%.100s", object->place,
		 object->place[0] ? "." : "", key);
	return member;
}

struct setting setting_element(const struct setting *array, size_t index)
{
	struct setting element = {.value = json_array_get(array->value, index)};

	snprintf(element.place, sizeof(element.place), "%.200s[%zu]", array->place, index);
	return element;
}

static int refuse_type(const struct setting *setting, const char *wanted)
{
	static const char *const found[] = {
		[JSON_OBJECT] = "an object", [JSON_ARRAY] = "a list",  [JSON_STRING] = "a string",
		[JSON_INTEGER] = "a number", [JSON_REAL] = "a number", [JSON_TRUE] = "true",
		[JSON_FALSE] = "false",	     [JSON_NULL] = "null",
	};

	return setting_fail(setting, "expected %s, but found %s", wanted, found[json_typeof(setting->value)]);
}

static int find_name(const struct setting *setting, const char *kind, const char *text,
		     const char *const *names, size_t count)
{
	int index = dstor_parse_choice(text, names, count);

	return index < 0 ? setting_fail(setting, "the %s %s", kind, dstor_error_text()) : index;
}

int setting_object(const struct setting *setting, const char *const *keys, size_t count)
{
	if (setting->value && !json_is_object(setting->value))
		return refuse_type(setting, "an object in { }");
	for (void *at = json_object_iter(setting->value); keys && at;
	     at = json_object_iter_next(setting->value, at))
		if (find_name(setting, "key", json_object_iter_key(at), keys, count) < 0)
			return -EINVAL;
	return 0;
}

int setting_array(const struct setting *setting)
{
	return !setting->value || json_is_array(setting->value) ? 0 : refuse_type(setting, "a list in [ ]");
}

int setting_boolean(const struct setting *setting, bool *out)
{
	if (!setting->value)
		return 0;
	if (!json_is_boolean(setting->value))
		return refuse_type(setting, "true or false");
	*out = json_is_true(setting->value);
	return 0;
}

int setting_word(const struct setting *setting, const char **out)
{
	if (!setting->value)
		return 0;
	if (!json_is_string(setting->value))
		return refuse_type(setting, "a word in quotes");
	*out = json_string_value(setting->value);
	return 0;
}

int setting_path(const struct setting *setting, const char **out)
{
	const char *path = json_string_value(setting->value);

	if (!path)
		return setting->value ? refuse_type(setting, "a path in quotes") : 0;
	if (path[0] != '/')
		return setting_fail(setting, "'%.200s' is not an absolute path", path);
	if (strlen(path) >= PATH_MAX)
		return setting_fail(setting, "a path has at most %d bytes", PATH_MAX - 1);
	*out = path;
	return 0;
}

int setting_text(const struct setting *setting, char digits[SETTING_DIGITS_SIZE], const char **out)
{
	const json_t *value = setting->value;

	if (!value)
		return 0;
	if (json_is_integer(value))
		snprintf(digits, SETTING_DIGITS_SIZE, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
	else if (json_is_real(value))
		snprintf(digits, SETTING_DIGITS_SIZE, "%.16g", json_real_value(value));
	else if (!json_is_string(value))
		return refuse_type(setting, "a number or a string");
	*out = json_is_string(value) ? json_string_value(value) : digits;
	return 0;
}

/* A number means what it does on the command line, with quotes or without. */
static int read_number(const struct setting *setting, __typeof__(dstor_parse_size) *parse_text, uint64_t min,
		       uint64_t max, uint64_t *out)
{
	char digits[SETTING_DIGITS_SIZE];
	const char *text = "";

	if (!setting->value)
		return 0;
	if (setting_text(setting, digits, &text) < 0)
		return refuse_type(setting, "a number");
	if (parse_text(text, min, max, out) < 0)
		return setting_fail(setting, "%s", dstor_error_text());
	return 0;
}

int setting_count(const struct setting *setting, uint64_t min, uint64_t max, uint64_t *out)
{
	return read_number(setting, dstor_parse_count, min, max, out);
}

int setting_size(const struct setting *setting, uint64_t min, uint64_t max, uint64_t *out)
{
	return read_number(setting, dstor_parse_size, min, max, out);
}

int setting_choice(const struct setting *setting, const char *const *names, size_t count, size_t *out)
{
	const char *text = NULL;
	int r = setting_word(setting, &text);

	if (!text)
		return r;

	int index = find_name(setting, "value", text, names, count);

	if (index < 0)
		return index;
	*out = (size_t)index;
	return 0;
}
