#include "tests/archive/forge.h"
#include "tests/archive/sample.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int write_with(const struct dstor_source *sources, size_t count, struct dstor_writer_options options)
{
	return dstor_archive_write(test_path("a.dspk"), sources, count, &options, NULL);
}

static struct forgery packed(const struct dstor_source *sources, size_t count,
			     struct dstor_writer_options options)
{
	assert_ok(write_with(sources, count, options));
	return forge_read(test_path("a.dspk"));
}

/* Sizes from nothing to several streams, some that shrink, some that do not, and some twice. */
static struct dstor_source *mixed_sources(size_t count)
{
	struct dstor_source *sources = test_alloc(count * sizeof(*sources));
	uint64_t seed = test_seed();

	for (size_t i = 0; i < count; i++) {
		size_t size = test_random_below(&seed, (uint64_t)1 << test_random_below(&seed, 19));

		sources[i] = (i % 2 ? sample_noise : sample_compressible)(test_format("%zu", i), size);
		if (i % 7 == 6) {
			sources[i].data = sources[i / 2].data;
			sources[i].size = sources[i / 2].size;
		}
	}
	return sources;
}

Test(writer, gives_the_same_bytes_at_any_thread_count)
{
	static const unsigned threads[] = {2, 3, 16};
	const struct dstor_source *sources = mixed_sources(300);
	struct dstor_writer_options options = {.stream_size = 50000, .threads = 1};
	struct forgery first = packed(sources, 300, options);

	for (size_t i = 0; i < DSTOR_COUNT_OF(threads); i++) {
		options.threads = threads[i];

		struct forgery again = packed(sources, 300, options);

		cr_assert(again.size == first.size && memcmp(again.bytes, first.bytes, first.size) == 0,
			  "%u threads", threads[i]);
	}
}

Test(writer, aligns_streams_and_compresses_only_what_shrinks)
{
	struct forgery archive =
		packed(mixed_sources(300), 300, (struct dstor_writer_options){.stream_size = 50001});
	unsigned large = 0, compressed = 0;

	for (size_t i = 0; i < archive.header->tables[DSTOR_PACK_STREAMS].count; i++) {
		const struct dstor_pack_stream *stream = &archive.streams[i];
		bool is_large = !stream->stages.compression && stream->size >= 32 << 10;

		cr_assert_eq(stream->offset % (is_large ? 4096 : 16), 0, "stream %zu", i);
		cr_assert(stream->stages.compression ? stream->stored_size < stream->size
						     : stream->stored_size == stream->size);
		large += is_large;
		compressed += stream->stages.compression != 0;
	}
	cr_assert(large && compressed);
}

Test(writer, auto_keeps_the_smallest_and_a_named_codec_is_used_alone)
{
	static const uint8_t compressions[] = {
		[DSTOR_CODEC_ZLIB] = DSTOR_COMPRESSION_ZLIB,
		[DSTOR_CODEC_ZSTD] = DSTOR_COMPRESSION_ZSTD,
		[DSTOR_CODEC_LZ4] = DSTOR_COMPRESSION_LZ4,
	};
	const struct dstor_source *sources = mixed_sources(60);
	struct forgery by_codec[DSTOR_COUNT_OF(compressions)];

	for (enum dstor_pack_codec codec = DSTOR_CODEC_AUTO; codec <= DSTOR_CODEC_LZ4; codec++)
		by_codec[codec] = packed(sources, 60, (struct dstor_writer_options){.choice.codec = codec});
	for (size_t i = 0; i < by_codec[0].header->tables[DSTOR_PACK_STREAMS].count; i++) {
		uint64_t smallest = UINT64_MAX;

		for (enum dstor_pack_codec codec = DSTOR_CODEC_NONE; codec <= DSTOR_CODEC_LZ4; codec++) {
			const struct dstor_pack_stream *stream = &by_codec[codec].streams[i];

			cr_assert(!stream->stages.compression ||
				  stream->stages.compression == compressions[codec]);
			smallest = dstor_min(smallest, stream->stored_size);
		}
		cr_assert_eq(by_codec[DSTOR_CODEC_AUTO].streams[i].stored_size, smallest, "stream %zu", i);
	}
	for (enum dstor_pack_codec codec = DSTOR_CODEC_ZLIB; codec <= DSTOR_CODEC_LZ4; codec++)
		cr_assert_lt(by_codec[codec].size, by_codec[DSTOR_CODEC_NONE].size);
}

Test(writer, stores_equal_streams_once)
{
	struct dstor_source sources[] = {sample_noise("a", 700000), sample_noise("between", 100), {0}};
	struct dstor_writer_totals totals;

	sources[2] = (struct dstor_source){.name = "start of a", .data = sources[0].data, .size = 600000};
	assert_ok(dstor_archive_write(test_path("a.dspk"), sources, 3, NULL, &totals));

	struct forgery archive = forge_read(test_path("a.dspk"));

	cr_assert(totals.streams == 7 && totals.shared_streams == 2 && totals.archive_size == archive.size);
	cr_assert(totals.size == 1300100 && totals.done == totals.size);
	cr_assert_eq(archive.streams[4].offset, archive.streams[0].offset);
	cr_assert_eq(archive.streams[5].offset, archive.streams[1].offset);
	cr_assert_lt(archive.size, 700000 + (600000 - 2 * 262144) + 3 * 4096);
}

