#include "bench/compare/data.h"

#include "base/cleanup.h"
#include "base/cli.h"
#include "base/error.h"
#include "base/io.h"
#include "base/units.h"
#include "base/util.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#define CHUNK_SIZE (4 * DSTOR_MIB)

int data_store_init(struct data_store *store, const char *folder, uint64_t file_size)
{
	const char *temporary = secure_getenv("TMPDIR");

	/* /tmp is often in memory. */
	if (!temporary || !*temporary)
		temporary = "/var/tmp";
	*store = (struct data_store){
		.folder = folder ? folder : temporary, .keep = folder, .file_size = file_size};
	if (strlen(store->folder) > PATH_MAX - 2 * DATA_NAME_MAX)
		return dstor_fail(ENAMETOOLONG, "the path of the folder for data files is too long");
	if (folder && mkdir(folder, 0777) < 0 && errno != EEXIST)
		return dstor_fail_errno("cannot make %s", folder);
	return 0;
}

void data_store_deinit(struct data_store *store)
{
	while (store->count)
		close(store->files[--store->count].fd);
}

/* Takes over *@fd. */
static int remember(struct data_store *store, const char *name, int *fd, const char **path)
{
	if (store->count == DATA_FILES_MAX)
		return dstor_fail(EMFILE, "more than %d data files", DATA_FILES_MAX);

	struct data_file *file = &store->files[store->count++];

	file->fd = dstor_take_fd(fd);
	snprintf(file->name, sizeof(file->name), "%s", name);
	snprintf(file->path, sizeof(file->path), "/proc/%d/fd/%d", getpid(), file->fd);
	*path = file->path;
	return 0;
}

/* Gives 1 if the file is open already or was kept, else 0. @size is 0 if any will do. */
static int find(struct data_store *store, const char *name, const char *kept_path, uint64_t size,
		const char **path)
{
	for (size_t i = 0; i < store->count; i++) {
		if (strcmp(store->files[i].name, name) == 0) {
			*path = store->files[i].path;
			return 1;
		}
	}

	DSTOR_CLEANUP(dstor_closep) int fd = store->keep ? open(kept_path, O_RDONLY | O_CLOEXEC) : -1;
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0 || (size && (uint64_t)status.st_size != size))
		return 0;

	/* Reading a hole takes no I/O, and a copy of the folder may have some. */
	if (lseek(fd, 0, SEEK_HOLE) != status.st_size)
		return 0;

	int r = remember(store, name, &fd, path);

	return r < 0 ? r : 1;
}

static int write_contents(int fd, const char *name, uint64_t size, data_fill *fill, void *context)
{
	DSTOR_CLEANUP(dstor_freep) uint8_t *chunk = malloc(CHUNK_SIZE);

	if (!chunk)
		return -ENOMEM;
	for (uint64_t offset = 0; offset < size; offset += CHUNK_SIZE) {
		size_t length = dstor_min(CHUNK_SIZE, size - offset);

		dstor_cli_progress("writing %s: %s", name, dstor_format_size(offset).text);
		fill(context, chunk, length, offset);

		int r = dstor_pwrite_all(fd, chunk, length, offset);

		if (r < 0)
			return r;
	}

	/* No writing may go on during a measurement, and the cache is of no use to direct reads. */
	if (fsync(fd) < 0)
		return -errno;
	return -posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
}

int data_store_fill(struct data_store *store, const char *name, uint64_t size, data_fill *fill, void *context,
		    const char **path)
{
	char kept_path[PATH_MAX], new_path[PATH_MAX];

	snprintf(kept_path, sizeof(kept_path), "%s/%s", store->folder, name);

	int r = find(store, name, kept_path, size, path);

	if (r != 0)
		return r < 0 ? r : 0;

	/* A kept file that is cut short has the wrong size, so the next run writes it again. */
	snprintf(new_path, sizeof(new_path), "%s/dsbench-XXXXXX", store->folder);

	DSTOR_CLEANUP(dstor_closep)
	int fd = store->keep ? open(kept_path, O_RDWR | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666)
			     : mkostemp(new_path, O_CLOEXEC);

	if (fd < 0 || (!store->keep && unlink(new_path) < 0))
		return dstor_fail_errno("cannot make a data file in %s", store->folder);
	r = write_contents(fd, name, size, fill, context);
	if (r < 0) {
		if (store->keep)
			unlink(kept_path);
		return dstor_fail(-r, "cannot write %s of data in %s: %s", dstor_format_size(size).text,
				  store->folder, strerror(-r));
	}
	return remember(store, name, &fd, path);
}

int data_store_make(struct data_store *store, const char *name, data_make *make, void *context,
		    const char **path)
{
	char new_path[PATH_MAX];

	if (store->keep)
		snprintf(new_path, sizeof(new_path), "%s/%s", store->folder, name);
	else
		snprintf(new_path, sizeof(new_path), "%s/dsbench-%d-%s", store->folder, getpid(), name);

	int r = find(store, name, new_path, 0, path);

	if (r != 0)
		return r < 0 ? r : 0;
	dstor_cli_progress("writing %s", name);
	r = make(context, new_path);
	if (r < 0)
		return r;

	DSTOR_CLEANUP(dstor_closep) int fd = open(new_path, O_RDONLY | O_CLOEXEC);

	if (fd < 0 || (!store->keep && unlink(new_path) < 0))
		return dstor_fail_errno("cannot use %s", new_path);
	return remember(store, name, &fd, path);
}
