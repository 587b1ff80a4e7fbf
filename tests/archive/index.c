/* Opening, listing and finding, which need no connection. */
#include "tests/archive/forge.h"
#include "tests/archive/sample.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	MANY = 20000, /* enough for an index that is read piece by piece */
	THREADS = 4,
};

static char *write_many(const struct dstor_source *sources)
{
	return sample_write("many.dspk", sources, MANY, DSTOR_CODEC_NONE, 0);
}

/* Success must be the right asset. */
static int find_numbered(struct dstor_archive *archive, const struct dstor_source *sources, uint32_t number)
{
	struct dstor_asset asset = {0};
	int r = dstor_archive_find(archive, sources[number].name, &asset);

	if (r == 0 &&
	    (asset.index != number || asset.size != 4 || strcmp(asset.name, sources[number].name) != 0))
		cr_assert_fail("%s led to asset %u", sources[number].name, asset.index);
	return r;
}

Test(index, lists_assets_in_their_order_and_finds_them)
{
	const struct dstor_source sources[] = {sample_noise("z last/file", 2500), sample_noise("empty", 0),
					       sample_noise("地図/Ünï \xff", 1000)};
	struct dstor_archive *archive =
		sample_open(sample_write("a.dspk", sources, 3, DSTOR_CODEC_AUTO, 1000));
	struct dstor_asset asset = {.struct_size = sizeof(asset)}, found = asset;
	struct dstor_request stream;

	cr_assert_eq(dstor_archive_asset_count(archive), 3);
	for (uint32_t i = 0; i < 3; i++) {
		assert_ok(dstor_archive_asset(archive, i, &asset));
		cr_assert_str_eq(asset.name, sources[i].name);
		cr_assert(asset.index == i && asset.kind == DSTOR_ASSET_FILE &&
			  asset.size == sources[i].size && asset.stored_size == asset.size &&
			  asset.stream_count == (asset.size + 999) / 1000);
		assert_ok(dstor_archive_find(archive, sources[i].name, &found));
		cr_assert_eq(found.name, asset.name);
	}
	assert_ok(dstor_archive_stream(archive, 0, 2, &stream));
	cr_assert(stream.dest_offset == 2000 && stream.dest_size == 500 && stream.source_size == 500);
	cr_assert_eq(stream.flags, DSTOR_REQUEST_SOURCE_CRC32);
	cr_assert_eq(stream.crc32, libdeflate_crc32(0, (const char *)sources[0].data + 2000, 500));

	assert_fails(dstor_archive_stream(archive, 0, 3, &stream), EINVAL, "has no stream 3");
	assert_fails(dstor_archive_asset(archive, 3, &asset), EINVAL, "has no asset 3");
	assert_fails(dstor_archive_find(archive, "z last", &asset), ENOENT, "no asset named 'z last'");
	assert_fails(dstor_archive_find(archive, "", &asset), ENOENT, "no asset named");
	asset.struct_size = 8;
	assert_fails(dstor_archive_asset(archive, 0, &asset), EINVAL, "struct_size");
	dstor_archive_close(archive);
}

Test(index, tells_apart_names_with_one_crc)
{
	const struct dstor_source sources[] = {sample_noise("plumless", 4), sample_noise("buckeroo", 4)};
	struct dstor_archive *both = sample_open(sample_write("both.dspk", sources, 2, DSTOR_CODEC_NONE, 0));
	struct dstor_archive *one = sample_open(sample_write("one.dspk", sources, 1, DSTOR_CODEC_NONE, 0));

	cr_assert_eq(libdeflate_crc32(0, "plumless", 8), libdeflate_crc32(0, "buckeroo", 8));
	assert_ok(find_numbered(both, sources, 0));
	assert_ok(find_numbered(both, sources, 1));
	cr_assert_eq(find_numbered(one, sources, 1), -ENOENT);
	dstor_archive_close(both);
	dstor_archive_close(one);
}

Test(index, an_archive_may_be_empty)
{
	struct dstor_archive *archive = sample_open(sample_write("a.dspk", NULL, 0, DSTOR_CODEC_AUTO, 0));
	struct dstor_asset asset = {0};

	cr_assert_eq(dstor_archive_asset_count(archive), 0);
	assert_fails(dstor_archive_find(archive, "a", &asset), ENOENT, "no asset named");
	dstor_archive_close(archive);
}

