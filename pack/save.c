#include "pack/save.h"

#include "base/cleanup.h"
#include "base/error.h"
#include "base/io.h"
#include "encode/output.h"

#include <string.h>

int pack_save(const char *path, int (*fill)(void *context, int fd), void *context)
{
	DSTOR_CLEANUP(dstor_output_close) struct dstor_output output = DSTOR_OUTPUT_NONE;
	int r = dstor_output_open_path(&output, path);

	if (r < 0)
		return r;
	r = fill(context, output.fd);
	if (r < 0)
		return dstor_fail(-r, "cannot write %s: %s", path, dstor_error_text());
	r = fsync(output.fd) < 0 ? dstor_negative(errno) : dstor_output_publish(&output);
	return r < 0 ? dstor_fail(-r, "cannot write %s: %s", path, strerror(-r)) : 0;
}

struct content {
	const void *bytes;
	size_t size;
};

static int fill_with_bytes(void *context, int fd)
{
	const struct content *content = context;
	int r = dstor_pwrite_all(fd, content->bytes, content->size, 0);

	return r < 0 ? dstor_fail(-r, "%s", strerror(-r)) : 0;
}

int pack_save_bytes(const char *path, const void *bytes, size_t size)
{
	return pack_save(path, fill_with_bytes, &(struct content){bytes, size});
}

struct texture_file {
	const struct dstor_texture_data *data;
	enum dstor_texture_file_kind kind;
	int fd;
	uint64_t size;
};

static int append(void *context, const void *bytes, size_t size)
{
	struct texture_file *file = context;

	file->size += size;
	return dstor_pwrite_all(file->fd, bytes, size, file->size - size);
}

static int fill_with_texture(void *context, int fd)
{
	struct texture_file *file = context;

	file->fd = fd;
	return dstor_texture_data_write(file->data, file->kind, append, file);
}

int pack_save_texture(const char *path, const struct dstor_texture_data *data,
		      enum dstor_texture_file_kind kind)
{
	return pack_save(path, fill_with_texture, &(struct texture_file){.data = data, .kind = kind});
}
