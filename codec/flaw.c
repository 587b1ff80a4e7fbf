/* The words for a refused stream. A newer daemon may send a flaw that has none here. */
#include "codec/pipeline.h"

#include "base/util.h"

#include <stdio.h>

/* From DSTOR_FLAW_GDEFLATE_ID on. */
static const struct {
	const char *name, *accepted;
} gdeflate_fields[] = {
	{"id", "4 or 254"},
	{"id complement", "255 less the id"},
	{"tile size index", "1 (64 KiB)"},
	{"last tile size", "up to 65536, or 0 without tiles"},
	{"reserved field", "0"},
	{"tile table's size of a tile", "whole words from 128 to 262144 bytes"},
};

void dstor_flaw_describe(char *text, size_t size, enum dstor_step step, enum dstor_flaw flaw, uint32_t detail,
			 uint32_t expected_size, uint32_t crc32)
{
	size_t field = (size_t)flaw - DSTOR_FLAW_GDEFLATE_ID;

	if (flaw == DSTOR_FLAW_OUTPUT_SHORT || (flaw == DSTOR_FLAW_OUTPUT_LONG && detail))
		snprintf(text, size, "the stream decodes to %u bytes, not %u", detail, expected_size);
	else if (flaw == DSTOR_FLAW_OUTPUT_LONG)
		snprintf(text, size, "the stream is corrupt, or decodes to more than %u bytes",
			 expected_size);
	else if (flaw == DSTOR_FLAW_TRAILING_BYTES)
		snprintf(text, size, "the stream ends after %u bytes", detail);
	else if (flaw == DSTOR_FLAW_WRONG_CRC)
		snprintf(text, size, "the CRC is %08x, not %08x", detail, crc32);
	else if (flaw == DSTOR_FLAW_CRASHES)
		snprintf(text, size, "two daemons have crashed while decoding it");
	else if (field < DSTOR_COUNT_OF(gdeflate_fields))
		snprintf(text, size, "the GDeflate %s is %u, not %s", gdeflate_fields[field].name, detail,
			 gdeflate_fields[field].accepted);
	else if (flaw == DSTOR_FLAW_BCPACK_VERSION)
		snprintf(text, size,
			 "the stream has version %u, but the engine decodes only up to version %u",
			 detail % 256, detail / 256);
	else if (step == DSTOR_STEP_BCPACK)
		snprintf(text, size, "the stream is corrupt, cut short or of another block_format");
	else
		snprintf(text, size, "the stream is corrupt or cut short");
}
