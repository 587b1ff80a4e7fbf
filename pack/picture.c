/*
 * A file is read whole. A mapping would raise SIGBUS if the file shrank, and let its bytes change between a
 * reader's check and their use. An asset is first made a file.
 */
#include "pack/picture.h"

#include "archive/layout.h"
#include "base/cli.h"
#include "base/error.h"
#include "base/io.h"
#include "base/units.h"
#include "base/util.h"
#include "pack/imagefile/imagefile.h"
#include "pack/rebuild.h"
#include "pack/unpack.h"
#include "proto/message.h"
#include "texture/containers.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

struct asset_file {
	struct pack_sink sink;
	int fd;
	uint64_t size;
	struct pack_rebuilder *rebuilder; /* NULL unless it is a texture */
};

static int begin_asset(struct pack_sink *sink, const struct dstor_asset *asset,
		       const struct dstor_origin *origin)
{
	struct asset_file *file = DSTOR_CONTAINER_OF(sink, struct asset_file, sink);
	int r = origin ? pack_rebuilder_new(&file->rebuilder) : 0;

	file->size = asset->size;
	return r >= 0 && origin ? pack_rebuild_begin(file->rebuilder, origin, file->fd) : r;
}

static int write_asset(struct pack_sink *sink, uint64_t position, const uint8_t *bytes, size_t size)
{
	const struct asset_file *file = DSTOR_CONTAINER_OF(sink, struct asset_file, sink);

	return file->rebuilder ? pack_rebuild_stream(file->rebuilder, position, bytes, (uint32_t)size)
			       : pack_write_sparse(file->fd, bytes, size, position);
}

/* These two return a descriptor. */
static int open_asset(const struct pack_picture *picture)
{
	DSTOR_CLEANUP(dstor_closep) int fd = memfd_create("dspack-asset", MFD_CLOEXEC);
	struct asset_file file = {.sink = {.begin = begin_asset, .write = write_asset, .doing = "Loading"},
				  .fd = fd};

	if (fd < 0)
		return dstor_fail_errno("cannot make room for it");

	int r = pack_unpack_asset(picture->archive, picture->asset, picture->host, &file.sink);

	if (r >= 0)
		r = file.rebuilder ? pack_rebuild_finish(file.rebuilder) : pack_set_size(fd, file.size);
	pack_rebuilder_free(file.rebuilder);
	return r < 0 ? r : dstor_take_fd(&fd);
}

static bool may_be_archive(const char *path)
{
	struct stat status;

	return strncmp(path, DSTOR_EXPORT_PREFIX, strlen(DSTOR_EXPORT_PREFIX)) == 0 ||
	       (stat(path, &status) == 0 && S_ISREG(status.st_mode));
}

/* Both an archive's path and an asset's name may have colons, so the files that exist decide. */
static int open_picture(struct pack_picture *picture)
{
	const char *name = picture->name;
	int fd = open(name, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK), code = errno;

	if (fd >= 0)
		return fd;
	for (const char *colon = strchr(name, ':'); colon; colon = strchr(colon + 1, ':')) {
		DSTOR_CLEANUP(dstor_freep) char *path = strndup(name, colon - name);

		if (!path)
			return dstor_fail(ENOMEM, "no memory for a name");
		if (may_be_archive(path) && access(name, F_OK) < 0) {
			picture->archive = DSTOR_TAKE(path);
			picture->asset = colon + 1;
			return open_asset(picture);
		}
	}
	return dstor_fail(code, "cannot read it: %s", strerror(code));
}

static bool starts_with(const void *bytes, size_t size, const char *magic)
{
	return size >= strlen(magic) && memcmp(bytes, magic, strlen(magic)) == 0;
}

static bool is_texture(const void *bytes, size_t size)
{
	return starts_with(bytes, size, DSTOR_DDS_MAGIC) || starts_with(bytes, size, DSTOR_KTX2_MAGIC);
}

static int read_range(int fd, void *bytes, size_t size, uint64_t offset)
{
	int r = dstor_pread_all(fd, bytes, size, offset);

	if (r == -ENODATA)
		return dstor_fail(EINVAL, "it does not hold the bytes that its size says");
	return r < 0 ? dstor_fail(-r, "cannot read it: %s", strerror(-r)) : 0;
}