Test(writer, can_store_equal_streams_again)
{
	struct dstor_source sources[] = {
		sample_noise("a", 300000), sample_compressible("b", 9000), {0}, {0}, {0}};
	struct dstor_writer_options options = {.no_sharing = true};
	struct dstor_writer_totals totals;

	sources[2] = (struct dstor_source){.name = "equal", .data = sources[0].data, .size = 300000};
	sources[3] = sources[2], sources[3].name = "a again", sources[3].repeats = &sources[0];
	sources[4] = sources[1], sources[4].name = "b again", sources[4].repeats = &sources[1];
	assert_ok(dstor_archive_write(test_path("a.dspk"), sources, 5, &options, &totals));

	struct forgery archive = forge_read(test_path("a.dspk"));

	cr_assert(totals.streams == 8 && totals.shared_streams == 0);
	for (size_t i = 1; i < 8; i++) {
		const struct dstor_pack_stream *stream = &archive.streams[i];

		cr_assert_geq(stream->offset, stream[-1].offset + stream[-1].stored_size, "stream %zu", i);
		cr_assert_eq(libdeflate_crc32(0, archive.bytes + stream->offset, stream->stored_size),
			     stream->crc32);
	}
	cr_assert_eq(archive.streams[5].offset % 4096, 0);
}

static int write_names(const char *first, const char *second)
{
	const struct dstor_source sources[] = {{.name = first}, {.name = second}};

	return write_with(sources, 2, (struct dstor_writer_options){0});
}

Test(writer, refuses_names_that_no_folder_could_hold)
{
	static const char *const unsafe[] = {"", "/a", "a/", "a//b", ".", "..", "../a", "a/./b", "a/.."};
	char *longest = memset(test_alloc(4097), 'n', 4096);

	for (size_t i = 0; i < DSTOR_COUNT_OF(unsafe); i++)
		assert_fails(write_names("fine", unsafe[i]), EINVAL, "absolute, or has a part");
	assert_fails(write_names("fine", longest), EINVAL, "longer than 4095");
	assert_fails(write_names("a/b", "a/b"), EEXIST, "two assets are named 'a/b'");
	assert_fails(write_names("a/b", "a/b/c/d"), EEXIST, "'a/b' would be both a file and a folder");
	assert_fails(write_names("a/b", "a"), EEXIST, "'a' would be both");
	cr_assert_eq(access(test_path("a.dspk"), F_OK), -1);
	assert_ok(write_names("...", longest + 1));
	assert_ok(write_names("a/..b", "a/..b.c/d"));
}

Test(writer, refuses_what_passes_a_limit)
{
	const struct dstor_source huge = {.name = "a", .size = 1024 * DSTOR_GIB};

	assert_fails(write_with(&huge, 1, (struct dstor_writer_options){.stream_size = 16}), E2BIG, "16 GiB");
	assert_fails(write_with(NULL, 0, (struct dstor_writer_options){.stream_size = (32 << 20) + 1}),
		     EINVAL, "32 MiB");
	assert_fails(write_with(NULL, 0, (struct dstor_writer_options){.choice.level = 3}), EINVAL,
		     "a level needs");
	assert_fails(write_with(NULL, 0,
				(struct dstor_writer_options){.choice.codec = DSTOR_CODEC_ZLIB,
							      .choice.level = 13}),
		     EINVAL, "1 to 12");
}

/* Its size stays the same, and only its time tells. */
static int rewrite_input(const struct dstor_writer_totals *totals, void *path)
{
	const struct timespec times[] = {{.tv_sec = 1}, {.tv_sec = (time_t)totals->done}};

	forge_flip(path, 0, 0);
	return utimensat(AT_FDCWD, path, times, 0);
}

Test(writer, a_file_that_changes_fails_and_spares_the_older_archive)
{
	char *path = test_write_file("input", test_alloc(4 << 20), 4 << 20);
	const struct dstor_source source = {.name = "a", .path = path};
	struct dstor_writer_options options = {.threads = 1, .progress = rewrite_input, .context = path};

	test_write_file("a.dspk", "older", 5);
	assert_fails(write_with(&source, 1, options), ESTALE, "input changed while it was being packed");
	cr_assert_str_eq(test_read_file(test_path("a.dspk"), NULL), "older");
}

Test(writer, a_file_whose_size_is_untrue_is_not_packed_as_empty)
{
	const struct dstor_source source = {.name = "a", .path = "/proc/version"};

	assert_fails(write_with(&source, 1, (struct dstor_writer_options){0}), EINVAL, "the 0 bytes");
}

Test(writer, replaces_only_a_regular_file_and_keeps_a_link_to_it)
{
	struct stat status;

	cr_assert_eq(mkfifo(test_path("fifo"), 0600), 0);
	assert_fails(dstor_archive_write(test_path("fifo"), NULL, 0, NULL, NULL), EINVAL,
		     "not a regular file");
	assert_fails(dstor_archive_write(test_path("no/a.dspk"), NULL, 0, NULL, NULL), ENOENT,
		     "cannot write");

	cr_assert_eq(symlink(test_write_file("real/b.dspk", "older", 5), test_path("a.dspk")), 0);
	assert_ok(write_with(NULL, 0, (struct dstor_writer_options){0}));
	cr_assert(lstat(test_path("a.dspk"), &status) == 0 && S_ISLNK(status.st_mode));
	dstor_archive_close(sample_open(test_path("real/b.dspk")));
}
