/* What <dstor/pack.h> offers of the archive writer. */
#include "base/cleanup.h"
#include "base/error.h"
#include "base/versioned.h"
#include "encode/texture_bytes.h"
#include "encode/writer.h"

#include <fcntl.h>
#include <search.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum {
	KNOWN_FLAGS = 2 * DSTOR_PACK_NO_TEXTURES - 1,
	ASSET_FIRST_SIZE = DSTOR_SIZE_UP_TO(struct dstor_pack_asset, size),
	OPTIONS_FIRST_SIZE = DSTOR_SIZE_UP_TO(struct dstor_pack_options, context),
};

struct texture_file {
	const struct dstor_texture_data *texture;
	char *bytes; /* NULL if an earlier asset has this texture */
};

struct job {
	struct dstor_pack_options options;
	struct dstor_source *sources;
	struct texture_file *files;
	void *first_files; /* a tsearch() tree of them, by texture */
	size_t count;
};

static void keep(void *file)
{
	(void)file;
}

static void job_deinit(struct job *job)
{
	tdestroy(job->first_files, keep);
	for (size_t i = 0; job->files && i < job->count; i++)
		free(job->files[i].bytes);
	free(job->files);
	free(job->sources);
}

const char *dstor_pack_last_error(void)
{
	return dstor_error_text();
}

static int by_texture(const void *left, const void *right)
{
	uintptr_t a = (uintptr_t)((const struct texture_file *)left)->texture;
	uintptr_t b = (uintptr_t)((const struct texture_file *)right)->texture;

	return (a > b) - (a < b);
}

static int take_texture(struct job *job, size_t index, const struct dstor_texture_data *texture)
{
	struct dstor_source *source = &job->sources[index];
	struct texture_file *file = &job->files[index];

	file->texture = texture;

	struct texture_file **first = tsearch(file, &job->first_files, by_texture);
	size_t size = 0;
	int r = 0;

	if (!first)
		return dstor_fail(ENOMEM, "no memory for %zu assets", job->count);
	if (*first == file)
		r = dstor_texture_bytes(texture, &file->bytes, &size);
	else
		source->repeats = &job->sources[*first - job->files];
	source->data = (*first)->bytes;
	source->size = source->repeats ? source->repeats->size : size;
	return r;
}

static int take_asset(struct job *job, size_t index, const void *theirs)
{
	struct dstor_pack_asset asset;
	int r = dstor_versioned_read(&asset, sizeof(asset), ASSET_FIRST_SIZE, theirs);

	if (r < 0)
		return r;
	if (asset.reserved)
		return dstor_fail(EINVAL, "asset %zu sets its reserved field", index);
	if (!asset.name || (asset.size && (asset.texture || !asset.bytes)))
		return dstor_fail(EINVAL, "asset %zu needs a name, and either a texture or bytes", index);

	job->sources[index] = (struct dstor_source){
		.name = asset.name,
		.data = asset.bytes ? asset.bytes : "",
		.size = asset.size,
		.is_texture = asset.texture,
	};
	return asset.texture ? take_texture(job, index, asset.texture) : 0;
}

static int tell_progress(const struct dstor_writer_totals *totals, void *context)
{
	const struct dstor_pack_options *options = context;
	int r = options->progress(options->context, totals->done, totals->goal);

	return r < 0 ? dstor_fail(-r, "the caller stopped the packing") : 0;
}

static int translate(struct dstor_pack_options *options, struct dstor_writer_options *out)
{
	*out = (struct dstor_writer_options){
		.choice = {.level = options->level,
			   .optimize = options->flags & DSTOR_PACK_FOR_SPEED ? DSTOR_OPTIMIZE_SPEED
									     : DSTOR_OPTIMIZE_SIZE,
			   .shuffle = options->flags & DSTOR_PACK_SHUFFLE,
			   .zopfli = options->flags & DSTOR_PACK_ZOPFLI,
			   .for_gpu = options->flags & DSTOR_PACK_FOR_GPU},
		.stream_size = options->stream_size,
		.no_textures = options->flags & DSTOR_PACK_NO_TEXTURES,
		.cut = {.by_mip = options->flags & DSTOR_PACK_MIP_STREAMS,
			.joined_tiles = options->stream_size / DSTOR_TILE_SIZE,
			.limits_mips = options->streamable_mips,
			.streamable_mips = options->streamable_mips},
		.layout = options->flags & DSTOR_PACK_SWIZZLE ? DSTOR_LAYOUT_SWIZZLE : DSTOR_LAYOUT_ROWS,
		.threads = options->threads,
		.progress = options->progress ? tell_progress : NULL,
		.context = options,
	};
	if (options->flags & ~KNOWN_FLAGS)
		return dstor_fail(EINVAL, "the options have an unknown flag");
	return options->codec ? dstor_codec_parse(options->codec, &out->choice.codec) : 0;
}

/* Equal streams are found by reading back, and O_APPEND would send the header to the end. */
static int check_file(int fd)
{
	struct stat status;

	if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) || status.st_size)
		return dstor_fail(EINVAL, "an archive needs an empty regular file");
	if ((fcntl(fd, F_GETFL) & (O_ACCMODE | O_APPEND)) != O_RDWR)
		return dstor_fail(EINVAL, "an archive's file must be open with O_RDWR, and without O_APPEND");
	return 0;
}

static int pack_into(int fd, const struct dstor_pack_asset *assets, size_t count,
		     const struct dstor_pack_options *options, uint64_t *size)
{
	DSTOR_CLEANUP(job_deinit)
	struct job job = {.sources = calloc(count + 1, sizeof(*job.sources)),
			  .files = calloc(count + 1, sizeof(*job.files)),
			  .count = count};
	size_t stride = count && assets->struct_size ? assets->struct_size : ASSET_FIRST_SIZE;
	struct dstor_writer_options translated;
	struct dstor_writer_totals totals;

	if (!job.sources || !job.files)
		return dstor_fail(ENOMEM, "no memory for %zu assets", count);

	int r = dstor_versioned_read(&job.options, sizeof(job.options), OPTIONS_FIRST_SIZE, options);

	if (r >= 0)
		r = translate(&job.options, &translated);
	for (size_t i = 0; r >= 0 && i < count; i++)
		r = take_asset(&job, i, (const char *)assets + i * stride);
	if (r >= 0)
		r = dstor_archive_write_fd(fd, job.sources, count, &translated, &totals);
	if (r >= 0 && size)
		*size = totals.archive_size;
	return r;
}

int dstor_pack(const struct dstor_pack_asset *assets, size_t count, const struct dstor_pack_options *options,
	       int fd, uint64_t *size)
{
	DSTOR_CLEANUP(dstor_closep) int own_fd = fd == -1 ? memfd_create("dstor-pack", MFD_CLOEXEC) : -1;

	/* Any other negative number is more likely a failed call's result. */
	if (fd == -1)
		fd = own_fd;
	if (fd == -1)
		return dstor_fail_errno("cannot make the archive in memory");

	int r = check_file(fd);

	if (r < 0)
		return r;
	r = pack_into(fd, assets, count, options, size);
	if (r < 0 && ftruncate(fd, 0) < 0)
		dstor_error_set("%s, and the file cannot be emptied again", dstor_error_text());
	return r;
}
