#pragma once

#include <jansson.h>

/* A JSON string for any bytes, spelled as by dstor_cli_escape(). NULL without memory. */
json_t *output_text(const char *text);

/* Prints and releases @value. NULL, which is what jansson gives without memory, is a failure. */
int output_json(json_t *value);

/* Takes over @value. A failure makes *@object NULL, and a NULL is passed on, so that one check covers all. */
void output_put(json_t **object, const char *key, json_t *value);
void output_append(json_t **array, json_t *value);
