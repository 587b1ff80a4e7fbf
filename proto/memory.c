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

/* Linux 6.1 has it, and Debian 12's C library does not name it. */
#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

uint64_t dstor_memory_mapped_size(uint64_t size)
{
	return dstor_align_up(dstor_max(size, 1), (uint64_t)getpagesize());
}

/* Huge pages are mapped as such only at an address that is a multiple of their size. */
static int map(struct dstor_memory *memory, int fd, uint64_t size)
{
	uint64_t length = dstor_memory_mapped_size(size);
	uint64_t slack = length < DSTOR_HUGE_PAGE ? 0 : DSTOR_HUGE_PAGE;
	uint8_t *room = mmap(NULL, length + slack, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint64_t lead = slack ? -(uintptr_t)room % DSTOR_HUGE_PAGE : 0;

	if (room == MAP_FAILED ||
	    mmap(room + lead, length, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0) == MAP_FAILED) {
		int r = dstor_fail_errno("cannot map %s of shared memory", dstor_format_size(size).text);

		if (room != MAP_FAILED)
			munmap(room, length + slack);
		return r;
	}
	if (lead)
		munmap(room, lead);
	if (slack)
		munmap(room + lead + length, slack - lead);
	*memory = (struct dstor_memory){room + lead, size};
	return 0;
}

/*
 * With huge pages a direct read pins one page and the device gets one segment, and mapping takes no time.
 * Collapsing makes them whatever shmem_enabled says, from a range that has at least one page.
 */
static bool allocate_huge_page(const struct dstor_memory *memory, int fd, uint64_t offset)
{
	return fallocate(fd, 0, (off_t)offset, 1) == 0 &&
	       madvise(memory->data + offset, 1, MADV_POPULATE_READ) == 0 &&
	       madvise(memory->data + offset, DSTOR_HUGE_PAGE, MADV_COLLAPSE) == 0;
}

/* Allocates @total bytes, and more to make a huge page. In steps, since a signal undoes an fallocate(). */
static int allocate(const struct dstor_memory *memory, int fd, uint64_t total, bool huge)
{
	for (uint64_t done = 0; done < total; done += DSTOR_HUGE_PAGE) {
		uint64_t step = dstor_min(total - done, DSTOR_HUGE_PAGE);

		/* After one refusal, further tries would only spend time on compaction. */
		huge = huge && memory->size - done >= DSTOR_HUGE_PAGE && allocate_huge_page(memory, fd, done);
		if (!huge && TEMP_FAILURE_RETRY(fallocate(fd, 0, (off_t)done, (off_t)step)) < 0) {
			errno = errno == ENOSPC ? ENOMEM : errno;
			return dstor_fail_errno("cannot allocate %s of shared memory",
						dstor_format_size(total).text);
		}
	}
	return 0;
}

/* Cutting into a huge page frees its end, and leaves the rest where it is: in one piece. */
static int cut_and_seal(struct dstor_memory *memory, int fd, uint64_t size)
{
	uint64_t total = dstor_memory_mapped_size(size);

	if (memory->size > total)
		munmap(memory->data + total, memory->size - total);
	memory->size = size;
	if (ftruncate(fd, (off_t)total) < 0 ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0)
		return dstor_fail_errno("cannot seal shared memory");
	dstor_memory_populate(memory, 0, total);
	return 0;
}

uint64_t dstor_machine_memory(void)
{
	struct sysinfo machine = {0};

	return sysinfo(&machine) < 0 ? (uint64_t)1 << 50
				     : (machine.totalram + machine.totalswap) * machine.mem_unit;
}

/* The kernel would answer more than it has by killing some process, not with an error. */
static int check_machine_has(uint64_t size)
{
	uint64_t total = dstor_machine_memory();

	if (size <= total)
		return 0;
	return dstor_fail(ENOMEM, "%s is more memory than this machine's %s", dstor_format_size(size).text,
			  dstor_format_size(total).text);
}

int dstor_memory_create(struct dstor_memory *memory, const char *name, uint64_t size)
{
	if (check_machine_has(size) < 0)
		return -ENOMEM;

	DSTOR_CLEANUP(dstor_closep) int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	uint64_t padded = dstor_max(dstor_memory_mapped_size(size), dstor_memory_huge_size(size));

	if (fd < 0 || ftruncate(fd, (off_t)padded) < 0)
		return dstor_fail_errno("cannot create shared memory");

	int r = map(memory, fd, padded);

	if (r < 0)
		return r;
	r = allocate(memory, fd, dstor_memory_mapped_size(size), true);
	if (r == 0)
		r = cut_and_seal(memory, fd, size);
	if (r < 0) {
		dstor_memory_unmap(memory);
		return r;
	}
	return dstor_take_fd(&fd);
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
	return map(memory, fd, size);
}

int dstor_memory_import(struct dstor_memory *memory, int fd)
{
	int seals = fcntl(fd, F_GET_SEALS);
	struct stat status;
	bool allocated = false;

	if (fstat(fd, &status) < 0)
		return dstor_fail_errno("cannot examine descriptor %d", fd);
	if (seals < 0)
		return dstor_fail(EINVAL, "the descriptor is not a memfd");
	if ((seals & (F_SEAL_WRITE | F_SEAL_FUTURE_WRITE)) || (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDWR)
		return dstor_fail(EINVAL, "the memfd cannot be written");
	if (check_machine_has((uint64_t)status.st_size) < 0)
		return -ENOMEM;
	if (!(seals & F_SEAL_SHRINK) && fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) < 0)
		return dstor_fail(EINVAL,
				  "the memfd cannot take F_SEAL_SHRINK: make it with MFD_ALLOW_SEALING");

	int r = dstor_memory_adopt(memory, fd, (uint64_t)status.st_size, &allocated);

	if (r == 0 && !allocated && (r = allocate(memory, fd, memory->size, false)) < 0)
		dstor_memory_unmap(memory);
	if (r == 0)
		dstor_memory_populate(memory, 0, memory->size);
	return r;
}

int dstor_memory_move(struct dstor_memory *memory, int fd, void *address)
{
	uint64_t length = dstor_memory_mapped_size(memory->size);

	if (mmap(address, length, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0) == MAP_FAILED)
		return dstor_fail_errno("cannot map shared memory at %p", address);
	munmap(memory->data, length);
	memory->data = address;
	dstor_memory_populate(memory, 0, length);
	return 0;
}

void dstor_memory_vacate(struct dstor_memory *memory)
{
	/* If this fails the old pages stay, which holds the addresses just as well. */
	(void)mmap(DSTOR_TAKE(memory->data), dstor_memory_mapped_size(memory->size), PROT_NONE,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
}

void dstor_memory_populate(const struct dstor_memory *memory, uint64_t offset, uint64_t size)
{
	/* A read fault maps its neighbours too, and shared memory comes up writable. Failure costs time. */
	madvise(memory->data + offset, size, MADV_POPULATE_READ);
}

void dstor_memory_unmap(struct dstor_memory *memory)
{
	if (memory->data)
		munmap(DSTOR_TAKE(memory->data), dstor_memory_mapped_size(memory->size));
}
