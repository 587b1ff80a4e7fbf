/* Prints as it reads, so that memory holds no more than the index. */
#include "base/cleanup.h"
#include "base/cli.h"
#include "base/error.h"
#include "base/util.h"
#include "pack/commands.h"

#include <dstor/archive.h>

#include <inttypes.h>
#include <jansson.h>
#include <string.h>

struct listing {
	struct dstor_archive *archive;
	bool as_json;
	size_t json_flags;
	uint32_t printed;
};

DSTOR_DEFINE_CLEANUP(struct dstor_archive *, dstor_archive_close)

static const char *codec_of(const struct dstor_request *stream)
{
	static const char *const names[] = {
		[DSTOR_COMPRESSION_NONE] = "none",	 [DSTOR_COMPRESSION_ZLIB] = "zlib",
		[DSTOR_COMPRESSION_DEFLATE] = "deflate", [DSTOR_COMPRESSION_ZSTD] = "zstd",
		[DSTOR_COMPRESSION_LZ4] = "lz4",	 [DSTOR_COMPRESSION_GDEFLATE] = "gdeflate",
	};

	return stream->stages.compression < DSTOR_COUNT_OF(names) ? names[stream->stages.compression]
								  : "unknown";
}

/* Reads every stream's record, so that damage shows before a part of the asset is printed. */
static int find_common_codec(struct dstor_archive *archive, const struct dstor_asset *asset,
			     const char **codec)
{
	*codec = "none";
	for (uint32_t i = 0; i < asset->stream_count; i++) {
		struct dstor_request stream;
		int r = dstor_archive_stream(archive, asset->index, i, &stream);

		if (r < 0)
			return r;
		*codec = i == 0 || *codec == codec_of(&stream) ? codec_of(&stream) : "mixed";
	}
	return 0;
}

/* JSON holds only Unicode. Any other name is given both readably and exactly. */
static int print_json_name(const struct listing *listing, const char *name, const char *escaped)
{
	json_auto_t *exact = json_string(name);
	json_auto_t *readable = exact ? NULL : json_string(escaped);

	if (!exact && !readable)
		return dstor_fail(ENOMEM, "no memory for a name");
	printf("%s\n  {\"name\": ", listing->printed ? "," : "");
	json_dumpf(exact ? exact : readable, stdout, listing->json_flags);
	if (!exact) {
		fputs(", \"name_hex\": \"", stdout);
		for (; *name; name++)
			printf("%02x", (unsigned char)*name);
		putchar('"');
	}
	return 0;
}

static int print_json(const struct listing *listing, const struct dstor_asset *asset, const char *escaped)
{
	int r = print_json_name(listing, asset->name, escaped);

	if (r < 0)
		return r;
	printf(", \"kind\": \"%s\", \"size\": %" PRIu64 ", \"stored_size\": %" PRIu64 ", \"streams\": [",
	       asset->kind == DSTOR_ASSET_FILE ? "file" : "unknown", asset->size, asset->stored_size);
	for (uint32_t i = 0; i < asset->stream_count; i++) {
		struct dstor_request stream;

		r = dstor_archive_stream(listing->archive, asset->index, i, &stream);
		if (r < 0)
			break;
		printf("%s\n    {\"offset\": %" PRIu64
		       ", \"stored_size\": %u, \"size\": %u, \"position\": %" PRIu64
		       ", \"codec\": \"%s\", \"crc32\": %u}",
		       i ? "," : "", stream.source_offset, stream.source_size, stream.dest_size,
		       stream.dest_offset, codec_of(&stream), stream.crc32);
	}
	fputs("]}", stdout);
	return r;
}

static int print_asset(const struct listing *listing, uint32_t index)
{
	struct dstor_asset asset = {.struct_size = sizeof(asset)};
	const char *codec;
	int r = dstor_archive_asset(listing->archive, index, &asset);

	if (r < 0)
		return dstor_fail(-r, "asset %u: %s", index, dstor_error_text());
	r = find_common_codec(listing->archive, &asset, &codec);
	if (r < 0)
		return dstor_fail(-r, "%s: %s", asset.name, dstor_error_text());

	DSTOR_CLEANUP(dstor_freep) char *escaped = dstor_cli_escape(asset.name);

	if (!escaped)
		return dstor_fail(ENOMEM, "no memory for a name");
	if (listing->as_json)
		return print_json(listing, &asset, escaped);
	printf("%12" PRIu64 " %12" PRIu64 " %7u %-5s %s\n", asset.size, asset.stored_size, asset.stream_count,
	       codec, escaped);
	return 0;
}

int pack_list(int argc, char **argv)
{
	static const struct option known[] = {{"json", no_argument, NULL, 'j'}, DSTOR_CLI_OPTIONS_END};
	DSTOR_CLEANUP(dstor_archive_closep) struct dstor_archive *archive = NULL;
	/* JSON escapes only the first 32 control characters, and a terminal obeys more. */
	struct listing listing = {.json_flags =
					  JSON_ENCODE_ANY | (isatty(STDOUT_FILENO) ? JSON_ENSURE_ASCII : 0)};
	int status = EXIT_SUCCESS;

	while (dstor_cli_option(argc, argv, "", known, pack_help) != -1)
		listing.as_json = true;

	int r = dstor_archive_open(NULL, pack_archive_argument(argc, argv), 0, &archive);

	if (r < 0)
		return dstor_cli_status(r);
	listing.archive = archive;

	fputs(listing.as_json ? "{\"assets\": [" : "        SIZE       STORED STREAMS CODEC NAME\n", stdout);
	for (uint32_t i = 0; i < dstor_archive_asset_count(archive) && !ferror(stdout); i++) {
		r = print_asset(&listing, i);
		listing.printed += r >= 0;
		status |= dstor_cli_status(r);
	}
	if (listing.as_json)
		fputs("\n]}\n", stdout);
	return status;
}
