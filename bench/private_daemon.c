#include "bench/private_daemon.h"

#include "base/cleanup.h"
#include "base/error.h"
#include "base/util.h"
#include "bench/child.h"
#include "proto/address.h"

#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

/* Not below $TMPDIR, which may be too long for a socket's address. */
#define FOLDER_TEMPLATE "/tmp/dsbench-XXXXXX"

enum {
	START_POLL_US = 2000,
	START_TIMEOUT_SECONDS = 30,
};

/* Static, for the signal handler. */
static struct {
	pid_t owner;
	volatile sig_atomic_t pid;
	int log;
	unsigned workers;
	char folder[sizeof(FOLDER_TEMPLATE)];
	char socket[sizeof(FOLDER_TEMPLATE "/socket")];
	char control[sizeof(FOLDER_TEMPLATE "/socket" DSTOR_CONTROL_SUFFIX)];
} private;

/* A daemon that ends cleanly has removed its sockets; one that crashed has not. */
static void remove_folder(void)
{
	unlink(private.socket);
	unlink(private.control);
	rmdir(private.folder);
}

static void stop_and_die(int number)
{
	if (getpid() == private.owner) {
		if (private.pid && kill(private.pid, SIGTERM) == 0)
			waitpid(private.pid, NULL, 0);
		remove_folder();
	}
	raise(number);
}

static void catch_fatal_signals(void)
{
	static const int numbers[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
	struct sigaction action = {.sa_handler = stop_and_die, .sa_flags = SA_RESETHAND};

	sigfillset(&action.sa_mask);
	for (size_t i = 0; i < DSTOR_COUNT_OF(numbers); i++) {
		struct sigaction before;

		if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
			sigaction(numbers[i], &action, NULL);
	}
}

/* Beside this program when installed, in the build tree, or else in $PATH. */
static void find_program(char path[PATH_MAX])
{
	static const char *const places[] = {"dstord", "../daemon/dstord", "../sbin/dstord"};
	DSTOR_CLEANUP(dstor_freep) char *self = realpath("/proc/self/exe", NULL);
	const char *folder = self ? dirname(self) : NULL;

	for (size_t i = 0; folder && i < DSTOR_COUNT_OF(places); i++) {
		snprintf(path, PATH_MAX, "%s/%s", folder, places[i]);
		if (access(path, X_OK) == 0)
			return;
	}
	snprintf(path, PATH_MAX, "dstord");
}

static int await_listener(const char *path, int type)
{
	uint64_t deadline_ns = dstor_now_ns() + START_TIMEOUT_SECONDS * (uint64_t)1000000000;

	for (;;) {
		DSTOR_CLEANUP(dstor_closep) int fd = dstor_address_connect(path, type);
		siginfo_t ended = {0};

		if (fd >= 0)
			return 0;
		if (waitid(P_PID, private.pid, &ended, WEXITED | WNOHANG | WNOWAIT) < 0 || ended.si_pid ||
		    dstor_now_ns() > deadline_ns)
			return dstor_fail(EIO, "the private dstord did not start");
		usleep(START_POLL_US);
	}
}

static int spawn(void)
{
	char program[PATH_MAX];
	char option[] = "--socket", workers[32];
	char *arguments[] = {program, option, private.socket, private.workers ? workers : NULL, NULL};

	find_program(program);
	snprintf(workers, sizeof(workers), "--workers=%u", private.workers);
	private.log = child_log_new();
	if (private.log < 0)
		return private.log;

	pid_t pid = child_spawn(arguments, private.log, private.log);

	if (pid < 0) {
		dstor_closep(&private.log);
		return pid;
	}
	private.pid = pid;
	return 0;
}

int private_daemon_start(unsigned workers, const char **socket)
{
	snprintf(private.folder, sizeof(private.folder), FOLDER_TEMPLATE);
	if (!mkdtemp(private.folder))
		return dstor_fail_errno("cannot make a folder in /tmp");
	snprintf(private.socket, sizeof(private.socket), "%s/socket", private.folder);
	snprintf(private.control, sizeof(private.control), "%s" DSTOR_CONTROL_SUFFIX, private.socket);
	private.workers = workers;
	private.owner = getpid();
	catch_fatal_signals();

	*socket = private.socket;
	return private_daemon_revive();
}

int private_daemon_revive(void)
{
	int r = spawn();

	if (r < 0) {
		remove_folder();
		return r;
	}
	r = await_listener(private.socket, SOCK_SEQPACKET);
	if (r >= 0)
		r = await_listener(private.control, SOCK_STREAM);
	/* If it has a complaint of its own, that becomes the cause. */
	if (r < 0)
		private_daemon_stop();
	return r;
}

int private_daemon_kill(void)
{
	int status = 0;
	int r = 0;

	kill(private.pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(private.pid, &status, 0));
	if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL)
		r = child_log_explain(private.log, dstor_fail(EIO, "the private dstord had ended by itself"));
	private.pid = 0;
	dstor_closep(&private.log);
	return r;
}

void private_daemon_abandon(void)
{
	if (private.pid)
		private_daemon_kill();
	remove_folder();
}

int private_daemon_stop(void)
{
	if (!private.pid)
		return 0;
	kill(private.pid, SIGTERM);

	int r = child_log_explain(private.log, child_wait(private.pid, "the private dstord"));

	private.pid = 0;
	dstor_closep(&private.log);
	remove_folder();
	return r;
}
