#include "bench/host.h"

#include "base/cleanup.h"
#include "base/cli.h"
#include "base/error.h"
#include "base/simd.h"
#include "bench/clock.h"
#include "bench/private_daemon.h"

#include <dirent.h>
#include <string.h>
#include <sys/socket.h>

enum {
	REPLY_TIMEOUT_SECONDS = 10
};

/*
 * The process that wrote what waits on @fd, or 0 if it is outside our pid namespace. SO_PEERCRED would name
 * the one that listened, and under socket activation that is systemd.
 */
static pid_t peek_sender(int fd)
{
	_Alignas(struct cmsghdr) char space[CMSG_SPACE(sizeof(struct ucred))];
	char byte;
	struct iovec data = {&byte, 1};
	struct msghdr message = {
		.msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = space,
		.msg_controllen = sizeof(space),
	};
	struct ucred sender = {0};

	if (TEMP_FAILURE_RETRY(recvmsg(fd, &message, MSG_PEEK)) < 0)
		return dstor_fail_errno("no answer");

	struct cmsghdr *header = CMSG_FIRSTHDR(&message);

	if (header && header->cmsg_type == SCM_CREDENTIALS)
		memcpy(&sender, CMSG_DATA(header), sizeof(sender));
	return sender.pid;
}

static int read_facts(int fd, struct engine_facts *facts)
{
	json_error_t error;
	json_auto_t *reply = json_loadfd(fd, JSON_DISABLE_EOF_CHECK, &error);
	const char *refusal = json_string_value(json_object_get(reply, "error"));
	const char *io, *simd;

	if (refusal)
		return dstor_fail(EIO, "%s", refusal);
	if (!reply || json_unpack_ex(reply, &error, 0, "{s:{s:s,s:s,s:i}}", "daemon", "io", &io, "simd",
				     &simd, "workers", &facts->workers) < 0)
		return dstor_fail(EBADMSG, "%s", error.text);
	snprintf(facts->io, sizeof(facts->io), "%s", io);
	snprintf(facts->simd, sizeof(facts->simd), "%s", simd);
	return 0;
}

static int ask_daemon(struct host *host, const char *control)
{
	static const char request[] = "{\"command\":\"stats\"}\n";
	DSTOR_CLEANUP(dstor_closep) int fd = dstor_address_connect(control, SOCK_STREAM);
	struct timeval timeout = {.tv_sec = REPLY_TIMEOUT_SECONDS};
	int on = 1;

	if (fd < 0)
		return dstor_fail(-fd, "%s (--control names the control socket)", dstor_error_text());
	if (setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &on, sizeof(on)) < 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) < 0 ||
	    send(fd, request, strlen(request), MSG_NOSIGNAL) < 0)
		return dstor_fail_errno("%s", control);

	pid_t pid = peek_sender(fd);

	if (pid < 0)
		return pid;
	host->pid = pid;
	host->has_cpu_clock = pid > 0 && clock_getcpuclockid(pid, &host->cpu_clock) == 0;
	return read_facts(fd, &host->engine);
}

static int start_private(struct host *host, unsigned workers)
{
	const char *socket;
	int r = private_daemon_start(workers, &socket);

	if (r < 0)
		return r;
	host->private = true;
	snprintf(host->socket, sizeof(host->socket), "%s", socket);
	return 0;
}

static int find_daemon(struct host *host, const struct host_choice *choice)
{
	struct dstor_address_candidates candidates;

	if (choice->prefer_private && !choice->socket)
		return start_private(host, choice->workers);

	dstor_address_candidates(choice->socket, &candidates);
	for (size_t i = 0; i < candidates.count; i++) {
		DSTOR_CLEANUP(dstor_closep)
		int fd = dstor_address_connect(candidates.paths[i], SOCK_SEQPACKET);

		if (fd >= 0) {
			memcpy(host->socket, candidates.paths[i], sizeof(host->socket));
			return 0;
		}
		if (candidates.named || (fd != -ENOENT && fd != -ECONNREFUSED))
			return fd;
	}
	dstor_cli_message("no daemon is running, so this run starts a private dstord");
	return start_private(host, choice->workers);
}

int host_open(struct host *host, const struct host_choice *choice)
{
	char control[DSTOR_ADDRESS_PATH_MAX + sizeof(DSTOR_CONTROL_SUFFIX)];

	*host = (struct host){.embedded = choice->embedded};
	if (host->embedded)
		return 0;

	int r = find_daemon(host, choice);

	if (r < 0)
		return r;
	snprintf(control, sizeof(control), "%s" DSTOR_CONTROL_SUFFIX, host->socket);
	r = ask_daemon(host, choice->control && !host->private ? choice->control : control);
	if (r < 0)
		return host_close(
			host, dstor_fail(-r, "cannot get the daemon's statistics: %s", dstor_error_text()));
	return 0;
}

int host_close(struct host *host, int result)
{
	int r = host->private ? private_daemon_stop() : 0;

	return r < 0 ? r : result;
}

int host_connect(const struct host *host, struct dstor **out)
{
	struct dstor_options options = {
		.struct_size = sizeof(options),
		.host = host->embedded ? DSTOR_HOST_EMBEDDED : DSTOR_HOST_DAEMON,
		.socket_path = host->embedded ? NULL : host->socket,
	};

	return dstor_connect(&options, out);
}

uint64_t host_cpu_ns(const struct host *host)
{
	return host->has_cpu_clock ? clock_ns(host->cpu_clock) : 0;
}

DSTOR_DEFINE_CLEANUP(DIR *, closedir)

/* An embedded engine has no control socket, but its rings show among the descriptors. */
static int holds_a_ring(void)
{
	DSTOR_CLEANUP(closedirp) DIR *descriptors = opendir("/proc/self/fd");

	if (!descriptors)
		return dstor_fail_errno("cannot list /proc/self/fd");
	for (const struct dirent *entry; (entry = readdir(descriptors));) {
		char target[32] = "";

		if (readlinkat(dirfd(descriptors), entry->d_name, target, sizeof(target) - 1) > 0 &&
		    strcmp(target, "anon_inode:[io_uring]") == 0)
			return true;
	}
	return false;
}

int engine_facts_of_embedded(struct engine_facts *facts)
{
	enum dstor_simd level;
	int uring = holds_a_ring();
	int r = uring < 0 ? uring : dstor_simd_choose(&level);

	if (r < 0)
		return r;
	snprintf(facts->io, sizeof(facts->io), "%s", uring ? "uring" : "pread");
	snprintf(facts->simd, sizeof(facts->simd), "%s", dstor_simd_name(level));
	return 0;
}

void host_print(const struct host *host, const struct engine_facts *engine, bool direct)
{
	printf("%s%s", host->private ? "private " : "", host->embedded ? "embedded" : "daemon");
	if (engine->workers)
		printf(" with %d worker%s", engine->workers, engine->workers == 1 ? "" : "s");
	printf(", %s reads by %s, vector level %s\n", direct ? "direct" : "cached",
	       strcmp(engine->io, "uring") == 0 ? "io_uring" : engine->io, engine->simd);
}

json_t *host_to_json(const struct host *host, const struct engine_facts *engine, bool direct)
{
	return json_pack("{s:s,s:b,s:o,s:s,s:b,s:s}", "kind", host->embedded ? "embedded" : "daemon",
			 "private", host->private, "workers",
			 engine->workers ? json_integer(engine->workers) : json_null(), "io", engine->io,
			 "direct", direct, "simd", engine->simd);
}
