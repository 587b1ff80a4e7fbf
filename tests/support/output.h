/* What a program printed: its messages and its JSON. */
#pragma once

#include "tests/support/process.h"

#include <jansson.h>
#include <stdint.h>

void assert_mentions(const char *text, const char *words);

/* Requires that a program failed with @status, said @words on stderr, and printed no result. */
void assert_refused(struct test_result result, int status, const char *words);

/* Requires that the program succeeds, and gives its stdout. */
char *output_of(const char *const *arguments);

/* @text must be JSON. The caller releases the result. */
json_t *json_of(const char *text);

/* The value at a path such as "clients.0.name", which must exist and have that type. */
json_t *value_at(json_t *json, const char *path);
uint64_t number_at(json_t *json, const char *path); /* an integer */
double figure_at(json_t *json, const char *path);   /* an integer or a real */
const char *text_at(json_t *json, const char *path);

void assert_count(json_t *json, const char *path, uint64_t count);

/* The element of @array that has this "name", which must exist. */
json_t *item_named(json_t *array, const char *name);
