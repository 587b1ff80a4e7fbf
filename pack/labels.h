/* Names as dspack prints them, and the building of its JSON. */
#pragma once

#include "image/mip.h"

#include <jansson.h>

struct pack_codec_name {
	char text[32];
};

/* The steps that made a stream, in their order: "zstd", "shuffle+lz4", "bcpack+zstd". */
struct pack_codec_name pack_codec_name(const struct dstor_stages *stages);

struct pack_letters {
	char text[5];
};

/* "RGB", for DSTOR_CHANNEL_... */
struct pack_letters pack_channel_letters(uint32_t channels);

/* How mips are filtered, as the option that asks for it: "srgb", "linear" or "normal-map". */
const char *pack_filter_name(enum dstor_meaning meaning);

/* JSON has no infinity, so an exact picture's is null. */
json_t *pack_psnr_json(double psnr);

/* {"name"}. JSON holds only Unicode: any other name is escaped there, and given exactly in "name_hex". */
json_t *pack_name_json(const char *name);

/* JSON escapes only the first 32 control characters, and a terminal obeys more. */
size_t pack_json_stdout_flags(void);

/* Each takes both values and gives the first. NULL stands for a lack of memory, in and out. */
json_t *pack_json_merge(json_t *object, json_t *more);
json_t *pack_json_append(json_t *array, json_t *item);
