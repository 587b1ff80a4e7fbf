#include "bench/team.h"

#include "base/cleanup.h"
#include "base/error.h"

#include <stdbool.h>
#include <string.h>

struct team {
	int (*work)(void *context, unsigned number);
	void *context;
	atomic_bool *stop;
	atomic_int result;
	char error[DSTOR_ERROR_TEXT_MAX];
};

struct member {
	struct team *team;
	unsigned number;
	pthread_t thread;
};

static void note_failure(struct team *team, int result)
{
	int none = 0;

	if (atomic_compare_exchange_strong(&team->result, &none, result))
		snprintf(team->error, sizeof(team->error), "%s", dstor_error_text());
	atomic_store(team->stop, true);
}

static void *run_member(void *argument)
{
	struct member *member = argument;
	int r = member->team->work(member->team->context, member->number);

	if (r < 0)
		note_failure(member->team, r);
	return NULL;
}

int team_run(unsigned count, int (*work)(void *context, unsigned number), void *context, atomic_bool *stop)
{
	struct team team = {.work = work, .context = context, .stop = stop};
	DSTOR_CLEANUP(dstor_freep) struct member *members = calloc(count, sizeof(*members));
	unsigned started;

	if (!members)
		return dstor_fail(ENOMEM, "out of memory");
	for (unsigned i = 0; i < count; i++)
		members[i] = (struct member){.team = &team, .number = i};

	for (started = 1; started < count; started++) {
		int code = pthread_create(&members[started].thread, NULL, run_member, &members[started]);

		if (code) {
			note_failure(&team, dstor_fail(code, "cannot start a thread: %s", strerror(code)));
			break;
		}
	}
	run_member(&members[0]);
	for (unsigned i = 1; i < started; i++)
		pthread_join(members[i].thread, NULL);

	int r = atomic_load(&team.result);

	return r < 0 ? dstor_fail(-r, "%s", team.error) : 0;
}
