#include "encode/asset.h"

#include "base/error.h"
#include "base/io.h"
#include "encode/output.h"
#include "encode/texture_record.h"
#include "texture/inflate.h"

#include <string.h>
#include <sys/mman.h>

struct dstor_new_texture {
	struct dstor_texture_file file;
	struct dstor_geometry geometry;
	/* The gaps that are too large for the index. Their streams follow the tiled form's. */
	struct dstor_range streamed[DSTOR_MIPS_MAX + 1];

	pthread_mutex_t lock; /* for what follows */
	int plain_fd;
	uint64_t streams_left;
};

static uint32_t plain_stream_size(const struct dstor_new_asset *asset)
{
	return asset->options->stream_size ? asset->options->stream_size : DSTOR_STREAM_SIZE_DEFAULT;
}

static uint64_t count_pieces(struct dstor_new_asset *asset, uint64_t size)
{
	uint32_t stream_size = plain_stream_size(asset);

	asset->largest_stream = (uint32_t)dstor_max(asset->largest_stream, dstor_min(size, stream_size));
	asset->size += size;
	return size / stream_size + (size % stream_size != 0);
}

static int take_texture(struct dstor_new_asset *asset, const struct dstor_reader *reader)
{
	const struct dstor_writer_options *options = asset->options;
	DSTOR_CLEANUP(dstor_freep) struct dstor_new_texture *texture = malloc(sizeof(*texture));

	if (!texture)
		return dstor_fail(ENOMEM, "no memory for the textures");
	*texture = (struct dstor_new_texture){.lock = PTHREAD_MUTEX_INITIALIZER, .plain_fd = -1};

	int r = dstor_texture_open_tiled(&texture->file, &texture->geometry, reader);

	if (r >= 0)
		r = dstor_texture_record_make(&texture->file, reader, options->layout, &asset->metadata);
	if (r < 0)
		return r;
	asset->metadata_size = r;
	asset->size = dstor_geometry_size(&texture->geometry);
	asset->stream_count = dstor_cut_count(&options->cut, &texture->geometry, &asset->largest_stream);

	/* Only a DDS has more gaps than mips, and those between its layers are small. */
	for (uint32_t i = 0, streamed = 0; i < dstor_texture_gap_count(&texture->file); i++) {
		struct dstor_range gap = dstor_texture_gap(&texture->file, i);

		if (gap.size > DSTOR_PACK_INDEXED_GAP_MAX) {
			texture->streamed[streamed++] = gap;
			asset->stream_count += count_pieces(asset, gap.size);
		}
	}
	texture->streams_left = asset->stream_count;
	asset->texture = DSTOR_TAKE(texture);
	return 0;
}

/* The readers of texture files speak of "it". */
static int name_damage(const struct dstor_new_asset *asset, int result)
{
	if (result != -EBADMSG)
		return result;
	return dstor_fail(EBADMSG, "%s is damaged: %s", dstor_source_origin(asset->input.source),
			  dstor_error_text());
}

static int try_texture(struct dstor_new_asset *asset, const struct dstor_writer_options *options)
{
	struct dstor_input_reader reader;
	int r = dstor_input_open(&asset->input, &reader);

	if (r < 0)
		return r;
	r = dstor_input_close(&reader, name_damage(asset, take_texture(asset, &reader.base)));
	if (r == -ENOTSUP)
		dstor_error_set("%s, so it is kept as a plain file", dstor_error_text());
	else if (r < 0)
		return r;

	const char *note = asset->texture ? asset->texture->file.warning : dstor_error_text();

	if (*note && options->note)
		options->note(dstor_source_origin(asset->input.source), note, options->context);
	return 0;
}

int dstor_new_asset_init(struct dstor_new_asset *asset, const struct dstor_source *source,
			 const struct dstor_writer_options *options)
{
	*asset = (struct dstor_new_asset){.options = source->options ? source->options : options};

	int r = dstor_input_init(&asset->input, source);

	if (r >= 0 &&
	    (source->is_texture || (!asset->options->no_textures && dstor_container_of_name(source->name))))
		r = try_texture(asset, options);
	if (r >= 0 && !asset->texture)
		asset->stream_count = count_pieces(asset, asset->input.size);
	return r;
}

void dstor_new_asset_deinit(struct dstor_new_asset *asset)
{
	if (asset->texture) {
		dstor_closep(&asset->texture->plain_fd);
		pthread_mutex_destroy(&asset->texture->lock);
	}
	free(asset->texture);
	free(asset->metadata);
}

/* What is left of the run of the file's bytes that holds @position. Not for the tiled form. */
static struct dstor_range file_range(const struct dstor_new_asset *asset, uint64_t position)
{
	if (!asset->texture)
		return (struct dstor_range){position, asset->size - position};

