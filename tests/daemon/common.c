#include "tests/daemon/common.h"

#include "base/cleanup.h"
#include "base/util.h"
#include "proto/address.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <time.h>

struct dstor *client_of(struct test_daemon daemon)
{
	struct dstor_options options = {.struct_size = sizeof(options),
					.host = DSTOR_HOST_DAEMON,
					.socket_path = daemon.socket,
					.reconnect_timeout_ns = 1};
	struct dstor *ds = NULL;

	assert_ok(dstor_connect(&options, &ds));
	return ds;
}

int bind_socket(const char *path, int type)
{
	struct sockaddr_un address;
	int fd = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);

	assert_ok(dstor_address_init(&address, path));
	cr_assert_eq(bind(fd, (struct sockaddr *)&address, sizeof(address)), 0, "%s", path);
	return fd;
}

int control_connect(struct test_daemon daemon)
{
	int fd = dstor_address_connect(daemon.control, SOCK_STREAM);

	assert_ok(fd);
	return fd;
}

void control_send(int fd, const char *text)
{
	cr_assert_eq(send(fd, text, strlen(text), MSG_NOSIGNAL), (ssize_t)strlen(text));
}

json_t *control_receive(int fd)
{
	DSTOR_CLEANUP(dstor_freep) char *line = NULL;
	size_t size = 0;
	FILE *stream = open_memstream(&line, &size);
	char chunk[65536];
	json_error_t error;

	for (char *newline = NULL; !newline;) {
		ssize_t got = recv(fd, chunk, sizeof(chunk), MSG_PEEK);

		if (got <= 0)
			break;
		newline = memchr(chunk, '\n', got);
		got = recv(fd, chunk, newline ? newline + 1 - chunk : got, 0);
		fwrite(chunk, 1, got, stream);
	}
	fclose(stream);
	if (size == 0)
		return NULL;

	json_t *reply = json_loadb(line, size, JSON_REJECT_DUPLICATES, &error);

	cr_assert(reply && line[size - 1] == '\n', "%s: %.200s", error.text, line);
	return reply;
}

json_t *stats_of(struct test_daemon daemon)
{
	DSTOR_CLEANUP(dstor_closep) int fd = control_connect(daemon);

	control_send(fd, STATS_REQUEST);
	return control_receive(fd);
}

uint64_t stat_of(struct test_daemon daemon, const char *path)
{
	json_auto_t *stats = stats_of(daemon);

	return number_at(stats, path);
}

void filter_call(long call, uint32_t action)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)call, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, action),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = {DSTOR_COUNT_OF(filter), filter};

	cr_assert_eq(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
	cr_assert_eq(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
}

uint64_t cpu_time_ns(pid_t pid)
{
	struct timespec time = {0};
	clockid_t clock;

	cr_assert(clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &time) == 0);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

uint64_t proc_number(const char *path, const char *key)
{
	const char *text = test_read_file(path, NULL);

	assert_mentions(text, key);
	return strtoull(strstr(text, key) + strlen(key), NULL, 10);
}
