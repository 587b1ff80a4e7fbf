#include "archive/archive.h"

#include "archive/texture.h"
#include "base/error.h"
#include "base/versioned.h"
#include "codec/pipeline.h"

#include <string.h>

enum {
	ASSET_FIRST_SIZE = DSTOR_SIZE_UP_TO(struct dstor_asset, stored_size)
};

uint32_t dstor_archive_asset_count(const struct dstor_archive *archive)
{
	/* The index's limit keeps it below 2^32. */
	return (uint32_t)archive->index.header.tables[DSTOR_PACK_ASSETS].count;
}

static bool streams_are_possible(const struct dstor_index *index, const struct dstor_pack_record *record)
{
	return dstor_range_fits(record->first_stream, record->stream_count,
				index->header.tables[DSTOR_PACK_STREAMS].count) &&
	       record->size >= record->stream_count &&
	       record->size <= (uint64_t)record->stream_count * DSTOR_PACK_STREAM_MAX;
}

static int read_entry(struct dstor_index *index, uint32_t number, struct dstor_entry *out)
{
	const struct dstor_pack_record *record = &out->record;
	const void *name;
	int r = dstor_index_record(index, DSTOR_PACK_ASSETS, number, &out->record);

	if (r < 0)
		return r;
	if (!record->name_size || record->name_size > DSTOR_PACK_NAME_MAX)
		return dstor_index_damaged(index, "asset %u has a name of %u bytes", number,
					   record->name_size);
	r = dstor_index_records(index, DSTOR_PACK_BYTES, record->name_offset, record->name_size + 1, &name);
	if (r < 0)
		return r;
	if (strnlen(name, record->name_size + 1) != record->name_size)
		return dstor_index_damaged(index, "the name of asset %u does not end where it should",
					   number);
	out->index = number;
	out->name = name;
	if (!streams_are_possible(index, record))
		return dstor_index_damaged(index, "'%s' has impossible streams", out->name);
	return record->kind == DSTOR_ASSET_TEXTURE ? dstor_entry_read_texture(index, out) : 0;
}

int dstor_entry_at(struct dstor_archive *archive, uint32_t index, struct dstor_entry *out)
{
	if (index >= dstor_archive_asset_count(archive))
		return dstor_fail(EINVAL, "%s has no asset %u: it holds %u", archive->index.path, index,
				  dstor_archive_asset_count(archive));
	return read_entry(&archive->index, index, out);
}

int dstor_entry_find(struct dstor_archive *archive, const char *name, struct dstor_entry *out)
{
	struct dstor_index *index = &archive->index;
	uint64_t slot_count = index->header.tables[DSTOR_PACK_SLOTS].count;

	if (!name)
		return dstor_fail(EINVAL, "the asset's name is NULL");

	uint32_t crc = libdeflate_crc32(0, name, strlen(name));

	for (uint32_t probe = 0; probe < dstor_min(slot_count, DSTOR_PACK_PROBES_MAX); probe++) {
		struct dstor_pack_slot slot;
		int r = dstor_index_record(index, DSTOR_PACK_SLOTS,
					   dstor_pack_slot_at(crc, slot_count, probe), &slot);

		if (r < 0)
			return r;
		if (!slot.asset_plus_one)
			break;
		if (slot.name_crc32 != crc)
			continue;
		r = read_entry(index, slot.asset_plus_one - 1, out);
		if (r < 0 || strcmp(out->name, name) == 0)
			return r;
	}
	return dstor_fail(ENOENT, "%s has no asset named '%s'", index->path, name);
}

/* Where @stream starts in its asset. The one after the last starts at the end. */
static int position_of(struct dstor_index *index, const struct dstor_entry *entry, uint32_t stream,
		       uint64_t *position)
{
	struct dstor_pack_stream record = {.position = entry->record.size};
	int r = 0;

	if (stream < entry->record.stream_count)
		r = dstor_index_record(index, DSTOR_PACK_STREAMS, entry->record.first_stream + stream,
				       &record);
	*position = record.position;
	return r;
}

static bool stream_is_possible(const struct dstor_index *index, const struct dstor_pack_stream *record)
{
	/* A later release may have a stage in the bytes that are reserved now. */
	bool has_stage =
		dstor_stages_any(&record->stages) || record->stages.reserved[0] || record->stages.reserved[1];

	return record->size && record->size <= DSTOR_PACK_STREAM_MAX && record->stored_size &&
	       record->stored_size <= DSTOR_PACK_STREAM_MAX &&
	       record->intermediate_size <= DSTOR_PACK_STREAM_MAX &&
	       (has_stage || record->stored_size == record->size) &&
	       record->offset >= sizeof(index->header) &&
	       dstor_range_fits(record->offset, record->stored_size, index->header.index_offset);
}

