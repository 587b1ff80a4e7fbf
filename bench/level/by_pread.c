/*
 * The level as a game loads it without dstor, done well: threads that each pread or map some neighbouring
 * streams and decode them into their places. Its table and its memory are ready before the clock starts.
 */
#include "archive/cleanup.h"
#include "base/array.h"
#include "base/cpu.h"
#include "base/error.h"
#include "base/util.h"
#include "bench/clock.h"
#include "bench/level/loader.h"
#include "bench/team.h"
#include "proto/memory.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <lz4.h>
#include <string.h>
#include <sys/mman.h>
#include <zstd.h>

enum {
	PAGE = 4096,
	READ_MAX = 512 << 10,
	THREAD_COUNTS = 4, /* from one for each CPU, doubling */
};

struct stream {
	uint64_t offset, place;
	uint32_t stored_size, size;
	uint8_t compression;
};

struct decoders {
	struct libdeflate_decompressor *zlib;
	ZSTD_DCtx *zstd;
};

struct pool {
	struct stream *streams;
	size_t stream_count, stream_room;
	size_t *firsts; /* the first stream of each pread(), and then the count */
	size_t read_count;

	unsigned threads;
	struct decoders *decoders;
	struct dstor_memory inputs; /* huge pages, as dstor has */
	size_t input_size;

	int fd;
	uint8_t *mapping; /* of the file, in place of reads */
	uint8_t *output;
	atomic_size_t next;
	atomic_bool stop;
};

static void pool_deinit(struct pool *pool)
{
	for (unsigned i = 0; pool->decoders && i < pool->threads; i++) {
		libdeflate_free_decompressor(pool->decoders[i].zlib);
		ZSTD_freeDCtx(pool->decoders[i].zstd);
	}
	free(pool->decoders);
	free(pool->streams);
	free(pool->firsts);
	dstor_memory_unmap(&pool->inputs);
	dstor_closep(&pool->fd);
}

static int list_asset(struct pool *pool, struct dstor_archive *archive, uint32_t index, uint64_t place)
{
	struct dstor_asset asset = {.struct_size = sizeof(asset)};
	int r = dstor_archive_asset(archive, index, &asset);

	if (r < 0)
		return r;
	if (DSTOR_RESERVE(pool->streams, pool->stream_room, pool->stream_count + asset.stream_count) < 0)
		return dstor_fail(ENOMEM, "out of memory");
	for (uint32_t i = 0; i < asset.stream_count; i++) {
		struct dstor_request request;

		r = dstor_archive_stream(archive, index, i, &request);
		if (r < 0)
			return r;
		pool->streams[pool->stream_count++] =
			(struct stream){request.source_offset, place + request.dest_offset,
					request.source_size, request.dest_size, request.stages.compression};
	}
	return 0;
}

/* Such a stream is read into its place, with no copy. */
static bool goes_straight(const struct stream *stream)
{
	return stream->compression == DSTOR_COMPRESSION_NONE &&
	       (stream->offset | stream->place | stream->size) % PAGE == 0;
}

static bool joins(const struct stream *first, const struct stream *next)
{
	if (goes_straight(first) != goes_straight(next) ||
	    next->offset + next->stored_size - first->offset > READ_MAX)
		return false;
	return !goes_straight(first) || (next->offset == next[-1].offset + next[-1].size &&
					 next->place == next[-1].place + next[-1].size);
}

static int plan_reads(struct pool *pool, const struct level_job *job)
{
	DSTOR_CLEANUP(dstor_archive_closep) struct dstor_archive *archive = NULL;
	int r = dstor_archive_open(NULL, job->path, 0, &archive);

	for (uint32_t i = 0; r >= 0 && i < job->copies * job->level->file_count; i++)
		r = list_asset(pool, archive, i, level_place(job->level, i));
	if (r < 0)
		return r;
	pool->firsts = calloc(pool->stream_count + 1, sizeof(*pool->firsts));
	if (!pool->firsts)
		return dstor_fail(ENOMEM, "out of memory");

	uint64_t largest = READ_MAX;

	for (size_t i = 0; i < pool->stream_count; i++) {
		if (i == 0 || !joins(&pool->streams[pool->firsts[pool->read_count - 1]], &pool->streams[i]))
			pool->firsts[pool->read_count++] = i;
		largest = dstor_max(largest, pool->streams[i].stored_size);
	}
	pool->firsts[pool->read_count] = pool->stream_count;
	pool->input_size = dstor_align_up(largest, PAGE) + PAGE;
	return 0;
}

static int prepare_threads(struct pool *pool)
{
	DSTOR_CLEANUP(dstor_closep)
	int fd = dstor_memory_create(&pool->inputs, "dsbench-pread",
				     dstor_align_up(pool->threads * pool->input_size, DSTOR_HUGE_PAGE));

	if (fd < 0)
		return fd;
	memset(pool->inputs.data, 0, pool->threads * pool->input_size);
	pool->decoders = calloc(pool->threads, sizeof(*pool->decoders));
	for (unsigned i = 0; pool->decoders && i < pool->threads; i++) {
		pool->decoders[i] = (struct decoders){libdeflate_alloc_decompressor(), ZSTD_createDCtx()};
		if (!pool->decoders[i].zlib || !pool->decoders[i].zstd)
			return dstor_fail(ENOMEM, "out of memory");
	}
	return pool->decoders ? 0 : dstor_fail(ENOMEM, "out of memory");
}

