/* A dstord for this process alone. There is one at most, and a fatal signal stops it too. */
#pragma once

/* Waits until it listens. @workers is 0 for its default. @socket stays valid. */
int private_daemon_start(unsigned workers, const char **socket);

/* Sends SIGKILL, and waits for its end. Fails if it had ended in another way. */
int private_daemon_kill(void);

/* After that: starts another on the same socket, and waits until it listens. */
int private_daemon_revive(void);

/* Kills it for good, if it runs. */
void private_daemon_abandon(void);

/* Does nothing if none runs. Fails if it did not end cleanly. */
int private_daemon_stop(void);
