/* Locals that release themselves, so that every failure is a plain return. */
#pragma once

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define DSTOR_CLEANUP(function) __attribute__((cleanup(function)))

/* Defines function##p(), the form of a destructor that DSTOR_CLEANUP takes. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot have them */
#define DSTOR_DEFINE_CLEANUP(type, function)                                   \
	__attribute__((unused)) static inline void function##p(type *variable) \
	{                                                                      \
		if (*variable)                                                 \
			function(*variable);                                   \
	}
/* NOLINTEND(bugprone-macro-parentheses) */

/* Moves a pointer out of a self-releasing local. */
#define DSTOR_TAKE(variable)                             \
	({                                               \
		__typeof__(variable) taken = (variable); \
		(variable) = NULL;                       \
		taken;                                   \
	})

static inline int dstor_take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

static inline void dstor_closep(int *fd)
{
	if (*fd >= 0)
		close(dstor_take_fd(fd));
}

static inline void dstor_freep(void *variable)
{
	free(*(void **)variable);
}

static inline void dstor_fclosep(FILE **stream)
{
	if (*stream)
		fclose(*stream);
}

static inline void dstor_unlockp(pthread_mutex_t **mutex)
{
	pthread_mutex_unlock(*mutex);
}

/* Holds @mutex until the end of the block. */
#define DSTOR_LOCKED(mutex)          \
	DSTOR_CLEANUP(dstor_unlockp) \
	__attribute__((unused)) pthread_mutex_t *held_mutex = (pthread_mutex_lock(mutex), (mutex))
