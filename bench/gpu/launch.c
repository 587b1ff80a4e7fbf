/* `dsbench gpu` is a program of its own, so that dsbench starts without Vulkan. */
#include "base/cleanup.h"
#include "base/error.h"
#include "bench/commands.h"

#include <libgen.h>
#include <limits.h>

int command_gpu(int argc, char **argv)
{
	DSTOR_CLEANUP(dstor_freep) char *self = realpath("/proc/self/exe", NULL);
	char program[PATH_MAX];

	(void)argc;
	if (!self)
		return dstor_fail_errno("cannot find this program's folder");
	snprintf(program, sizeof(program), "%s/dsbench-gpu", dirname(self));
	argv[0] = program;
	execv(program, argv);
	if (errno == ENOENT)
		return dstor_fail(ENOENT,
				  "gpu needs %s, which is built only where Vulkan and glslang are found",
				  program);
	return dstor_fail_errno("cannot run %s", program);
}