int dstor_entry_stream(struct dstor_archive *archive, const struct dstor_entry *entry, uint32_t stream,
		       struct dstor_request *out)
{
	struct dstor_index *index = &archive->index;
	struct dstor_pack_stream record;
	uint64_t end;

	if (stream >= entry->record.stream_count)
		return dstor_fail(EINVAL, "'%s' has no stream %u: it has %u", entry->name, stream,
				  entry->record.stream_count);

	int r = dstor_index_record(index, DSTOR_PACK_STREAMS, entry->record.first_stream + stream, &record);

	if (r >= 0)
		r = position_of(index, entry, stream + 1, &end);
	if (r < 0)
		return r;
	if (!stream_is_possible(index, &record) || (stream == 0 && record.position != 0) ||
	    !dstor_range_fits(record.position, record.size, entry->record.size) ||
	    record.position + record.size != end)
		return dstor_index_damaged(index, "stream %u of '%s' has an impossible place or size", stream,
					   entry->name);

	*out = (struct dstor_request){
		.file = archive->file,
		.source_offset = record.offset,
		.source_size = record.stored_size,
		.intermediate_size = record.intermediate_size,
		.dest_offset = record.position,
		.dest_size = record.size,
		.flags = DSTOR_REQUEST_SOURCE_CRC32,
		.crc32 = record.crc32,
		.stages = record.stages,
	};
	return entry->record.kind == DSTOR_ASSET_TEXTURE ? dstor_entry_fit_stream(index, entry, stream, out)
							 : 0;
}

void dstor_entry_prefetch_stream(const struct dstor_archive *archive, const struct dstor_entry *entry,
				 uint32_t stream)
{
	const struct dstor_pack_table *table = &archive->index.header.tables[DSTOR_PACK_STREAMS];

	if (stream >= entry->record.stream_count)
		return;

	const uint8_t *record = archive->index.bytes + table->offset +
				((uint64_t)entry->record.first_stream + stream) * table->record_size;

	/* The next record tells where the stream ends. */
	__builtin_prefetch(record);
	__builtin_prefetch(record + table->record_size + sizeof(struct dstor_pack_stream) - 1);
}

/* Even among positions out of order this ends between two neighbours that enclose @position. */
int dstor_entry_locate(struct dstor_archive *archive, const struct dstor_entry *entry, uint64_t position,
		       uint32_t *stream)
{
	uint32_t low = 0, high = entry->record.stream_count;

	while (high - low > 1) {
		uint32_t middle = low + (high - low) / 2;
		uint64_t start;
		int r = position_of(&archive->index, entry, middle, &start);

		if (r < 0)
			return r;
		if (start <= position)
			low = middle;
		else
			high = middle;
	}
	*stream = low;
	return 0;
}

static int describe(const struct dstor_entry *entry, struct dstor_asset *out)
{
	struct dstor_asset asset = {
		.kind = entry->record.kind,
		.index = entry->index,
		.stream_count = entry->record.stream_count,
		.name = entry->name,
		.size = entry->record.size,
		.stored_size = entry->record.stored_size,
	};

	return dstor_versioned_write(out, &asset, sizeof(asset), ASSET_FIRST_SIZE);
}

int dstor_archive_asset(struct dstor_archive *archive, uint32_t index, struct dstor_asset *out)
{
	struct dstor_entry entry;
	int r = dstor_entry_at(archive, index, &entry);

	return dstor_archive_report(archive, __func__, r < 0 ? r : describe(&entry, out));
}

int dstor_archive_find(struct dstor_archive *archive, const char *name, struct dstor_asset *out)
{
	struct dstor_entry entry;
	int r = dstor_entry_find(archive, name, &entry);

	return dstor_archive_report(archive, __func__, r < 0 ? r : describe(&entry, out));
}

int dstor_archive_stream(struct dstor_archive *archive, uint32_t asset, uint32_t stream,
			 struct dstor_request *out)
{
	struct dstor_entry entry;
	int r = dstor_entry_at(archive, asset, &entry);

	if (r >= 0)
		r = dstor_entry_stream(archive, &entry, stream, out);
	return dstor_archive_report(archive, __func__, r);
}
