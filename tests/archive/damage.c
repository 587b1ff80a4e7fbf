#include "tests/archive/forge.h"
#include "tests/archive/sample.h"

#include <string.h>
#include <unistd.h>

enum {
	ASSETS = 3,
	STREAM = 200,
	TEXT = 0,  /* streams 0 to 2, compressed */
	NOISE = 2, /* streams 3 and 4, plain */
};

static struct dstor_source sources[ASSETS];
static char *path;

static void write_sample(void)
{
	sample_connect();
	sources[TEXT] = sample_compressible("text", 3 * STREAM);
	sources[1] = sample_noise("empty", 0);
	sources[NOISE] = sample_noise("folder/noise", STREAM + 7);
	path = sample_write("good.dspk", sources, ASSETS, DSTOR_CODEC_AUTO, STREAM);
}

TestSuite(damage, .init = write_sample, .fini = sample_disconnect);

static bool lies_in(const struct forgery *forgery, uint32_t asset, uint64_t offset)
{
	const struct dstor_pack_stream *streams = forgery->streams + forgery->assets[asset].first_stream;

	for (uint32_t i = 0; i < forgery->assets[asset].stream_count; i++)
		if (offset - streams[i].offset < streams[i].stored_size)
			return true;
	return false;
}

Test(damage, a_flipped_bit_anywhere_refuses_the_archive_or_fails_its_asset_alone)
{
	struct forgery good = forge_read(path);

	for (uint64_t offset = 0; offset < good.size; offset++) {
		struct dstor_archive *archive = NULL;

		forge_flip(path, offset, offset % 8);

		int r = dstor_archive_open(client.ds, path, DSTOR_FILE_CACHED, &archive);

		if (offset < sizeof(*good.header) || offset >= good.header->index_offset)
			cr_assert(r == -EBADMSG || r == -ENOTSUP, "offset %zu gave %d", (size_t)offset, r);
		else
			assert_ok(r);
		for (uint32_t i = 0; archive && i < ASSETS; i++)
			cr_assert_eq(sample_load(archive, &sources[i]),
				     lies_in(&good, i, offset) ? -EBADMSG : 0, "offset %zu, asset %u",
				     (size_t)offset, i);
		dstor_archive_close(archive);
		forge_flip(path, offset, offset % 8);
	}
}

Test(damage, every_truncation_is_refused)
{
	struct dstor_archive *open_before = sample_open(path), *archive;

	for (off_t size = (off_t)forge_read(path).size - 1; size >= 0; size--) {
		cr_assert_eq(truncate(path, size), 0);
		assert_fails(dstor_archive_open(NULL, path, 0, &archive), EBADMSG,
			     size < 8 ? "not a dstor archive" : "cut short");
	}
	cr_assert_eq(sample_load(open_before, &sources[TEXT]), -ENODATA);
	dstor_archive_close(open_before);
}

static void check_refused(struct forgery *forgery, const char *words)
{
	struct dstor_archive *archive;

	assert_fails(dstor_archive_open(NULL, forge_save(forgery, "forged.dspk"), 0, &archive), EBADMSG,
		     words);
	*forgery = forge_read(path);
}

Test(damage, an_impossible_header_is_refused)
{
	struct forgery forgery = forge_read(path);

	forgery.header->index_offset = UINT64_MAX - 100;
	check_refused(&forgery, "impossible place");
	forgery.header->index_size = UINT64_MAX;
	check_refused(&forgery, "impossible place");
	forgery.header->tables[DSTOR_PACK_SLOTS].count = UINT64_MAX / 8 + 2;
	check_refused(&forgery, "slot table");
	forgery.header->tables[DSTOR_PACK_ASSETS].record_size--;
	check_refused(&forgery, "asset table");
	forgery.header->tables[DSTOR_PACK_BYTES].offset++;
	check_refused(&forgery, "byte table");
}

static void check_noise_fails(struct forgery *forgery, int code, const char *words)
{
	struct dstor_archive *archive = sample_open(forge_save(forgery, "forged.dspk"));

	assert_fails(sample_load(archive, &sources[NOISE]), code, words);
	assert_ok(sample_load(archive, &sources[TEXT]));
	dstor_archive_close(archive);
	*forgery = forge_read(path);
}

