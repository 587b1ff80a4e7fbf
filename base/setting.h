/* One value of a JSON file, which knows its place there so that an error can name it. */
#pragma once

#include "base/error.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

enum {
	SETTING_DIGITS_SIZE = 32
};

struct setting {
	json_t *value;	 /* borrowed; NULL if the file does not give it */
	char place[256]; /* such as "exports.games.users[2]"; empty for the whole file */
};

#define setting_fail(setting, format, ...) \
	dstor_fail(EINVAL, "%s%s" format, (setting)->place, (setting)->place[0] ? ": " : "", ##__VA_ARGS__)

/* The text of the error names @path, and for bad JSON the line and column. */
int setting_load_document(const char *path, json_t **out);

struct setting setting_member(const struct setting *object, const char *key);
struct setting setting_element(const struct setting *array, size_t index);

/* setting_member() as a pointer, which lasts to the end of the statement's block. */
#define SETTING_MEMBER(object, key) ((const struct setting[]){setting_member(object, key)})

/* Each of these accepts a setting that is not given, and then leaves *@out alone. */

/* An object with no other keys than the @count in @keys, or with any if that is NULL. */
int setting_object(const struct setting *setting, const char *const *keys, size_t count);
int setting_array(const struct setting *setting);
int setting_boolean(const struct setting *setting, bool *out);
int setting_word(const struct setting *setting, const char **out);
int setting_path(const struct setting *setting, const char **out);

/* A string, or a number as it would be typed, for which @digits is the room. */
int setting_text(const struct setting *setting, char digits[SETTING_DIGITS_SIZE], const char **out);
int setting_count(const struct setting *setting, uint64_t min, uint64_t max, uint64_t *out);
int setting_size(const struct setting *setting, uint64_t min, uint64_t max, uint64_t *out);

/* The index among @names, which may have gaps of NULL. */
int setting_choice(const struct setting *setting, const char *const *names, size_t count, size_t *out);
