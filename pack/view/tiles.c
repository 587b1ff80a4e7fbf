#include "archive/cleanup.h"
#include "base/cli.h"
#include "base/cpu.h"
#include "base/error.h"
#include "base/units.h"
#include "base/util.h"
#include "encode/crew.h"
#include "pack/labels.h"
#include "pack/view/view.h"

static int no_memory(void)
{
	return dstor_fail(ENOMEM, "no memory for its tiles");
}

static int add_stream(json_t *streams, uint64_t position, uint32_t size, uint32_t stored_size,
		      const struct dstor_stages *stages)
{
	json_t *stream = json_pack("[I, i, i, s]", (json_int_t)position, size, stored_size,
				   pack_codec_name(stages).text);

	return json_array_append_new(streams, stream) < 0 ? no_memory() : 0;
}

/* Adds none for an asset that is stored as a plain file. */
static int read_streams(const struct pack_picture *picture, json_t *streams)
{
	DSTOR_CLEANUP(dstor_archive_closep) struct dstor_archive *archive = NULL;
	struct dstor_asset asset = {.struct_size = sizeof(asset)};
	int r = dstor_archive_open(NULL, picture->archive, 0, &archive);

	if (r >= 0)
		r = dstor_archive_find(archive, picture->asset, &asset);
	for (uint32_t i = 0; r >= 0 && asset.kind == DSTOR_ASSET_TEXTURE && i < asset.stream_count; i++) {
		struct dstor_request stream;

		r = dstor_archive_stream(archive, asset.index, i, &stream);
		if (r >= 0)
			r = add_stream(streams, stream.dest_offset, stream.dest_size, stream.source_size,
				       &stream.stages);
	}
	return r;
}

/* With the writer's own threads, so that the sizes are exactly those of create. */
static int pack_streams(const struct dstor_texture_data *texture, json_t *streams)
{
	const struct dstor_source source = {
		.name = "the texture",
		.is_texture = true,
		.data = texture->bytes,
		.size = texture->file.size,
	};
	const struct dstor_writer_options options = {
		.threads = (unsigned)dstor_min(dstor_cpu_count(), DSTOR_WRITER_THREADS_MAX),
	};
	DSTOR_CLEANUP(dstor_new_asset_deinit) struct dstor_new_asset asset = {0};
	DSTOR_CLEANUP(dstor_crew_freep) struct dstor_crew *crew = NULL;
	int r = dstor_new_asset_init(&asset, &source, &options);

	if (r >= 0)
		r = dstor_crew_new(&asset, 1, &options, -1, &crew);
	while (r >= 0) {
		const struct dstor_piece *pieces;
		int count = dstor_crew_next(crew, &pieces);

		if (count <= 0)
			return count;
		for (int i = 0; r >= 0 && i < count; i++) {
			const struct dstor_pack_stream *stream = &pieces[i].stream;

			dstor_cli_progress("Packing tiles: %s of %s",
					   dstor_format_size(stream->position).text,
					   dstor_format_size(asset.size).text);
			r = add_stream(streams, stream->position, stream->size, stream->stored_size,
				       &stream->stages);
		}
	}
	return r;
}

static json_t *mips_json(const struct dstor_geometry *geometry)
{
	json_t *mips = json_array();

	for (uint32_t mip = 0; mip < geometry->shape.mips; mip++) {
		struct dstor_extent tiles = dstor_geometry_tiles(geometry, mip);
		const uint64_t *start = &geometry->mip_positions[mip];

		mips = pack_json_append(mips,
					json_pack("{s:I, s:I, s:i, s:i}", "position", (json_int_t)start[0],
						  "size", (json_int_t)(start[1] - start[0]), "across",
						  tiles.columns, "down", tiles.rows));
	}
	return mips;
}

int view_describe_tiles(const struct pack_picture *picture, json_t **out)
{
	const struct dstor_texture_data *texture = picture->texture;
	struct dstor_geometry geometry;

	*out = NULL;
	if (!texture || !texture->file.format->is_tileable)
		return 0;

	const struct dstor_shape *shape = &texture->file.shape;
	json_auto_t *streams = json_array();
	int r = streams ? dstor_geometry_init(&geometry, shape) : no_memory();

	if (r >= 0)
		r = picture->archive ? read_streams(picture, streams) : pack_streams(texture, streams);
	if (r < 0 || !json_array_size(streams))
		return r;
	*out = json_pack("{s:b, s:[i, i, i], s:[b, b], s:I, s:o, s:O}", "archived", picture->archive != NULL,
			 "extent", geometry.tile.columns * shape->block_width,
			 geometry.tile.rows * shape->block_height, geometry.tile.slices, "mirrored",
			 dstor_texture_data_is_mirrored(texture, 0),
			 dstor_texture_data_is_mirrored(texture, 1), "layerSize",
			 (json_int_t)dstor_geometry_layer_size(&geometry), "mips", mips_json(&geometry),
			 "streams", streams);
	return *out ? 0 : no_memory();
}