static bool decode(const struct decoders *decoders, const struct stream *stream, const void *from, void *to)
{
	switch (stream->compression) {
	case DSTOR_COMPRESSION_ZLIB:
		return libdeflate_zlib_decompress(decoders->zlib, from, stream->stored_size, to, stream->size,
						  NULL) == LIBDEFLATE_SUCCESS;
	case DSTOR_COMPRESSION_ZSTD:
		return ZSTD_decompressDCtx(decoders->zstd, to, stream->size, from, stream->stored_size) ==
		       stream->size;
	case DSTOR_COMPRESSION_LZ4:
		return LZ4_decompress_safe(from, to, (int)stream->stored_size, (int)stream->size) ==
		       (int)stream->size;
	default:
		memcpy(to, from, stream->size);
		return true;
	}
}

static int load_streams(const struct pool *pool, unsigned thread, const struct stream *first,
			const struct stream *end)
{
	bool straight = goes_straight(first);
	uint8_t *input = straight ? pool->output + first->place
				  : (uint8_t *)pool->inputs.data + thread * pool->input_size;
	uint64_t begin = dstor_align_down(first->offset, PAGE);
	uint64_t size = end[-1].offset + end[-1].stored_size - begin;

	if (pool->mapping) {
		input = pool->mapping + begin;
		straight = false;
	} else if (pread(pool->fd, input, dstor_align_up(size, PAGE), (off_t)begin) < (ssize_t)size) {
		return dstor_fail(EIO, "the peer cannot read the level");
	}
	for (const struct stream *stream = first; !straight && stream < end; stream++)
		if (!decode(&pool->decoders[thread], stream, input + (stream->offset - begin),
			    pool->output + stream->place))
			return dstor_fail(EBADMSG, "the peer cannot decode the level");
	return 0;
}

static int work(void *context, unsigned thread)
{
	struct pool *pool = context;
	int r = 0;

	for (size_t i; r >= 0 && !atomic_load(&pool->stop) &&
		       (i = atomic_fetch_add(&pool->next, 1)) < pool->read_count;)
		r = load_streams(pool, thread, pool->streams + pool->firsts[i],
				 pool->streams + pool->firsts[i + 1]);
	return r;
}

static int work_on_mapping(struct pool *pool)
{
	size_t size = (size_t)lseek(pool->fd, 0, SEEK_END);

	pool->mapping = mmap(NULL, size, PROT_READ, MAP_SHARED, pool->fd, 0);
	if (pool->mapping == MAP_FAILED)
		return dstor_fail_errno("cannot map the level's file");
	madvise(pool->mapping, size, MADV_SEQUENTIAL);

	int r = team_run(pool->threads, work, pool, &pool->stop);

	munmap(pool->mapping, size);
	return r;
}

static int load(const struct level_job *job, bool mapped, struct level_cost *cost)
{
	bool direct = !mapped && job->variant < THREAD_COUNTS;
	DSTOR_CLEANUP(pool_deinit)
	struct pool pool = {.threads = dstor_cpu_count() << job->variant % THREAD_COUNTS,
			    .fd = open(job->path, O_RDONLY | O_CLOEXEC | (direct ? O_DIRECT : 0)),
			    .output = dstor_buffer_data(job->buffer)};
	int r = pool.fd < 0
			? dstor_fail_errno("cannot open the level's file%s", direct ? " with O_DIRECT" : "")
			: plan_reads(&pool, job);

	if (r >= 0)
		r = prepare_threads(&pool);
	if (r < 0)
		return r;

	uint64_t start_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID), start_ns = dstor_now_ns();

	r = mapped ? work_on_mapping(&pool) : team_run(pool.threads, work, &pool, &pool.stop);
	cost->elapsed_ns = (double)(dstor_now_ns() - start_ns);
	cost->cpu_ns = (double)(clock_ns(CLOCK_PROCESS_CPUTIME_ID) - start_cpu_ns);
	snprintf(cost->method, sizeof(cost->method), "%u threads, reading %s", pool.threads,
		 direct ? "with O_DIRECT" : "through the page cache");
	return r < 0 ? r : level_check(job->level, job->buffer, job->copies);
}

static int load_by_pread(const struct level_job *job, struct level_cost *cost)
{
	return load(job, false, cost);
}

static int load_by_mmap(const struct level_job *job, struct level_cost *cost)
{
	return load(job, true, cost);
}

const struct level_loader level_by_pread = {2 * THREAD_COUNTS, load_by_pread};
const struct level_loader level_by_mmap = {THREAD_COUNTS, load_by_mmap};
