#include "pack/labels.h"

#include "base/cleanup.h"
#include "base/cli.h"
#include "base/util.h"

#include <math.h>
#include <string.h>

struct pack_codec_name pack_codec_name(const struct dstor_stages *stages)
{
	static const char *const names[] = {
		[DSTOR_COMPRESSION_NONE] = "",
		[DSTOR_COMPRESSION_ZLIB] = "+zlib",
		[DSTOR_COMPRESSION_DEFLATE] = "+deflate",
		[DSTOR_COMPRESSION_ZSTD] = "+zstd",
		[DSTOR_COMPRESSION_LZ4] = "+lz4",
		[DSTOR_COMPRESSION_GDEFLATE] = "+gdeflate",
	};
	struct pack_codec_name name;
	char steps[sizeof(name.text)];

	snprintf(steps, sizeof(steps), "%s%s%s", stages->shuffle ? "+shuffle" : "",
		 stages->bcpack ? "+bcpack" : "",
		 stages->compression < DSTOR_COUNT_OF(names) ? names[stages->compression] : "+unknown");
	snprintf(name.text, sizeof(name.text), "%s", *steps ? steps + 1 : "none");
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
