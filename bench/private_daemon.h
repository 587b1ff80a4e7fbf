/* A dstord for this process alone. There is one at most, and a fatal signal stops it too. */
#pragma once

/* Waits until it listens. @socket stays valid. */
int private_daemon_start(const char **socket);

/* Does nothing if none runs. Fails if it did not end cleanly. */
int private_daemon_stop(void);
