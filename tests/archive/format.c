/* What the format promises of the archives of later releases. golden/ has those of earlier ones. */
#include "base/version.h"
#include "tests/archive/forge.h"
#include "tests/archive/sample.h"
#include "tests/texture/made.h"

#include <string.h>

TestSuite(format, .init = sample_connect, .fini = sample_disconnect);

Test(format, records_may_grow_and_streams_may_be_uneven)
{
	enum {
		GROWTH = 5
	};
	const struct dstor_source parts[] = {sample_compressible("a", 1700), sample_noise("b", 1030)};
	struct forgery old = forge_read(sample_write("a.dspk", parts, 2, DSTOR_CODEC_AUTO, 1000));
	struct dstor_source joined = {.name = "a", .data = NULL, .size = 2730};
	uint8_t *data = test_alloc(joined.size);

	/* The first asset takes the second's streams too: 1000, 700, 1000 and 30 bytes. */
	memcpy(mempcpy(data, parts[0].data, 1700), parts[1].data, 1030);
	joined.data = data;
	old.assets[0].size = joined.size;
	old.assets[0].stream_count = 4;
	old.streams[2].position = 1700;
	old.streams[3].position = 2700;

	struct forgery grown = {
		.bytes = memcpy(test_alloc(2 * old.size), old.bytes, old.header->index_offset)};

	grown.header = (void *)grown.bytes;
	grown.index = grown.bytes + old.header->index_offset;
	memset(grown.header->reserved, 0xff, sizeof(grown.header->reserved));
	for (size_t id = 0; id < DSTOR_PACK_TABLE_COUNT; id++) {
		const struct dstor_pack_table *from = &old.header->tables[id];
		struct dstor_pack_table *to = &grown.header->tables[id];

		to->offset = grown.index_size;
		to->record_size += id == DSTOR_PACK_BYTES ? 0 : GROWTH;
		for (size_t i = 0; i < from->count; i++, grown.index_size += to->record_size)
			memcpy(memset(grown.index + grown.index_size, 0xff, to->record_size),
			       old.index + from->offset + i * from->record_size, from->record_size);
	}
	grown.header->minor_version = 1;
	grown.header->index_size = grown.index_size;
	grown.size = 2 * old.size;

	struct dstor_archive *archive = sample_open(forge_save(&grown, "grown.dspk"));
	struct dstor_load load = {.name = "a", .dest_buffer = client.buffer};

	cr_assert_eq(dstor_archive_load_range(archive, client.queue, &load, 1699, 1002), 3);
	assert_ok(test_drain(client.ds, client.queue));
	cr_assert_arr_eq(client.loaded, data + 1699, 1002);
	assert_ok(sample_load(archive, &joined));
	dstor_archive_close(archive);
}

static void check_dspack_fails(const char *const *arguments, const char *words)
{
	struct test_result result = test_run(arguments);

	cr_assert(result.status == 1 && strstr(result.err, words), "%s gave %d: %s", arguments[1],
		  result.status, result.err);
}

static void check_unpacking_fails(const char *path, const char *words)
{
	check_dspack_fails(TEST_ARGS("pack/dspack", "verify", "--host=embedded", path), words);
	check_dspack_fails(
		TEST_ARGS("pack/dspack", "extract", "--host=embedded", path, "-o", test_path("out")), words);
}

Test(format, a_newer_version_is_refused_with_both_versions)
{
	static const char words[] =
		"format version 7, but libdstor " DSTOR_VERSION " reads only up to version 1";
	struct forgery newer = forge_read(sample_write("a.dspk", NULL, 0, DSTOR_CODEC_AUTO, 0));
	struct dstor_archive *archive;

	/* Nothing is known of what follows the version. */
	newer.header->version = 7;

	char *path = test_write_file("newer.dspk", newer.bytes, offsetof(struct dstor_pack_header, crc32));

	assert_fails(dstor_archive_open(client.ds, path, 0, &archive), ENOTSUP, words);
	check_dspack_fails(TEST_ARGS("pack/dspack", "list", path), words);
	check_unpacking_fails(path, words);
}

