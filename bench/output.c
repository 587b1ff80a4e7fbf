#include "bench/output.h"

#include "base/cleanup.h"
#include "base/cli.h"
#include "base/error.h"

json_t *output_text(const char *text)
{
	DSTOR_CLEANUP(dstor_freep) char *escaped = dstor_cli_escape(text);

	return json_string(escaped);
}

int output_json(json_t *value)
{
	DSTOR_CLEANUP(dstor_freep) char *text = json_dumps(value, JSON_INDENT(2) | JSON_REAL_PRECISION(9));

	json_decref(value);
	if (!text)
		return dstor_fail(ENOMEM, "out of memory");
	puts(text);
	return 0;
}

void output_put(json_t **object, const char *key, json_t *value)
{
	if (json_object_set_new(*object, key, value) < 0)
		json_decref(DSTOR_TAKE(*object));
}

void output_append(json_t **array, json_t *value)
{
	if (json_array_append_new(*array, value) < 0)
		json_decref(DSTOR_TAKE(*array));
}
