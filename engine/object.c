#include "engine/object.h"

#include "base/cleanup.h"
#include "base/error.h"
#include "engine/placement.h"
#include "proto/message.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

enum {
	ALIGNMENT_ASSUMED = 4096,
	ALIGNMENT_MAX = 256 * 1024,
};

static uint32_t direct_alignment(const struct statx *status)
{
	uint64_t need = 0;

#ifdef STATX_DIOALIGN
	/* An address that is aligned less than a block passes here, but some drivers then refuse it. */
	if (status->stx_mask & STATX_DIOALIGN)
		need = dstor_max(status->stx_dio_offset_align, status->stx_dio_mem_align);
#else
	(void)status;
#endif
	return need && need <= ALIGNMENT_MAX && (need & (need - 1)) == 0 ? (uint32_t)need : ALIGNMENT_ASSUMED;
}

/* Whether only the kernel and a drive stand behind the file: no server, and no program of some user's. */
static bool is_local(uint32_t type, bool trusted)
{
	static const uint32_t local_types[] = {
		EXT4_SUPER_MAGIC,
		XFS_SUPER_MAGIC,
		BTRFS_SUPER_MAGIC,
		F2FS_SUPER_MAGIC,
		TMPFS_MAGIC,
		RAMFS_MAGIC,
		SQUASHFS_MAGIC,
		EROFS_SUPER_MAGIC_V1,
		MSDOS_SUPER_MAGIC,
		EXFAT_SUPER_MAGIC,
		ISOFS_SUPER_MAGIC,
		UDF_SUPER_MAGIC,
		0xca451a4e /* bcachefs */,
		0x7366746e /* ntfs3 */,
		0x2fc12fc1 /* ZFS */,
	};

	for (size_t i = 0; i < DSTOR_COUNT_OF(local_types); i++)
		if (type == local_types[i])
			return true;
	/* Containers keep their files there, but any user can lay one over FUSE. */
	return trusted && type == OVERLAYFS_SUPER_MAGIC;
}

/* 0 if it does not tell. */
static uint32_t file_system_type(int fd)
{
	struct statfs system;

	return fstatfs(fd, &system) < 0 ? 0 : (uint32_t)system.f_type;
}

static int examine(int fd, uint32_t system_type, struct statx *status)
{
	unsigned wanted = STATX_TYPE;

#ifdef STATX_DIOALIGN
	wanted |= STATX_DIOALIGN;
#endif
	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, wanted, status) == 0)
		return 0;
	if (errno != EACCES || system_type != FUSE_SUPER_MAGIC)
		return -1;
	/* Without allow_other, FUSE describes a file only to its own user, but reads it for any holder. */
	*status = (struct statx){.stx_mode = S_IFREG};
	return 0;
}

int dstor_source_new(int *fd, const char *name, bool trusted, struct dstor_source_file **out)
{
	uint32_t system_type = file_system_type(*fd);
	int flags = fcntl(*fd, F_GETFL);
	struct statx status;

	if (flags < 0 || examine(*fd, system_type, &status) < 0)
		return dstor_fail_errno("cannot examine the file");
	if ((flags & O_PATH) || (flags & O_ACCMODE) == O_WRONLY)
		return dstor_fail(EBADF, "the file is not open for reading");
	if (!S_ISREG(status.stx_mode) && !S_ISBLK(status.stx_mode))
		return dstor_fail(EINVAL, "neither a regular file nor a block device");
	/* Such as /proc/PID/stat, which gives this process's addresses to none but itself. */
	if (system_type == PROC_SUPER_MAGIC && !trusted)
		return dstor_fail(EPERM, "a file in /proc would be read with the daemon's rights");

	dev_t device = S_ISBLK(status.stx_mode) ? makedev(status.stx_rdev_major, status.stx_rdev_minor)
						: makedev(status.stx_dev_major, status.stx_dev_minor);
	bool remote = S_ISREG(status.stx_mode) && !is_local(system_type, trusted);
	DSTOR_CLEANUP(dstor_freep) char *own_name = strdup(name);
	struct dstor_source_file *source = own_name ? malloc(sizeof(*source)) : NULL;

	if (!source)
		return dstor_fail(ENOMEM, "out of memory");
	*source = (struct dstor_source_file){
		.object.kind = DSTOR_OBJECT_SOURCE,
		.fd = dstor_take_fd(fd),
		.direct = flags & O_DIRECT,
		.remote = remote,
		.alignment = flags & O_DIRECT ? direct_alignment(&status) : 1,
		.read_max = DSTOR_READ_MAX,
		.numa_node = dstor_device_node("/sys", device),
		.name = DSTOR_TAKE(own_name),
	};
	*out = source;
	return 0;
}

