#pragma once

#include <pthread.h>

/* Starts a named thread with every signal blocked, so that the program's own threads keep getting them. */
int dstor_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument);