	const struct dstor_range *gap = asset->texture->streamed;

	for (position -= dstor_geometry_size(&asset->texture->geometry); position >= gap->size; gap++)
		position -= gap->size;
	return (struct dstor_range){gap->offset + position, gap->size - position};
}

static bool is_in_tiled_form(const struct dstor_new_asset *asset, uint64_t position)
{
	return asset->texture && position < dstor_geometry_size(&asset->texture->geometry);
}

uint32_t dstor_new_asset_cut(const struct dstor_new_asset *asset, uint64_t position)
{
	if (is_in_tiled_form(asset, position))
		return dstor_cut_size(&asset->options->cut, &asset->texture->geometry, position);
	return (uint32_t)dstor_min(file_range(asset, position).size, plain_stream_size(asset));
}

struct scratch {
	struct dstor_reader base;
	const struct dstor_source *source;
	int fd;
};

static int check_scratch(const struct scratch *scratch, int result)
{
	if (result >= 0)
		return 0;
	return dstor_fail(-result, "cannot keep a decompressed copy of %s: %s",
			  dstor_source_origin(scratch->source), strerror(-result));
}

static int write_scratch(void *context, uint64_t offset, const void *data, size_t size)
{
	const struct scratch *scratch = context;

	return check_scratch(scratch, dstor_pwrite_all(scratch->fd, data, size, offset));
}

static int read_scratch(const struct dstor_reader *reader, uint64_t offset, void *data, size_t size)
{
	const struct scratch *scratch = (const struct scratch *)reader;

	return check_scratch(scratch, dstor_pread_all(scratch->fd, data, size, offset));
}

static int open_scratch(int folder_fd)
{
	DSTOR_CLEANUP(dstor_output_close) struct dstor_output output = DSTOR_OUTPUT_NONE;

	if (folder_fd < 0) {
		int fd = memfd_create("dstor-pack", MFD_CLOEXEC);

		return fd < 0 ? dstor_negative(errno) : fd;
	}
	return dstor_output_open(&output, folder_fd, NULL) ?: dstor_take_fd(&output.fd);
}

/* The first thread to come inflates the file, and the others wait for it. */
static int hold_plain(const struct dstor_new_asset *asset, int folder_fd, struct scratch *scratch)
{
	struct dstor_new_texture *texture = asset->texture;
	DSTOR_LOCKED(&texture->lock);

	*scratch = (struct scratch){
		{.size = texture->file.size, .read = read_scratch}, asset->input.source, texture->plain_fd};
	if (texture->plain_fd >= 0)
		return 0;

	DSTOR_CLEANUP(dstor_closep) int fd = scratch->fd = open_scratch(folder_fd);
	struct dstor_input_reader reader;
	int r = check_scratch(scratch, fd);

	if (r >= 0)
		r = dstor_input_open(&asset->input, &reader);
	if (r < 0)
		return r;
	r = dstor_texture_inflate(&texture->file, &reader.base, write_scratch, scratch);
	r = dstor_input_close(&reader, name_damage(asset, r));
	if (r >= 0)
		texture->plain_fd = dstor_take_fd(&fd);
	return r;
}

static void release_plain(struct dstor_new_texture *texture)
{
	DSTOR_LOCKED(&texture->lock);

	if (--texture->streams_left == 0)
		dstor_closep(&texture->plain_fd);
}

static int read_from(const struct dstor_new_asset *asset, const struct dstor_reader *reader,
		     uint64_t position, uint32_t size, uint8_t *data, struct dstor_texture_stream *stream)
{
	if (is_in_tiled_form(asset, position))
		return dstor_texture_stream_read(stream, &asset->texture->file, &asset->texture->geometry,
						 reader, position, size, data);
	stream->input = (struct dstor_choice_input){.bytes = data, .size = size};
	return dstor_reader_read(reader, file_range(asset, position).offset, data, size);
}

int dstor_new_asset_read(const struct dstor_new_asset *asset, int folder_fd, uint64_t position, uint32_t size,
			 uint8_t *data, struct dstor_texture_stream *stream)
{
	struct dstor_input_reader reader;
	struct scratch scratch;
	int r;

	if (asset->texture && asset->texture->file.supercompression) {
		r = hold_plain(asset, folder_fd, &scratch);
		if (r >= 0)
			r = read_from(asset, &scratch.base, position, size, data, stream);
		release_plain(asset->texture);
		return r;
	}
	r = dstor_input_open(&asset->input, &reader);
	if (r < 0)
		return r;
	r = read_from(asset, &reader.base, position, size, data, stream);
	if (r >= 0 && position + size == asset->size)
		r = dstor_input_check_end(&reader);
	return dstor_input_close(&reader, r);
}
