/* Prints as it reads, so that memory holds no more than the index. */
#include "archive/cleanup.h"
#include "base/cli.h"
#include "base/error.h"
#include "pack/commands.h"
#include "pack/labels.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdbool.h>
#include <string.h>

struct listing {
	struct dstor_archive *archive;
	bool as_json;
	size_t json_flags;
	uint32_t printed;
};

enum {
	CODECS_MAX = 16, /* in one asset's line */
};

/* How many streams of an asset each codec made. */
struct tally {
	struct codec_count {
		struct pack_codec_name name;
		uint32_t streams;
	} codecs[CODECS_MAX];
	size_t count;
};

/* Reads every stream's record, so that damage shows before a part of the asset is printed. */
static int tally_codecs(struct dstor_archive *archive, const struct dstor_asset *asset, struct tally *tally)
{
	for (uint32_t i = 0; i < asset->stream_count; i++) {
		struct dstor_request stream;
		int r = dstor_archive_stream(archive, asset->index, i, &stream);

		if (r < 0)
			return r;

		struct pack_codec_name name = pack_codec_name(&stream.stages);
		size_t found = 0;

		while (found < tally->count && strcmp(tally->codecs[found].name.text, name.text) != 0)
			found++;
		if (found == tally->count && found < CODECS_MAX)
			tally->codecs[tally->count++] = (struct codec_count){.name = name};
		if (found < CODECS_MAX)
			tally->codecs[found].streams++;
	}
	return 0;
}

static const char *kind_of(const struct dstor_asset *asset)
{
	return asset->kind == DSTOR_ASSET_FILE	    ? "file"
	       : asset->kind == DSTOR_ASSET_TEXTURE ? "texture"
						    : "unknown";
}

/* Ends a column of which @printed characters stand. */
static void pad_column(int printed, int width)
{
	printf("%*s ", printed < width ? width - printed : 0, "");
}

static void print_line(const struct dstor_asset *asset, const struct dstor_texture *texture,
		       const struct tally *tally, const char *escaped)
{
	int printed = 0;

	printf("%12" PRIu64 " %12" PRIu64 " %7u ", asset->size, asset->stored_size, asset->stream_count);
	if (!texture)
		printed += printf("%s", kind_of(asset));
	else
		printed += printf("%s:%ux%u", texture->format_name, texture->width, texture->height);
	if (texture && texture->dimensions == 3)
		printed += printf("x%u", texture->depth);
	if (texture && texture->layers > 1)
		printed += printf("[%u]", texture->layers);
	pad_column(printed, 24);

	printed = tally->count > 1 ? 0 : printf("%s", tally->count ? tally->codecs[0].name.text : "none");
	for (size_t i = 0; tally->count > 1 && i < tally->count; i++)
		printed +=
			printf("%s%s:%u", i ? "," : "", tally->codecs[i].name.text, tally->codecs[i].streams);
	pad_column(printed, 24);
	puts(escaped);
}

static void print_json_texture(const struct dstor_texture *texture)
{
	printf(", \"texture\": {\"format\": \"%s\", \"dxgi_format\": %u, \"vulkan_format\": %u, "
	       "\"dimensions\": %u, "
	       "\"width\": %u, \"height\": %u, \"depth\": %u, \"mips\": %u, \"layers\": %u, \"cube\": %s, "
	       "\"layout\": \"%s\", \"tile\": [%u, %u, %u], \"tiled_mips\": %u}",
	       texture->format_name, texture->dxgi_format, texture->vulkan_format, texture->dimensions,
	       texture->width, texture->height, texture->depth, texture->mips, texture->layers,
	       texture->flags & DSTOR_TEXTURE_CUBE ? "true" : "false",
	       texture->layout == DSTOR_LAYOUT_SWIZZLE ? "swizzle" : "rows", texture->tile_width,
	       texture->tile_height, texture->tile_depth, texture->tiled_mips);
}

static int print_json(const struct listing *listing, const struct dstor_asset *asset,
		      const struct dstor_texture *texture)
{
	json_auto_t *name = pack_name_json(asset->name);
	int r = 0;

	if (!name)
		return dstor_fail(ENOMEM, "no memory for a name");
	printf("%s\n  {", listing->printed ? "," : "");
	json_dumpf(name, stdout, listing->json_flags);
	printf(", \"kind\": \"%s\", \"size\": %" PRIu64 ", \"stored_size\": %" PRIu64, kind_of(asset),
	       asset->size, asset->stored_size);
	if (texture)
		print_json_texture(texture);
	fputs(", \"streams\": [", stdout);
	for (uint32_t i = 0; i < asset->stream_count; i++) {
		struct dstor_request stream;

		r = dstor_archive_stream(listing->archive, asset->index, i, &stream);
		if (r < 0)
			break;
		printf("%s\n    {\"offset\": %" PRIu64
		       ", \"stored_size\": %u, \"size\": %u, \"position\": %" PRIu64
		       ", \"codec\": \"%s\", \"crc32\": %u}",
		       i ? "," : "", stream.source_offset, stream.source_size, stream.dest_size,
		       stream.dest_offset, pack_codec_name(&stream.stages).text, stream.crc32);
	}
	fputs("]}", stdout);
	return r;
}

static int print_asset(const struct listing *listing, uint32_t index)
{
	struct dstor_asset asset = {.struct_size = sizeof(asset)};
	struct dstor_texture described = {.struct_size = sizeof(described)};
	struct tally tally = {0};
	int r = dstor_archive_asset(listing->archive, index, &asset);

	if (r < 0)
		return dstor_fail(-r, "asset %u: %s", index, dstor_error_text());

	struct dstor_texture *texture = asset.kind == DSTOR_ASSET_TEXTURE ? &described : NULL;

	r = tally_codecs(listing->archive, &asset, &tally);
	if (r >= 0 && texture)
		r = dstor_archive_texture(listing->archive, index, texture);
	if (r < 0)
		return dstor_fail(-r, "%s: %s", asset.name, dstor_error_text());
	if (listing->as_json)
		return print_json(listing, &asset, texture);

	DSTOR_CLEANUP(dstor_freep) char *escaped = dstor_cli_escape(asset.name);

	if (!escaped)
		return dstor_fail(ENOMEM, "no memory for a name");
	print_line(&asset, texture, &tally, escaped);
	return 0;
}

int pack_list(int argc, char **argv)
{
	static const struct option known[] = {{"json", no_argument, NULL, 'j'}, DSTOR_CLI_OPTIONS_END};
	DSTOR_CLEANUP(dstor_archive_closep) struct dstor_archive *archive = NULL;
	struct listing listing = {.json_flags = JSON_EMBED | pack_json_stdout_flags()};
	int status = EXIT_SUCCESS;

	while (dstor_cli_option(argc, argv, "", known, pack_help) != -1)
		listing.as_json = true;

	int r = dstor_archive_open(NULL, pack_archive_argument(argc, argv), 0, &archive);

	if (r < 0)
		return dstor_cli_status(r);
	listing.archive = archive;

	if (listing.as_json)
		fputs("{\"assets\": [", stdout);
	else
		printf("%12s %12s %7s %-24s %-24s %s\n", "SIZE", "STORED", "STREAMS", "KIND", "CODECS",
		       "NAME");
	for (uint32_t i = 0; i < dstor_archive_asset_count(archive) && !ferror(stdout); i++) {
		r = print_asset(&listing, i);
		listing.printed += r >= 0;
		status |= dstor_cli_status(r);
	}
	if (listing.as_json)
		fputs("\n]}\n", stdout);
	return status;
}