Test(format, a_newer_minor_version_fails_only_the_assets_that_need_it)
{
	static const char versions[] = "has format version 1.3, and libdstor " DSTOR_VERSION " knows 1.0";
	static const struct {
		const char *words;
		uint32_t kind;
		struct dstor_stages stages;
	} cases[] = {
		{"unknown kind 2", .kind = 2, {.compression = DSTOR_COMPRESSION_ZSTD}},
		{"unknown compression 127", .stages.compression = 127},
		{"bcpack is 2, but the newest version here is 1", .stages = {.bcpack = 2, .block_format = 1}},
		{"unknown block_format 8", .stages = {.bcpack = 1, .block_format = 8}},
		{"reserved bytes of the stages", .stages.reserved = {0, 1}},
	};
	const struct dstor_source sources[] = {sample_compressible("new", 800), sample_noise("old", 100)};
	char *good = sample_write("a.dspk", sources, 2, DSTOR_CODEC_ZSTD, 0);

	for (size_t i = 0; i < DSTOR_COUNT_OF(cases); i++) {
		struct forgery newer = forge_read(good);

		newer.header->minor_version = 3;
		newer.assets[0].kind = cases[i].kind;
		newer.streams[0].stages = cases[i].stages;

		char *path = forge_save(&newer, "newer.dspk");
		struct dstor_archive *archive = sample_open(path);

		assert_fails(sample_load(archive, &sources[0]), ENOTSUP, cases[i].words);
		assert_fails(sample_load(archive, &sources[0]), ENOTSUP, versions);
		assert_ok(sample_load(archive, &sources[1]));
		dstor_archive_close(archive);

		struct test_result listed = test_run(TEST_ARGS("pack/dspack", "list", path));

		cr_assert(listed.status == 0 && strstr(listed.out, " new\n"), "%s", listed.err);
		check_unpacking_fails(path, versions);
	}
}

static struct forgery forge_texture(void)
{
	struct made file = made_file(&(struct recipe){"BC4_UNORM", 64, .height = 64});
	struct dstor_source source = {"t.dds", .data = file.bytes, file.size};

	return forge_read(sample_write("a.dspk", &source, 1, DSTOR_CODEC_BCPACK, 0));
}

Test(format, a_texture_may_have_newer_flags_and_a_newer_format)
{
	struct forgery newer = forge_texture();
	char *metadata = newer.names + newer.assets[0].metadata_offset;
	struct dstor_load load = {.struct_size = sizeof(load), .dest_buffer = client.buffer};
	struct dstor_texture texture = {.struct_size = sizeof(texture)};

	metadata[offsetof(struct dstor_pack_texture, flags)] = 0x40 | DSTOR_TEXTURE_PREMULTIPLIED;
	metadata[offsetof(struct dstor_pack_texture, dxgi) + 1] = 1;

	struct dstor_archive *archive = sample_open(forge_save(&newer, "newer.dspk"));

	assert_ok(dstor_archive_texture(archive, 0, &texture));
	cr_assert(texture.flags == DSTOR_TEXTURE_PREMULTIPLIED && texture.dxgi_format == 256 + 80);
	cr_assert_str_eq(texture.format_name, "UNKNOWN");
	cr_assert_eq(dstor_archive_load_texture(archive, client.queue, &load, NULL), 1);
	assert_ok(test_drain(client.ds, client.queue));
	dstor_archive_close(archive);
}

Test(format, a_newer_bcpack_stream_fails_with_both_versions)
{
	static const char words[] =
		"bcpack: the stream has version 2, but the engine decodes only up to version 1";
	struct forgery newer = forge_texture();
	struct dstor_pack_stream *stream = &newer.streams[0];
	struct dstor_load load = {.struct_size = sizeof(load), .dest_buffer = client.buffer};
	struct dstor_error error = {.struct_size = sizeof(error)};

	cr_assert(stream->stages.bcpack && newer.bytes[stream->offset] == 0x14);
	newer.bytes[stream->offset] = 0x24;
	stream->crc32 = libdeflate_crc32(0, newer.bytes + stream->offset, stream->stored_size);

	char *path = forge_save(&newer, "newer.dspk");
	struct dstor_archive *archive = sample_open(path);

	cr_assert_eq(dstor_archive_load(archive, client.queue, &load), 1);
	cr_assert_eq(test_drain(client.ds, client.queue), -EBADMSG);
	assert_ok(dstor_queue_take_error(client.queue, &error));
	cr_assert(strstr(error.message, words), "%s", error.message);
	dstor_archive_close(archive);
	check_unpacking_fails(path, words);
}
