#include "base/cpu.h"

#include "tests/support/support.h"

#include <limits.h>
#include <sched.h>
#include <string.h>

static void set_quota(const char *group, const char *text)
{
	test_write_file(test_format("cgroup%s/cpu.max", group), text, strlen(text));
}

Test(cpu, the_tightest_quota_above_a_group_counts)
{
	set_quota("/a", "250000 100000\n");
	set_quota("/a/b", "max 100000\n");
	set_quota("/a/b/c", "800000 100000\n");
	set_quota("/free", "max 100000\n");

	cr_assert_eq(dstor_cpu_quota(test_path("cgroup"), "/a/b/c"), 3);
	cr_assert_eq(dstor_cpu_quota(test_path("cgroup"), "/free"), UINT_MAX);

	set_quota("", "5000 100000\n");
	cr_assert_eq(dstor_cpu_quota(test_path("cgroup"), "/"), 1);
}

Test(cpu, the_count_follows_the_affinity_mask)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	cr_assert_eq(sched_setaffinity(0, sizeof(one), &one), 0);
	cr_assert_eq(dstor_cpu_count(), 1);
}
