#include "pack/report.h"

#include "archive/cleanup.h"
#include "encode/output.h"
#include "pack/labels.h"
#include "pack/save.h"

#include <string.h>
#include <sys/stat.h>

struct report {
	struct dstor_archive *archive;
	const struct pack_plan *plan;
	const struct pack_sources *sources;
	const struct pack_rules *rules;
};

static json_t *encoding_of(const struct pack_item *item)
{
	const struct pack_outcome *outcome = &item->outcome;
	const struct dstor_encode_report *report = &outcome->report;

	return json_pack("{s:s, s:b, s:s, s:s, s:s, s:I, s:f, s:o, s:o, s:o, s:o}", "format", outcome->format,
			 "cached", item->was_cached, "filter", pack_filter_name(outcome->meaning), "channels",
			 pack_channel_letters(report->channels).text, "dropped",
			 pack_channel_letters(report->dropped).text, "clamped", (json_int_t)report->clamped,
			 "rdo", report->rdo, "psnr", pack_psnr_json(report->psnr), "plain_psnr",
			 pack_psnr_json(report->plain_psnr), "visible_psnr",
			 pack_psnr_json(report->visible_psnr), "lowest_psnr",
			 pack_psnr_json(report->lowest_psnr));
}

static int count_codecs(const struct report *report, const struct dstor_asset *asset, json_t *codecs)
{
	for (uint32_t i = 0; i < asset->stream_count; i++) {
		struct dstor_request stream;
		int r = dstor_archive_stream(report->archive, asset->index, i, &stream);

		if (r < 0)
			return r;

		struct pack_codec_name name = pack_codec_name(&stream.stages);

		json_object_set_new(codecs, name.text,
				    json_integer(json_integer_value(json_object_get(codecs, name.text)) + 1));
	}
	return 0;
}

static int describe(const struct report *report, uint32_t index, json_t **out)
{
	const struct dstor_source *source = &report->sources->items[index];
	const struct pack_item *item = pack_item_of(report->plan, source);
	const struct pack_rule *rule = item->match.rule;
	struct dstor_asset asset = {.struct_size = sizeof(asset)};
	json_auto_t *codecs = json_object(), *inputs = json_array();
	int r = dstor_archive_asset(report->archive, index, &asset);

	if (r >= 0)
		r = count_codecs(report, &asset, codecs);
	if (r < 0)
		return r;
	for (size_t i = 0; i < (item->images ? item->image_count : 1); i++) {
		json_auto_t *named = pack_name_json(item->images ? item->images[i] : source->path);

		json_array_append(inputs, json_object_get(named, "name"));
	}
	*out = pack_json_merge(pack_name_json(source->name),
			       json_pack("{s:O, s:s?, s:o, s:I, s:I, s:O, s:o}", "inputs", inputs, "rule",
					 rule ? rule->patterns[item->match.pattern].text : NULL, "rule_index",
					 rule ? json_integer(rule - report->rules->items) : json_null(),
					 "size", (json_int_t)asset.size, "stored_size",
					 (json_int_t)asset.stored_size, "codecs", codecs, "encoding",
					 item->images ? encoding_of(item) : json_null()));
	return *out ? 0 : dstor_fail(ENOMEM, "no memory for the report");
}

/* An asset at a time, so that a million of them need no more memory than one. */
static int fill(void *context, int fd)
{
	const struct report *report = context;
	DSTOR_CLEANUP(dstor_fclosep) FILE *stream = fdopen(dup(fd), "w");

	if (!stream)
		return dstor_fail_errno("it cannot be opened");
	fputs("{\"assets\": [", stream);
	for (uint32_t i = 0; i < report->sources->count; i++) {
		json_auto_t *asset = NULL;
		int r = describe(report, i, &asset);

		if (r < 0)
			return r;
		fputs(i ? ",\n  " : "\n  ", stream);
		json_dumpf(asset, stream, JSON_REAL_PRECISION(8));
	}
	fputs("\n]}\n", stream);
	return fflush(stream) || ferror(stream) ? dstor_fail(EIO, "%s", strerror(errno)) : 0;
}

static int refuse_archive(const char *path)
{
	return dstor_fail(EEXIST, "will not replace %s with a report: it is the archive", path);
}

static bool are_one_file(const char *path, const char *other)
{
	struct stat a, b;

	return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

int pack_report_check(const char *path, const char *archive)
{
	DSTOR_CLEANUP(dstor_output_close) struct dstor_output output = DSTOR_OUTPUT_NONE;
	const char *extension = strrchr(path, '.');
	struct stat status;
	int r = dstor_output_open_path(&output, path);

	if (r >= 0 && strcmp(path, archive) == 0)
		return refuse_archive(path);
	if (r < 0 || (extension && strcasecmp(extension, ".json") == 0))
		return r;
	/* `--report game.dspk a.png b.png`, with the report's name forgotten, must not cost the archive. */
	if (stat(path, &status) == 0 && status.st_size)
		return dstor_fail(EEXIST, "will not replace %s with a report: its name does not end in .json",
				  path);
	return 0;
}

int pack_report_write(const char *path, const char *archive, const struct pack_plan *plan,
		      const struct pack_sources *sources, const struct pack_rules *rules)
{
	DSTOR_CLEANUP(dstor_archive_closep) struct dstor_archive *opened = NULL;
	/* Two spellings of one new file can be told only now. */
	int r = are_one_file(path, archive) ? refuse_archive(path)
					    : dstor_archive_open(NULL, archive, 0, &opened);

	return r < 0 ? r : pack_save(path, fill, &(struct report){opened, plan, sources, rules});
}
