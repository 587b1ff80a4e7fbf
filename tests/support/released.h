/*
 * The JSON that release 1.0 printed. Later versions may add keys, but never drop one or change its type.
 *
 * Each release-1.0/shapes.json is an object of named shapes:
 *
 *   "integer or null"   The types that a value may have.
 *   "=rows"             A string with just this text.
 *   true, false, null   Just this value.
 *   {"key": SHAPE}      An object with at least these keys. The key "+" names a shape that it has too.
 *   [SHAPE]             An array that is not empty, whose elements all have the shape.
 *   [SHAPE, SHAPE...]   An array that starts with elements of these shapes.
 *
 * A file with "sparse": true is for reports whose rows differ by what was measured. There any value may be
 * null, and a key need be in only one element of an array.
 */
#pragma once

#include <jansson.h>

/* Requires that @value has the shape @name of tests/@program/release-1.0/shapes.json. */
void assert_released(const char *program, const char *name, json_t *value);

/* The path of @file in that folder. */
char *released_path(const char *program, const char *file);
