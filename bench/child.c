#include "bench/child.h"

#include "base/cleanup.h"
#include "base/error.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

pid_t child_fork(int death_signal)
{
	pid_t parent = getpid();

	fflush(stdout);

	pid_t pid = fork();

	if (pid < 0)
		return dstor_fail_errno("cannot start a process");
	if (pid == 0 && (prctl(PR_SET_PDEATHSIG, death_signal) < 0 || getppid() != parent))
		_exit(EXIT_FAILURE);
	return pid;
}

pid_t child_spawn(char *const *arguments, int out, int err)
{
	int ends[2];
	int code;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return dstor_fail_errno("cannot make a pipe");

	DSTOR_CLEANUP(dstor_closep) int reader = ends[0];
	pid_t pid = child_fork(SIGTERM);

	if (pid == 0) {
		if (dup2(out, STDOUT_FILENO) >= 0 && dup2(err, STDERR_FILENO) >= 0)
			execvp(arguments[0], arguments);
		code = errno;
		_exit(write(ends[1], &code, sizeof(code)) < 0 ? 126 : 127);
	}
	close(ends[1]);
	if (pid < 0 || TEMP_FAILURE_RETRY(read(reader, &code, sizeof(code))) != sizeof(code))
		return pid;
	TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	errno = code;
	return dstor_fail_errno("cannot run %s", arguments[0]);
}

int child_wait(pid_t pid, const char *name)
{
	int status;

	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return dstor_fail_errno("cannot wait for %s", name);
	if (WIFSIGNALED(status))
		return dstor_fail(EIO, "%s was ended by a signal: %s", name, strsignal(WTERMSIG(status)));
	if (WEXITSTATUS(status))
		return dstor_fail(EIO, "%s exited with status %d", name, WEXITSTATUS(status));
	return 0;
}

int child_log_new(void)
{
	int log = memfd_create("dsbench-log", MFD_CLOEXEC);

	return log < 0 ? dstor_fail_errno("cannot make a file in memory") : log;
}

int child_log_explain(int log, int result)
{
	char text[DSTOR_ERROR_TEXT_MAX] = "";

	if (result < 0 && pread(log, text, sizeof(text) - 1, 0) > 0)
		dstor_error_set("%s: %.*s", dstor_error_text(), (int)strcspn(text, "\n"), text);
	return result;
}
