#include "archive/index.h"

#include "base/cleanup.h"
#include "base/error.h"
#include "base/io.h"
#include "base/version.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

enum {
	/* One read fetches up to this many blocks, and an index no larger is read when it is opened. */
	RUN_BLOCKS = 64
};

static const char *const table_names[] = {
	[DSTOR_PACK_ASSETS] = "asset",
	[DSTOR_PACK_STREAMS] = "stream",
	[DSTOR_PACK_SLOTS] = "slot",
	[DSTOR_PACK_BYTES] = "byte",
};

static int read_bytes(const struct dstor_index *index, void *data, size_t size, uint64_t offset)
{
	int r = index->fetcher ? dstor_fetcher_read(index->fetcher, data, size, offset)
			       : dstor_pread_all(index->fd, data, size, offset);

	if (r == -ENODATA)
		return dstor_index_damaged(index, "it was cut short while open");
	if (r < 0)
		return dstor_fail(-r, "cannot read %s: %s", index->path, strerror(-r));
	return 0;
}

int dstor_index_unsupported(const struct dstor_index *index, const char *asset)
{
	return dstor_fail(ENOTSUP,
			  "cannot decode '%s': %s (%s has format version %u.%u, and libdstor " DSTOR_VERSION
			  " knows %u.%u)",
			  asset, dstor_error_text(), index->path, index->header.version,
			  index->header.minor_version, DSTOR_PACK_VERSION, DSTOR_PACK_MINOR_VERSION);
}

static int check_tables(const struct dstor_index *index)
{
	for (enum dstor_pack_table_id id = 0; id < DSTOR_PACK_TABLE_COUNT; id++) {
		const struct dstor_pack_table *table = &index->header.tables[id];
		uint64_t size;

		if (table->record_size < dstor_pack_record_size(id) ||
		    (id == DSTOR_PACK_BYTES && table->record_size != 1) ||
		    __builtin_mul_overflow(table->count, table->record_size, &size) ||
		    !dstor_range_fits(table->offset, size, index->header.index_size))
			return dstor_index_damaged(index, "its %s table does not fit its index",
						   table_names[id]);
	}
	return 0;
}

static int read_header(struct dstor_index *index)
{
	struct dstor_pack_header *header = &index->header;
	/* Unlike fstat(), this also measures a block device. */
	off_t file_size = index->fetcher ? (off_t)dstor_fetcher_file_size(index->fetcher)
					 : lseek(index->fd, 0, SEEK_END);

	if (file_size < 0)
		return dstor_fail_errno("cannot measure %s", index->path);

	int r = read_bytes(index, header, dstor_min(sizeof(*header), file_size), 0);

	if (r < 0)
		return r;
	if (memcmp(header->magic, DSTOR_PACK_MAGIC, sizeof(header->magic)) != 0)
		return dstor_fail(EBADMSG, "%s is not a dstor archive", index->path);
	if (header->version > DSTOR_PACK_VERSION)
		return dstor_fail(ENOTSUP,
				  "%s has format version %u, but libdstor " DSTOR_VERSION
				  " reads only up to version %u",
				  index->path, header->version, DSTOR_PACK_VERSION);
	if ((uint64_t)file_size < sizeof(*header))
		return dstor_index_damaged(index, "it is cut short within its header");
	if (!header->version || header->crc32 != dstor_pack_header_crc(header))
		return dstor_index_damaged(index, "its header fails its check");
	if (header->index_offset < sizeof(*header) || header->index_offset > INT64_MAX ||
	    !header->index_size || header->index_size > DSTOR_PACK_INDEX_MAX)
		return dstor_index_damaged(index, "its index has an impossible place or size");

	uint64_t size = header->index_offset + header->index_size +
			dstor_pack_block_count(header->index_size) * sizeof(uint32_t);

	if (size > (uint64_t)file_size)
		return dstor_index_damaged(index, "it is cut short, to %jd of %" PRIu64 " bytes",
					   (intmax_t)file_size, size);
	return check_tables(index);
}

static bool is_ready(const struct dstor_index *index, uint64_t block)
{
	/* Acquires the block's bytes from the thread that read them. */
	return atomic_load_explicit(&index->block_ready[block], memory_order_acquire);
}

