/* What the format promises across releases, in both directions. */
#include "tests/archive/forge.h"
#include "tests/archive/sample.h"

#include <string.h>

TestSuite(format, .init = sample_connect, .fini = sample_disconnect);

/* Never change these bytes: archives like this one exist. */
static const char version_1[] =
	"894453504b0d0a1a010000006d669d4340010000000000007001000000000000bfddbf66000000000000000000000000"
	"03000000000000003800000000000000a800000000000000030000000000000028000000000000002001000000000000"
	"070000000000000008000000000000005801000000000000180000000000000001000000000000000000000000000000"
	"000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000"
	"000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000"
	"00000000000000000000000000000000789c4b292ec92f5248219b040023e518b3000000000000000000000000000000"
	"72206473746f722000000000000000003132333435000000000000000000000000000000000000000000000000000000"
	"000000000000000000000000000000000000000000000000000000000500000000000000000000004800000000000000"
	"1900000000000000000000000000000006000000000000000000000000000000020000000b0000000000000000000000"
	"050000000000000005000000000000000200000000000000120000000000000000000000000000000100000005000000"
	"000000000000000000010000000000000000000000000000110000000000000040000000ba698be60100000000000000"
	"2001000000000000400000000000000008000000000000000800000021274ce800000000000000003001000000000000"
	"00000000000000000500000000000000050000001c3af5cb00000000000000000000000000000000a290288f03000000"
	"00000000000000001d61c6db020000000000000000000000c43dc768010000000000000000000000656d70747900666f"
	"6c6465722f746578740073686f72740064272eb8";

Test(format, an_archive_of_version_1_loads)
{
	static const char text[] = "dstor dstor dstor dstor dstor dstor dstor dstor dstor dstor dstor dstor ";
	const struct dstor_source sources[] = {
		{.name = "empty"},
		{.name = "folder/text", .data = text, .size = sizeof(text) - 1},
		{.name = "short", .data = "12345", .size = 5},
	};
	size_t size = strlen(version_1) / 2;
	uint8_t *bytes = test_alloc(size);

	for (size_t i = 0; i < size; i++)
		bytes[i] = (uint8_t)strtoul((char[]){version_1[2 * i], version_1[2 * i + 1], '\0'}, NULL, 16);

	struct dstor_archive *archive = sample_open(test_write_file("old.dspk", bytes, size));

	cr_assert_eq(dstor_archive_asset_count(archive), 3);
	for (size_t i = 0; i < 3; i++)
		assert_ok(sample_load(archive, &sources[i]));
	dstor_archive_close(archive);
}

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
