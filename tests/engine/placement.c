#include "engine/placement.h"

#include "tests/support/support.h"

#include <numa.h>
#include <numaif.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

static void add_link(const char *name, const char *target)
{
	test_write_file(test_format("sys/%s/uevent", target), "", 0);
	unlink(test_write_file(test_format("sys/%s", name), "", 0));
	cr_assert_eq(
		symlink(test_path(test_format("sys/%s", target)), test_path(test_format("sys/%s", name))), 0);
}

Test(placement, a_device_has_the_node_of_its_controller)
{
	test_write_file("sys/devices/pci0/numa_node", "0\n", 2);
	test_write_file("sys/devices/pci0/slot/numa_node", "3\n", 2);
	test_write_file("sys/devices/pci1/numa_node", "-1\n", 3);
	add_link("dev/block/259:2", "devices/pci0/slot/nvme/nvme0n1/nvme0n1p2");
	add_link("dev/block/8:0", "devices/pci1/block/sda");
	add_link("dev/block/253:0", "devices/virtual/block/dm-0");
	add_link("devices/virtual/block/dm-0/slaves/nvme0n1p2", "devices/pci0/slot/nvme/nvme0n1/nvme0n1p2");

	cr_assert_eq(dstor_device_node(test_path("sys"), makedev(259, 2)), 3);
	cr_assert_eq(dstor_device_node(test_path("sys"), makedev(253, 0)), 3);
	cr_assert_eq(dstor_device_node(test_path("sys"), makedev(8, 0)), -1);
	cr_assert_eq(dstor_device_node(test_path("sys"), makedev(0, 42)), -1);
}

Test(placement, the_first_node_holds_until_another_is_seen)
{
	struct dstor_placement placement;

	dstor_placement_init(&placement);
	cr_assert(!dstor_placement_note(&placement, -1));
	cr_assert(dstor_placement_note(&placement, 1) && placement.node == 1);
	cr_assert(!dstor_placement_note(&placement, 1) && !dstor_placement_note(&placement, -1));
	cr_assert(dstor_placement_note(&placement, 0) && placement.node == -1);
	cr_assert(!dstor_placement_note(&placement, 1) && placement.node == -1);
}

Test(placement, memory_and_workers_move_within_the_mask)
{
	void *memory = mmap(NULL, 65536, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct dstor_placement placement;
	int cpu = sched_getcpu();
	cpu_set_t mask;
	int policy;

	if (numa_available() < 0)
		cr_skip_test("this kernel has no NUMA calls");
	dstor_placement_init(&placement);
	CPU_ZERO(&placement.allowed);
	CPU_SET(cpu, &placement.allowed);

	dstor_placement_note(&placement, numa_node_of_cpu(cpu));
	dstor_placement_move_memory(&placement, memory, 65536);
	dstor_placement_move_worker(&placement, pthread_self(), 0);
	cr_assert(get_mempolicy(&policy, NULL, 0, memory, MPOL_F_ADDR) == 0 && policy == MPOL_PREFERRED);
	cr_assert(sched_getaffinity(0, sizeof(mask), &mask) == 0 && CPU_EQUAL(&mask, &placement.allowed));

	dstor_placement_note(&placement, placement.node + 1);
	dstor_placement_move_memory(&placement, memory, 65536);
	cr_assert(get_mempolicy(&policy, NULL, 0, memory, MPOL_F_ADDR) == 0 && policy == MPOL_DEFAULT);
}
