/* What this process and the daemon hold, as the kernel and malloc see it. */
#include "base/cleanup.h"
#include "proto/timeline.h"
#include "tests/model/model.h"

#include <malloc.h>
#include <string.h>

#define LETTING_GO_NS (60 * (int64_t)1000000000)

/* The number of lines with @word. *@number gets what follows the last one. */
static unsigned scan(pid_t pid, const char *name, const char *word, uint64_t *number)
{
	char path[64], line[512];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);

	DSTOR_CLEANUP(dstor_fclosep) FILE *file = fopen(path, "re");
	unsigned count = 0;

	REQUIRE(file, "cannot open %s", path);
	while (fgets(line, sizeof(line), file)) {
		const char *found = strstr(line, word);

		count += found != NULL;
		if (found && number)
			*number = strtoull(found + strlen(word), NULL, 10);
	}
	return count;
}

struct holdings holdings_now(void)
{
	pid_t pids[] = {getpid(), server.process.pid};
	struct holdings now = {0};

	for (size_t i = 0; i < DSTOR_COUNT_OF(pids) && pids[i]; i++) {
		now.descriptors[i] = test_count_fds(pids[i]);
		now.mappings[i] = scan(pids[i], "maps", "/memfd:dstor", NULL) +
				  scan(pids[i], "maps", "/memfd:imported", NULL) +
				  scan(pids[i], "maps", "[io_uring]", NULL);
	}
	return now;
}

void await_holdings(struct holdings limit)
{
	uint64_t deadline_ns = dstor_deadline_after(LETTING_GO_NS);

	for (size_t i = 0; i < DSTOR_COUNT_OF(limit.descriptors); i++) {
		for (struct holdings now;
		     now = holdings_now(),
		     now.descriptors[i] > limit.descriptors[i] || now.mappings[i] > limit.mappings[i];) {
			REQUIRE(dstor_now_ns() < deadline_ns,
				"%s keeps %u descriptors and %u mappings, and may keep %u and %u",
				i ? "the daemon" : "the program", now.descriptors[i], now.mappings[i],
				limit.descriptors[i], limit.mappings[i]);
			CALL(usleep(500));
		}
	}
}

/* A sanitizer has its own heap, and AddressSanitizer finds the leaks of both processes by itself. */
uint64_t memory_now(void)
{
	if (SANITIZED)
		return 0;

	struct mallinfo2 heap = mallinfo2();
	uint64_t daemon_kib = 0;

	if (server.process.pid)
		scan(server.process.pid, "status", "VmData:", &daemon_kib);
	return heap.uordblks + heap.hblkhd + daemon_kib * DSTOR_KIB;
}
