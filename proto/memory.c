#include "proto/memory.h"

#include "base/cleanup.h"
#include "base/error.h"
#include "base/units.h"
#include "base/util.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysinfo.h>

/* A signal undoes the fallocate() that it interrupts, so a long one might never finish under a timer. */
#define ALLOCATION_STEP (2 * DSTOR_MIB)

static uint64_t mapped_size(uint64_t size)
{
	return dstor_align_up(dstor_max(size, 1), (uint64_t)getpagesize());
}

static int map(struct dstor_memory *memory, int fd, uint64_t size, int flags)
{
	void *data = mmap(NULL, mapped_size(size), PROT_READ | PROT_WRITE, MAP_SHARED | flags, fd, 0);

	if (data == MAP_FAILED)
		return dstor_fail_errno("cannot map %s of shared memory", dstor_format_size(size).text);
	*memory = (struct dstor_memory){data, size};
	return 0;
}

/* The kernel would answer more than this by killing some process, not with an error. */
static uint64_t machine_memory(void)
{
	struct sysinfo machine;

	return sysinfo(&machine) < 0 ? INT64_MAX : (machine.totalram + machine.totalswap) * machine.mem_unit;
}

int dstor_memory_create(struct dstor_memory *memory, const char *name, uint64_t size)
{
	if (size > machine_memory())
		return dstor_fail(ENOMEM, "%s is more memory than this machine's %s",
				  dstor_format_size(size).text, dstor_format_size(machine_memory()).text);

	DSTOR_CLEANUP(dstor_closep) int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd < 0)
		return dstor_fail_errno("cannot create shared memory");

	for (uint64_t done = 0, total = mapped_size(size); done < total; done += ALLOCATION_STEP) {
		off_t step = (off_t)dstor_min(total - done, ALLOCATION_STEP);

		if (TEMP_FAILURE_RETRY(fallocate(fd, 0, (off_t)done, step)) == 0)
			continue;
		if (errno == ENOSPC)
			errno = ENOMEM;
		return dstor_fail_errno("cannot allocate %s of shared memory", dstor_format_size(size).text);
	}
	if (fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0)
		return dstor_fail_errno("cannot seal shared memory");

	int r = map(memory, fd, size, MAP_POPULATE);

	return r < 0 ? r : dstor_take_fd(&fd);
}

int dstor_memory_adopt(struct dstor_memory *memory, int fd, uint64_t size, bool *allocated)
{
	int seals = fcntl(fd, F_GET_SEALS);
	struct statfs system;
	struct stat status;

	/* Touching a page that was truncated away, or a huge page that ran out, would raise SIGBUS. */
	if (seals < 0 || !(seals & F_SEAL_SHRINK))
		return dstor_fail(EINVAL, "shared memory must be a memfd with F_SEAL_SHRINK");
	if (fstatfs(fd, &system) < 0 || fstat(fd, &status) < 0)
		return dstor_fail_errno("cannot examine shared memory");
	if (system.f_type != TMPFS_MAGIC)
		return dstor_fail(EINVAL, "shared memory must not be made with MFD_HUGETLB");
	if (size > (uint64_t)status.st_size)
		return dstor_fail(EINVAL, "the memfd has %jd bytes, not %" PRIu64, (intmax_t)status.st_size,
				  size);

	*allocated = (uint64_t)status.st_blocks * 512 >= size;
	return map(memory, fd, size, 0);
}

void dstor_memory_populate(const struct dstor_memory *memory, uint64_t offset, uint64_t size)
{
	/* A read fault maps its neighbours too, and shared memory comes up writable. Failure only costs time.
	 */
	madvise(memory->data + offset, size, MADV_POPULATE_READ);
}

void dstor_memory_unmap(struct dstor_memory *memory)
{
	if (memory->data)
		munmap(DSTOR_TAKE(memory->data), mapped_size(memory->size));
}
