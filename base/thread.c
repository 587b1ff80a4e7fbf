#include "base/thread.h"

#include "base/error.h"

#include <signal.h>

int dstor_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument)
{
	/* Blocking a fault does not stop it. It only keeps the program's crash handler from running. */
	static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
	sigset_t blocked;
	sigset_t before;

	sigfillset(&blocked);
	for (size_t i = 0; i < sizeof(faults) / sizeof(faults[0]); i++)
		sigdelset(&blocked, faults[i]);

	pthread_sigmask(SIG_BLOCK, &blocked, &before);
	int r = pthread_create(thread, NULL, run, argument);
	pthread_sigmask(SIG_SETMASK, &before, NULL);

	if (r != 0) {
		errno = r;
		return dstor_fail_errno("cannot start the thread %s", name);
	}
	pthread_setname_np(*thread, name);
	return 0;
}