/* By its two ends, so that a large file of another kind is refused at once. */
static int check_kind(const struct pack_picture *picture, int fd)
{
	uint8_t ends[2 * IMAGEFILE_END_BYTES];
	size_t size = dstor_min(picture->file_size, sizeof(ends)),
	       head = dstor_min(size, IMAGEFILE_END_BYTES);
	int r = read_range(fd, ends, head, 0);

	if (r >= 0)
		r = read_range(fd, ends + head, size - head, picture->file_size - (size - head));
	if (r < 0 || is_texture(ends, size))
		return r;
	if (starts_with(ends, size, DSTOR_PACK_MAGIC))
		return dstor_fail(EINVAL, "it is an archive: name one of its assets, as in %s:NAME",
				  picture->name);
	return imagefile_identify(ends, size, picture->name);
}

static int read_bytes(struct pack_picture *picture, int fd)
{
	picture->file = malloc(picture->file_size);
	if (!picture->file)
		return dstor_fail(ENOMEM, "there is no memory for its %s",
				  dstor_format_size(picture->file_size).text);
	return read_range(fd, picture->file, picture->file_size, 0);
}

static int read_file(struct pack_picture *picture, int fd)
{
	struct stat before, after;

	if (fstat(fd, &before) < 0)
		return dstor_fail_errno("cannot read it");
	if (!S_ISREG(before.st_mode))
		return dstor_fail(EINVAL, "it is not a regular file");
	picture->file_size = before.st_size;

	int r = check_kind(picture, fd);

	if (r >= 0)
		r = read_bytes(picture, fd);
	if (fstat(fd, &after) < 0)
		return dstor_fail_errno("cannot read it");
	if (after.st_size != before.st_size || after.st_mtim.tv_sec != before.st_mtim.tv_sec ||
	    after.st_mtim.tv_nsec != before.st_mtim.tv_nsec)
		return dstor_fail(ESTALE, "it changed while it was being read");
	return r;
}

static int take_texture(struct pack_picture *picture)
{
	int r = dstor_texture_data_open(picture->file, picture->file_size, &picture->texture);

	if (r < 0)
		return r;
	picture->shape = picture->texture->file.shape;
	if (*picture->texture->file.warning)
		dstor_cli_message("%s: %s", picture->name, picture->texture->file.warning);
	return 0;
}

static int take_file(struct pack_picture *picture, int fd)
{
	int r = read_file(picture, fd);

	if (r < 0)
		return r;
	if (is_texture(picture->file, picture->file_size))
		return take_texture(picture);

	r = imagefile_read(picture->file, picture->file_size, picture->name, &picture->image);
	free(DSTOR_TAKE(picture->file));
	picture->shape = (struct dstor_shape){
		.width = picture->image.width,
		.height = picture->image.height,
		.depth = 1,
		.layers = 1,
		.mips = 1,
		.dimensions = 2,
	};
	return r;
}

static int named(const struct pack_picture *picture, int result)
{
	return result < 0 ? dstor_fail(-result, "%s: %s", picture->name, dstor_error_text()) : 0;
}

int pack_picture_init_from(struct pack_picture *picture, const char *name, int fd)
{
	picture->name = name;
	return named(picture, take_file(picture, fd));
}

int pack_picture_init(struct pack_picture *picture, const char *name)
{
	picture->name = name;

	DSTOR_CLEANUP(dstor_closep) int fd = open_picture(picture);

	return named(picture, fd < 0 ? fd : take_file(picture, fd));
}

void pack_picture_deinit(struct pack_picture *picture)
{
	dstor_texture_data_free(DSTOR_TAKE(picture->texture));
	dstor_image_release(&picture->image);
	free(DSTOR_TAKE(picture->file));
	free(DSTOR_TAKE(picture->archive));
}

static int copy_image(const struct dstor_image *image, struct dstor_image *out)
{
	int r = dstor_image_init(out, image->sample, image->pixel, image->width, image->height);

	if (r < 0)
		return r;
	out->flags = image->flags;
	for (uint32_t y = 0; y < image->height; y++)
		memcpy(dstor_image_row(out, y), dstor_image_row(image, y), out->row_pitch);
	return 0;
}

int pack_picture_decode(const struct pack_picture *picture, uint32_t layer, uint32_t mip, uint32_t slice,
			struct dstor_image *out)
{
	int r = dstor_shape_check_surface(&picture->shape, layer, mip, slice);

	if (r >= 0)
		r = picture->texture
			    ? dstor_texture_data_decode_on(picture->texture, layer, mip, slice, 0, out)
			    : copy_image(&picture->image, out);
	return named(picture, r);
}