Test(damage, an_impossible_record_fails_its_asset_alone)
{
	struct forgery forgery = forge_read(path);

	forgery.assets[NOISE].name_size = UINT32_MAX;
	check_noise_fails(&forgery, EBADMSG, "a name of");
	forgery.assets[NOISE].name_size--;
	check_noise_fails(&forgery, EBADMSG, "does not end");
	forgery.assets[NOISE].name_offset = UINT64_MAX;
	check_noise_fails(&forgery, EBADMSG, "outside its byte table");
	forgery.assets[NOISE].first_stream++;
	check_noise_fails(&forgery, EBADMSG, "impossible streams");
	forgery.assets[NOISE].stream_count = 0;
	check_noise_fails(&forgery, EBADMSG, "impossible streams");
	forgery.assets[NOISE].size++;
	check_noise_fails(&forgery, EBADMSG, "stream 1 of");
	forgery.assets[NOISE].kind = 2;
	check_noise_fails(&forgery, ENOTSUP, "unknown kind 2");
	forgery.streams[4].position--;
	check_noise_fails(&forgery, EBADMSG, "stream 0 of");
	forgery.streams[4].offset = forgery.header->index_offset - 6;
	check_noise_fails(&forgery, EBADMSG, "stream 1 of");
	forgery.streams[4].stored_size--;
	check_noise_fails(&forgery, EBADMSG, "stream 1 of");

	/* The streams agree with each other, but leave the first byte unwritten. */
	forgery.streams[3].position++;
	forgery.streams[4].position++;
	forgery.assets[NOISE].size++;
	check_noise_fails(&forgery, EBADMSG, "stream 0 of");
}

static void load_whatever_is_listed(struct dstor_archive *archive)
{
	enum {
		GUARD = 64
	};

	for (uint32_t i = 0; i < dstor_archive_asset_count(archive); i++) {
		struct dstor_load load = {.asset = i, .dest_buffer = client.buffer, .dest_offset = GUARD};
		struct dstor_asset asset = {0}, found = {0};

		if (dstor_archive_asset(archive, i, &asset) < 0 ||
		    asset.size > SAMPLE_BUFFER_SIZE - 2 * GUARD)
			continue;
		if (dstor_archive_find(archive, asset.name, &found) == 0)
			cr_assert_str_eq(found.name, asset.name);

		uint64_t offset = asset.size / 3, size = asset.size - offset;
		uint8_t *after = client.loaded + GUARD + size;

		memset(client.loaded, 0xa5, GUARD);
		memset(after, 0xa5, GUARD);
		if (dstor_archive_load_range(archive, client.queue, &load, offset, size) > 0)
			test_drain(client.ds, client.queue);
		cr_assert(client.loaded[0] == 0xa5 && memcmp(client.loaded, after, GUARD) == 0);
	}
}

Test(damage, no_forged_word_leads_outside_the_asset)
{
	static const uint32_t extremes[] = {0, 1, DSTOR_PACK_STREAM_MAX, INT32_MAX, UINT32_MAX};
	uint64_t seed = test_seed();
	unsigned opened = 0;

	for (unsigned round = 0; round < 1000; round++) {
		struct forgery forgery = forge_read(path);
		struct dstor_archive *archive;

		for (unsigned changes = 1 + round % 3; changes; changes--) {
			uint32_t *word =
				round % 4 ? (uint32_t *)forgery.index +
						    test_random_below(&seed, forgery.index_size / 4)
					  : (uint32_t *)forgery.header + 4 + test_random_below(&seed, 30);
			uint64_t choice = test_random_below(&seed, 2 * DSTOR_COUNT_OF(extremes));

			*word = choice < DSTOR_COUNT_OF(extremes)
					? extremes[choice]
					: *word + (uint32_t)test_random_below(&seed, 17) - 8;
		}
		if (dstor_archive_open(client.ds, forge_save(&forgery, "forged.dspk"), DSTOR_FILE_CACHED,
				       &archive) < 0)
			continue;
		load_whatever_is_listed(archive);
		dstor_archive_close(archive);
		opened++;
	}
	cr_assert_gt(opened, 500);
}