int dstor_source_pass_through(struct dstor_source_file *source, bool polled)
{
	DSTOR_CLEANUP(dstor_freep) struct dstor_nvme *nvme = malloc(sizeof(*nvme));
	int fd = nvme ? dstor_nvme_open(source->fd, polled, nvme) : dstor_fail(ENOMEM, "out of memory");

	if (fd < 0)
		return fd;
	close(source->fd);
	source->fd = fd;
	source->alignment = nvme->block_size;
	source->read_max = nvme->transfer_max;
	source->nvme = DSTOR_TAKE(nvme);
	return 0;
}

int dstor_source_new_stale(const char *name, struct dstor_source_file **out)
{
	DSTOR_CLEANUP(dstor_freep) char *own_name = strdup(name);
	struct dstor_source_file *source = own_name ? malloc(sizeof(*source)) : NULL;

	if (!source)
		return dstor_fail(ENOMEM, "out of memory");
	*source = (struct dstor_source_file){.object.kind = DSTOR_OBJECT_SOURCE,
					     .fd = -1,
					     .alignment = 1,
					     .read_max = DSTOR_READ_MAX,
					     .numa_node = -1,
					     .name = DSTOR_TAKE(own_name)};
	*out = source;
	return 0;
}

void dstor_source_free(struct dstor_source_file *source)
{
	dstor_closep(&source->fd);
	free(source->nvme);
	free(source->name);
	free(source);
}

/* A client may aim two requests at the same bytes. That spoils its result, and is no race of the engine's. */
#ifdef __SANITIZE_THREAD__
void AnnotateBenignRaceSized(const char *file, int line, const void *start, size_t size, const char *why);
#define ALLOW_RACES(memory) AnnotateBenignRaceSized(__FILE__, __LINE__, (memory).data, (memory).size, "")
#else
#define ALLOW_RACES(memory) ((void)0)
#endif

int dstor_region_new(int fd, uint64_t size, struct dstor_region **out)
{
	DSTOR_CLEANUP(dstor_freep) struct dstor_region *region = calloc(1, sizeof(*region));
	bool allocated = false;

	if (!region)
		return dstor_fail(ENOMEM, "out of memory");

	int r = dstor_memory_adopt(&region->memory, fd, size, &allocated);

	if (r < 0)
		return r;
	ALLOW_RACES(region->memory);
	region->object.kind = DSTOR_OBJECT_REGION;
	/* Populating pages that do not exist yet would charge them to us. */
	region->populated = allocated ? 0 : size;
	*out = DSTOR_TAKE(region);
	return 0;
}

int dstor_region_wrap(struct dstor_memory memory, bool write_only, struct dstor_region **out)
{
	struct dstor_region *region = malloc(sizeof(*region));

	if (!region)
		return dstor_fail(ENOMEM, "out of memory");
	*region = (struct dstor_region){.object.kind = DSTOR_OBJECT_REGION,
					.memory = memory,
					.wrapped = true,
					.write_only = write_only};
	ALLOW_RACES(memory);
	*out = region;
	return 0;
}

void dstor_region_free(struct dstor_region *region)
{
	if (!region->wrapped)
		dstor_memory_unmap(&region->memory);
	free(region);
}

int dstor_table_insert(struct dstor_table *table, struct dstor_object *object)
{
	uint32_t index = dstor_handle_index(object->handle);

	if (index >= DSTOR_HANDLES_MAX || dstor_handle_generation(object->handle) == 0)
		return dstor_fail(EINVAL, "%#" PRIx64 " is no handle", object->handle);

	if (index >= table->size) {
		uint32_t size = (uint32_t)dstor_min(2 * index + 16, DSTOR_HANDLES_MAX);
		struct dstor_object **objects = reallocarray(table->objects, size, sizeof(*objects));

		if (!objects)
			return dstor_fail(ENOMEM, "out of memory");
		memset(objects + table->size, 0, (size - table->size) * sizeof(*objects));
		*table = (struct dstor_table){objects, size};
	}
	if (table->objects[index])
		return dstor_fail(EEXIST, "the index of handle %#" PRIx64 " is in use", object->handle);
	table->objects[index] = object;
	return 0;
}

void dstor_table_remove(struct dstor_table *table, const struct dstor_object *object)
{
	table->objects[dstor_handle_index(object->handle)] = NULL;
}

struct dstor_object *dstor_table_lookup(const struct dstor_table *table, uint64_t handle)
{
	uint32_t index = dstor_handle_index(handle);
	struct dstor_object *object = index < table->size ? table->objects[index] : NULL;

	return object && object->handle == handle ? object : NULL;
}
