#include "proto/memory.h"

#include "tests/support/support.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static void check_size(uint64_t size)
{
	uint64_t page = (uint64_t)getpagesize();
	uint64_t whole_pages = dstor_align_up(dstor_max(size, 1), page);
	struct dstor_memory made, adopted;
	bool allocated = false;
	struct stat status;
	int fd = dstor_memory_create(&made, "test", size);

	assert_ok(fd);
	cr_assert_eq(made.size, size);
	cr_assert_eq(fstat(fd, &status), 0);
	cr_assert_eq((uint64_t)status.st_size, whole_pages, "%ju bytes", (uintmax_t)size);
	cr_assert_lt(ftruncate(fd, 0), 0, "it is not sealed");

	assert_ok(dstor_memory_adopt(&adopted, fd, size, &allocated));
	cr_assert(allocated);
	cr_assert(memcmp(adopted.data, test_alloc(size), size) == 0, "it is not zeroed");
	test_fill(made.data, size, size);
	cr_assert(memcmp(adopted.data, made.data, size) == 0);

	dstor_memory_unmap(&made);
	dstor_memory_unmap(&adopted);
	close(fd);
	cr_assert_null(strstr(test_read_file("/proc/self/maps", NULL), "memfd:test"),
		       "a part is still mapped");
}

Test(memory, has_just_its_size_on_each_side_of_a_huge_page_and_of_half)
{
	check_size(0);
	for (uint64_t size = DSTOR_HUGE_PAGE / 2; size <= 2 * DSTOR_HUGE_PAGE; size += DSTOR_HUGE_PAGE / 2) {
		check_size(size - 4096);
		check_size(size - 1);
		check_size(size);
		check_size(size + 1);
	}
}