Test(index, says_why_a_file_cannot_be_opened)
{
	struct dstor_archive *archive = NULL;

	assert_fails(dstor_archive_open(NULL, test_write_file("empty", "", 0), 0, &archive), EBADMSG,
		     "not a dstor archive");
	assert_fails(dstor_archive_open(NULL, test_path("missing"), 0, &archive), ENOENT, "missing");
	assert_fails(dstor_archive_open(NULL, test_path(""), 0, &archive), EISDIR, "a folder");
	cr_assert_eq(mkfifo(test_path("fifo"), 0600), 0);
	assert_fails(dstor_archive_open(NULL, test_path("fifo"), 0, &archive), EINVAL, "neither");
	assert_fails(dstor_archive_open(NULL, test_path("a.dspk"), 64, &archive), EINVAL, "unknown flags");
	cr_assert_null(archive);
}

static uint64_t bytes_read_so_far(void)
{
	if (access("/proc/self/io", R_OK) < 0)
		cr_skip_test("this kernel does not count a process's reads");
	return strtoull(strchr(test_read_file("/proc/self/io", NULL), ' '), NULL, 10);
}

Test(index, finding_an_asset_reads_a_few_blocks)
{
	const struct dstor_source *sources = sample_numbered(MANY);
	char *path = write_many(sources);
	uint64_t before = bytes_read_so_far();
	struct dstor_archive *archive = sample_open(path);

	assert_ok(find_numbered(archive, sources, MANY / 3));
	cr_assert_lt(bytes_read_so_far() - before, 8 * DSTOR_PACK_BLOCK_SIZE);
	dstor_archive_close(archive);
}

struct finder {
	struct dstor_archive *archive;
	const struct dstor_source *sources;
};

static void *find_all(void *argument)
{
	const struct finder *finder = argument;

	for (uint32_t i = 0; i < MANY; i++)
		assert_ok(find_numbered(finder->archive, finder->sources, i));
	return NULL;
}

Test(index, threads_share_the_first_touch)
{
	const struct dstor_source *sources = sample_numbered(MANY);
	struct finder finder = {sample_open(write_many(sources)), sources};
	pthread_t threads[THREADS];

	for (size_t i = 0; i < THREADS; i++)
		cr_assert_eq(pthread_create(&threads[i], NULL, find_all, &finder), 0);
	for (size_t i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	dstor_archive_close(finder.archive);
}

Test(index, a_damaged_block_fails_only_what_it_holds)
{
	const struct dstor_source *sources = sample_numbered(MANY);
	char *path = write_many(sources);
	const struct dstor_pack_header *header = forge_read(path).header;

	for (size_t table = 0; table < DSTOR_PACK_TABLE_COUNT; table++) {
		uint64_t offset = header->index_offset + header->tables[table].offset + 10000;
		unsigned failed = 0;

		forge_flip(path, offset, 0);

		struct dstor_archive *archive = sample_open(path);

		for (uint32_t i = 0; i < MANY; i++) {
			struct dstor_request stream;
			int r = find_numbered(archive, sources, i);

			if (r == 0)
				r = dstor_archive_stream(archive, i, 0, &stream);
			if (r < 0 && r != -EBADMSG)
				cr_assert_fail("asset %u gave %d", i, r);
			failed += r < 0;
		}
		cr_assert(failed > 0 && failed < 512, "%u failed for table %zu", failed, table);
		assert_fails(dstor_archive_read_index(archive), EBADMSG, "fails its check");
		dstor_archive_close(archive);
		forge_flip(path, offset, 0);
	}
}

Test(index, survives_truncation_while_open)
{
	const struct dstor_source *sources = sample_numbered(MANY);
	char *path = write_many(sources);
	struct dstor_archive *lazy = sample_open(path), *eager = sample_open(path);

	assert_ok(find_numbered(lazy, sources, 0));
	assert_ok(dstor_archive_read_index(eager));
	cr_assert_eq(truncate(path, 0), 0);

	assert_ok(find_numbered(lazy, sources, 0));
	assert_fails(find_numbered(lazy, sources, MANY / 2), EBADMSG, "cut short while open");
	assert_ok(find_numbered(eager, sources, MANY / 2));
	dstor_archive_close(lazy);
	dstor_archive_close(eager);
}

Test(index, takes_no_block_of_an_archive_written_over_it)
{
	const struct dstor_source *sources = sample_numbered(MANY);
	char *path = write_many(sources);
	struct dstor_archive *archive = sample_open(path);
	struct forgery other = forge_read(path);

	other.assets[MANY / 2].size = 3;
	forge_seal(&other);
	test_write_file("many.dspk", other.bytes, other.size);
	assert_fails(find_numbered(archive, sources, MANY / 2), EBADMSG, "fails its check");
	dstor_archive_close(archive);
}