/* Makes block @first ready, and with the same read those after it, up to @limit. */
static int read_run(struct dstor_index *index, uint64_t first, uint64_t limit)
{
	DSTOR_LOCKED(&index->read_lock);
	uint64_t end = first;

	while (end < dstor_min(limit, first + RUN_BLOCKS) && !is_ready(index, end))
		end++;
	if (end == first)
		return 0;

	uint64_t offset = first * DSTOR_PACK_BLOCK_SIZE;
	uint64_t size = dstor_min(end * DSTOR_PACK_BLOCK_SIZE, index->header.index_size) - offset;
	int r = read_bytes(index, index->bytes + offset, size, index->header.index_offset + offset);

	if (r < 0)
		return r;
	for (uint64_t block = first; block < end; block++) {
		if (dstor_pack_block_crc(index->bytes, index->header.index_size, block) !=
		    index->block_crcs[block])
			return dstor_index_damaged(index, "its index fails its check at offset %" PRIu64,
						   index->header.index_offset +
							   block * DSTOR_PACK_BLOCK_SIZE);
		atomic_store_explicit(&index->block_ready[block], true, memory_order_release);
	}
	return 0;
}

int dstor_index_init(struct dstor_index *index, int fd, struct dstor_fetcher *fetcher, const char *path)
{
	const struct dstor_pack_header *header = &index->header;

	*index = (struct dstor_index){
		.path = strdup(path), .fd = fd, .fetcher = fetcher, .read_lock = PTHREAD_MUTEX_INITIALIZER};
	if (!index->path)
		return dstor_fail(ENOMEM, "no memory to open %s", path);

	int r = read_header(index);

	if (r < 0)
		return r;

	uint64_t blocks = dstor_pack_block_count(header->index_size);
	void *bytes = mmap(NULL, header->index_size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	index->bytes = bytes == MAP_FAILED ? NULL : bytes;
	index->block_crcs = malloc(blocks * sizeof(uint32_t));
	index->block_ready = calloc(blocks, sizeof(atomic_bool));
	if (!index->bytes || !index->block_crcs || !index->block_ready)
		return dstor_fail(ENOMEM, "no memory for the index of %s", path);
	/* A look-up touches a few scattered blocks, which must not cost 2 MiB each. */
	madvise(bytes, header->index_size, MADV_NOHUGEPAGE);

	r = read_bytes(index, index->block_crcs, blocks * sizeof(uint32_t),
		       header->index_offset + header->index_size);
	if (r < 0)
		return r;
	if (libdeflate_crc32(0, index->block_crcs, blocks * sizeof(uint32_t)) != header->block_crcs_crc32)
		return dstor_index_damaged(index, "the checksums of its index fail their check");
	return blocks <= RUN_BLOCKS ? read_run(index, 0, blocks) : 0;
}

void dstor_index_deinit(struct dstor_index *index)
{
	if (index->bytes)
		munmap(index->bytes, index->header.index_size);
	free(index->block_ready);
	free(index->block_crcs);
	free(index->path);
	dstor_closep(&index->fd);
	dstor_fetcher_free(index->fetcher);
	pthread_mutex_destroy(&index->read_lock);
}

static int make_ready(struct dstor_index *index, uint64_t offset, uint64_t size)
{
	uint64_t limit = dstor_pack_block_count(offset + size);

	for (uint64_t block = offset / DSTOR_PACK_BLOCK_SIZE; block < limit; block++) {
		int r = is_ready(index, block) ? 0 : read_run(index, block, limit);

		if (r < 0)
			return r;
	}
	return 0;
}

int dstor_index_read_all(struct dstor_index *index)
{
	/* Every page will be filled, and a lookup in a large index mostly waits for its page's address. */
	madvise(index->bytes, index->header.index_size, MADV_HUGEPAGE);
	return make_ready(index, 0, index->header.index_size);
}

int dstor_index_records(struct dstor_index *index, enum dstor_pack_table_id table, uint64_t first,
			uint64_t count, const void **out)
{
	const struct dstor_pack_table *place = &index->header.tables[table];

	if (!dstor_range_fits(first, count, place->count))
		return dstor_index_damaged(index, "its index points outside its %s table",
					   table_names[table]);

	uint64_t offset = place->offset + first * place->record_size;

	*out = index->bytes + offset;
	/* Of the last record only the known fields, however much a later writer appended. */
	return count ? make_ready(index, offset,
				  (count - 1) * place->record_size + dstor_pack_record_size(table))
		     : 0;
}

int dstor_index_record(struct dstor_index *index, enum dstor_pack_table_id table, uint64_t number, void *out)
{
	const void *record;
	int r = dstor_index_records(index, table, number, 1, &record);

	if (r < 0)
		return r;
	memcpy(out, record, dstor_pack_record_size(table));
	return 0;
}
