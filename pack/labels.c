#include "pack/labels.h"

#include "base/cleanup.h"
#include "base/cli.h"
#include "codec/compression.h"

#include <math.h>
#include <string.h>

struct pack_codec_name pack_codec_name(const struct dstor_stages *stages)
{
	const char *compression = stages->compression < DSTOR_COMPRESSION_COUNT
					  ? dstor_compressions[stages->compression].name
					  : "unknown";
	struct pack_codec_name name;
	int size = snprintf(name.text, sizeof(name.text), "%s%s", stages->shuffle ? "shuffle+" : "",
			    stages->bcpack ? "bcpack+" : "");

	if (size && !stages->compression)
		name.text[size - 1] = '\0';
	else
		snprintf(name.text + size, sizeof(name.text) - size, "%s", compression);
	return name;
}

struct pack_letters pack_channel_letters(uint32_t channels)
{
	struct pack_letters letters = {0};

	for (unsigned c = 0, count = 0; c < 4; c++)
		if (channels >> c & 1)
			letters.text[count++] = "RGBA"[c];
	return letters;
}

const char *pack_filter_name(enum dstor_meaning meaning)
{
	static const char *const names[] = {[DSTOR_MEANING_SRGB] = "srgb",
					    [DSTOR_MEANING_LINEAR] = "linear",
					    [DSTOR_MEANING_NORMAL] = "normal-map"};

	return names[meaning];
}

json_t *pack_psnr_json(double psnr)
{
	return isfinite(psnr) ? json_real(psnr) : json_null();
}

json_t *pack_name_json(const char *name)
{
	json_t *exact = json_pack("{s:s}", "name", name);

	if (exact)
		return exact;

	DSTOR_CLEANUP(dstor_freep) char *escaped = dstor_cli_escape(name);
	DSTOR_CLEANUP(dstor_freep) char *hex = calloc(strlen(name) + 1, 2);

	if (!escaped || !hex)
		return NULL;
	for (size_t i = 0; name[i]; i++)
		sprintf(hex + 2 * i, "%02x", (unsigned char)name[i]);
	return json_pack("{s:s, s:s}", "name", escaped, "name_hex", hex);
}

size_t pack_json_stdout_flags(void)
{
	return isatty(STDOUT_FILENO) ? JSON_ENSURE_ASCII : 0;
}

static json_t *unless_failed(json_t *value, int result)
{
	if (result == 0)
		return value;
	json_decref(value);
	return NULL;
}

json_t *pack_json_merge(json_t *object, json_t *more)
{
	return unless_failed(object, json_object_update_new(object, more));
}

json_t *pack_json_append(json_t *array, json_t *item)
{
	return unless_failed(array, json_array_append_new(array, item));
}
