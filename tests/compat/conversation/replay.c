/*
 * replay DSTORD RECORDING: plays a recorded client to a daemon, and checks what comes back.
 * docs/protocol.md describes the statements.
 *
 * This must include and link nothing of dstor's. The recording gives every offset and number, so a change to
 * the protocol moves the daemon alone.
 */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zlib.h>

enum {
	PATIENCE_S = 60,
	PACKET_MAX = 4096,
	FDS_MAX = 4,
	FIELDS_MAX = 64,
	THINGS_MAX = 64,
};

struct field {
	const char *name;
	size_t offset, size;
};

/* Whatever has a name: a layout, a descriptor, or a memory with its descriptor. */
struct thing {
	const char *name;
	int fd;
	uint8_t *data;
	size_t size;
	struct field fields[FIELDS_MAX];
};

/* A struct in a memory or a packet. */
struct place {
	uint8_t *data;
	const struct thing *layout;
};

static char *dstord, *folder, *recording;
static const char *recording_path;
static unsigned line;
static char *rest; /* of the statement */
static struct thing things[THINGS_MAX];
static pid_t daemon_pid;
static int connection = -1;
static _Alignas(8) uint8_t last_reply[PACKET_MAX], kept_reply[PACKET_MAX];

__attribute__((noreturn, format(printf, 1, 2))) static void fail(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fprintf(stderr, "%s:%u: ", recording_path, line);
	vfprintf(stderr, format, arguments);
	fputc('\n', stderr);
	va_end(arguments);
	exit(1);
}

#define require(condition) ((condition) ? (void)0 : fail("not true: %s (errno %d)", #condition, errno))

/* ---- Words ---- */

static char *next_word(void)
{
	return strtok_r(NULL, " \t\n", &rest);
}

static char *word(void)
{
	char *text = next_word();

	if (!text)
		fail("a word is missing");
	return text;
}

static uint64_t number_in(const char *text)
{
	char *end;
	uint64_t value = strtoull(text, &end, 0);

	if (end == text || *end)
		fail("'%s' is no number", text);
	return value;
}

static uint64_t number(void)
{
	return number_in(word());
}

static struct thing *find_thing(const char *name, bool make)
{
	struct thing *thing = things;

	while (thing->name && strcmp(thing->name, name) != 0)
		require(++thing < things + THINGS_MAX);
	if (!thing->name && !make)
		fail("nothing is called '%s'", name);
	if (!thing->name)
		*thing = (struct thing){.name = name, .fd = -1};
	return thing;
}

static void set_descriptor(const char *name, int fd)
{
	struct thing *thing = find_thing(name, true);

	if (thing->fd >= 0)
		close(thing->fd);
	thing->fd = fd;
}

static const struct field *find_field(const struct thing *layout, const char *name, size_t length)
{
	for (const struct field *field = layout->fields; field->name; field++)
		if (strlen(field->name) == length && memcmp(field->name, name, length) == 0)
			return field;
	fail("%s has no field '%s'", layout->name, name);
}

static uint8_t *bytes_of(const struct thing *memory, uint64_t offset, uint64_t size)
{
	require(memory->data && offset <= memory->size && size <= memory->size - offset);
	return memory->data + offset;
}

/* Reads MEMORY OFFSET LAYOUT, for @count of them side by side. */
static struct place place(uint64_t count)
{
	const struct thing *memory = find_thing(word(), false);
	uint64_t offset = number();
	const struct thing *layout = find_thing(word(), false);

	return (struct place){bytes_of(memory, offset, count * layout->size), layout};
}

static void *address_of(struct place at, const char *name)
{
	return at.data + find_field(at.layout, name, strlen(name))->offset;
}

/* ---- Fields ---- */

static uint64_t load(struct place at, const struct field *field)
{
	void *address = at.data + field->offset;

	switch (field->size) {
	case 1:
		return __atomic_load_n((uint8_t *)address, __ATOMIC_SEQ_CST);
	case 2:
		return __atomic_load_n((uint16_t *)address, __ATOMIC_SEQ_CST);
	case 4:
		return __atomic_load_n((uint32_t *)address, __ATOMIC_SEQ_CST);
	default:
		require(field->size == 8);
		return __atomic_load_n((uint64_t *)address, __ATOMIC_SEQ_CST);
	}
}

static void store(struct place at, const struct field *field, uint64_t value)
{
	void *address = at.data + field->offset;

	switch (field->size) {
	case 1:
		__atomic_store_n((uint8_t *)address, (uint8_t)value, __ATOMIC_SEQ_CST);
		break;
	case 2:
		__atomic_store_n((uint16_t *)address, (uint16_t)value, __ATOMIC_SEQ_CST);
		break;
	case 4:
		__atomic_store_n((uint32_t *)address, (uint32_t)value, __ATOMIC_SEQ_CST);
		break;
	default:
		require(field->size == 8);
		__atomic_store_n((uint64_t *)address, value, __ATOMIC_SEQ_CST);
	}
}

/* Carries out FIELD=NUMBER, FIELD|=NUMBER, FIELD="TEXT" or FIELD=kept. */
static void assign(struct place at, const char *term)
{
	size_t length = strcspn(term, "|=");
	const struct field *field = find_field(at.layout, term, length);
	const char *value = term + length + strspn(term + length, "|=");

	if (term[length] == '|')
		__atomic_fetch_or((uint64_t *)(at.data + field->offset), number_in(value), __ATOMIC_SEQ_CST);
	else if (*value == '"')
		snprintf((char *)at.data + field->offset, field->size, "%.*s", (int)strcspn(value + 1, "\""),
			 value + 1);
	else if (strcmp(value, "kept") == 0)
		memcpy(at.data + field->offset, kept_reply + field->offset, field->size);
	else
		store(at, field, number_in(value));
}

/* Whether FIELD=NUMBER or FIELD>=NUMBER is true. */
static bool holds(struct place at, const char *term, uint64_t *found)
{
	size_t length = strcspn(term, ">=");
	const struct field *field = find_field(at.layout, term, length);
	uint64_t wanted = number_in(term + length + strspn(term + length, ">="));

	*found = load(at, field);
	wanted &= UINT64_MAX >> (64 - 8 * field->size);
	return term[length] == '>' ? *found >= wanted : *found == wanted;
}

static void check(struct place at, const char *term)
{
	uint64_t found;

	if (!holds(at, term, &found))
		fail("wanted %s, but it is %" PRIu64 " (%d)", term, found, (int32_t)found);
}

/* ---- What the client has ---- */

static void do_layout(void)
{
	struct thing *layout = find_thing(word(), true);
	struct field *field = layout->fields;

	layout->size = number();
	for (char *term; (term = next_word()); field++) {
		field->name = strsep(&term, "@");
		require(term && strchr(term, ':') && field + 1 < layout->fields + FIELDS_MAX);
		field->offset = number_in(strsep(&term, ":"));
		field->size = number_in(term);
		require(field->offset + field->size <= layout->size && layout->size <= PACKET_MAX);
	}
}

static FILE *append_to(const char *path)
{
	FILE *file = fopen(path, "ae");

	require(file);
	return file;
}

static void do_noise(void)
{
	FILE *file = append_to(word());
	uint32_t state = 1;

	for (uint64_t left = number(); left; left--)
		fputc((int)((state = state * 1103515245 + 12345) >> 24), file);
	require(fclose(file) == 0);
}

static void do_append(void)
{
	FILE *file = append_to(word());

	for (const char *hex; (hex = next_word());)
		for (; hex[0] && hex[1]; hex += 2)
			fputc((int)number_in((char[]){'0', 'x', hex[0], hex[1], '\0'}), file);
	require(fclose(file) == 0);
}

static void do_open(void)
{
	const char *name = word();
	int fd = open(word(), O_RDONLY | O_CLOEXEC);

	require(fd >= 0);
	/* As the library does, this goes on where the file system has no direct reads. */
	if (strcmp(word(), "direct") == 0)
		fcntl(fd, F_SETFL, O_DIRECT);
	set_descriptor(name, fd);
}

static void do_memory(void)
{
	struct thing *memory = find_thing(word(), true);

	memory->size = number();
	memory->fd = memfd_create(memory->name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	require(fallocate(memory->fd, 0, 0, (off_t)memory->size) == 0);
	require(fcntl(memory->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0);
	memory->data = mmap(NULL, memory->size, PROT_READ | PROT_WRITE, MAP_SHARED, memory->fd, 0);
	require(memory->data != MAP_FAILED);
}

static void do_fill(void)
{
	struct thing *memory = find_thing(word(), false);

	memset(bytes_of(memory, 0, memory->size), (int)number(), memory->size);
}

/* ---- The daemon and its socket ---- */

static void await_readable(int fd)
{
	if (poll(&(struct pollfd){fd, POLLIN, 0}, 1, PATIENCE_S * 1000) != 1)
		fail("nothing comes");
}

static void do_start(void)
{
	struct sockaddr_un address = {AF_UNIX, "socket"};
	FILE *config = fopen("config", "we");

	require(config);
	fprintf(config, "{\"exports\": {\"%s\": {\"path\": \"%s\", \"everyone\": true}}}\n", word(), folder);
	require(fclose(config) == 0);

	daemon_pid = fork();
	if (daemon_pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		execl(dstord, dstord, "--socket", address.sun_path, "--config", "config", NULL);
		_exit(127);
	}
	require(daemon_pid > 0);
	if (connection >= 0)
		close(connection);
	connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	for (int tries = 0; connect(connection, (struct sockaddr *)&address, sizeof(address)) < 0;
	     usleep(2000))
		if (waitpid(daemon_pid, NULL, WNOHANG) != 0 || ++tries > PATIENCE_S * 500)
			fail("%s does not listen", dstord);
}

static void do_kill(void)
{
	require(daemon_pid > 0 && kill(daemon_pid, SIGKILL) == 0 &&
		waitpid(daemon_pid, NULL, 0) == daemon_pid);
	daemon_pid = 0;
}

static void do_stop(void)
{
	int status = -1;

	require(daemon_pid > 0 && kill(daemon_pid, SIGTERM) == 0 && waitpid(daemon_pid, &status, 0) > 0);
	daemon_pid = 0;
	require(status == 0);
}

union rights {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(FDS_MAX * sizeof(int))];
};

static void do_send(void)
{
	_Alignas(8) uint8_t bytes[PACKET_MAX] = {0};
	struct place at = {bytes, find_thing("message", false)};
	union rights rights = {.header = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
	struct msghdr packet = {.msg_iov = &(struct iovec){bytes, at.layout->size}, .msg_iovlen = 1};

	for (const char *term; (term = next_word());) {
		if (*term != '+') {
			assign(at, term);
			continue;
		}
		memcpy(rights.bytes + CMSG_LEN(0), &find_thing(term + 1, false)->fd, sizeof(int));
		packet.msg_control = &rights;
		packet.msg_controllen = CMSG_SPACE(sizeof(int));
	}
	require(sendmsg(connection, &packet, MSG_NOSIGNAL) >= 0);
}

static void do_reply(void)
{
	struct place at = {last_reply, find_thing("message", false)};
	union rights rights = {.header.cmsg_len = CMSG_LEN(0)};
	struct msghdr packet = {.msg_iov = &(struct iovec){last_reply, sizeof(last_reply)},
				.msg_iovlen = 1,
				.msg_control = &rights,
				.msg_controllen = sizeof(rights)};
	size_t taken = CMSG_LEN(0);

	await_readable(connection);
	require(recvmsg(connection, &packet, MSG_CMSG_CLOEXEC) == (ssize_t)at.layout->size);
	for (const char *term; (term = next_word());) {
		int fd;

		if (*term != '+') {
			check(at, term);
			continue;
		}
		require(taken < rights.header.cmsg_len);
		memcpy(&fd, rights.bytes + taken, sizeof(fd));
		taken += sizeof(fd);
		set_descriptor(term + 1, fd);
	}
	if (taken != rights.header.cmsg_len)
		fail("the reply brings more descriptors");
}

static void do_keep(void)
{
	memcpy(kept_reply, last_reply, sizeof(kept_reply));
}

static void do_shutdown(void)
{
	require(shutdown(connection, SHUT_RDWR) == 0);
}

/* Reads up to @wanted, or with -1 up to the end. A notice of progress may come at any time. */
static void read_until(int fd, int wanted)
{
	for (;;) {
		uint8_t notice;

		await_readable(fd);

		int found = read(fd, &notice, 1) == 1 ? notice : -1;

		if (found == wanted)
			return;
		if (found != 1)
			fail("wanted %d, but %d comes", wanted, found);
	}
}

static void do_notice(void)
{
	int fd = find_thing(word(), false)->fd;

	read_until(fd, (int)number());
}

static void do_closed(void)
{
	read_until(find_thing(word(), false)->fd, -1);
}

/* ---- Shared memory ---- */

static void store_terms(struct place at)
{
	for (const char *term; (term = next_word());)
		assign(at, term);
}

static void do_store(void)
{
	store_terms(place(1));
}

static void do_write(void)
{
	struct place at = place(1);

	memset(at.data, 0, at.layout->size);
	store_terms(at);
}

static void do_wake(void)
{
	require(eventfd_write(find_thing(word(), false)->fd, 1) == 0);
}

static void do_ring(void)
{
	if (__atomic_exchange_n((uint32_t *)address_of(place(1), "doorbell_wanted"), 0, __ATOMIC_SEQ_CST))
		do_wake();
}

static bool has_reached(struct place at, uint64_t target)
{
	return __atomic_load_n((uint64_t *)address_of(at, "engine_value"), __ATOMIC_SEQ_CST) >= target;
}

/* A value that arrives without its wake-up fails too. */
static void do_await(void)
{
	struct place at = place(1);
	uint64_t target = number(), *wake_at = address_of(at, "wake_at");
	uint32_t *epoch = address_of(at, "epoch");

	while (!has_reached(at, target)) {
		uint32_t seen = __atomic_load_n(epoch, __ATOMIC_SEQ_CST);
		uint64_t old = __atomic_load_n(wake_at, __ATOMIC_SEQ_CST);

		if (target < old && !__atomic_compare_exchange_n(wake_at, &old, target, false,
								 __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
			continue;
		if (!has_reached(at, target) &&
		    syscall(SYS_futex, epoch, FUTEX_WAIT, seen, &(struct timespec){PATIENCE_S, 0}) < 0 &&
		    errno == ETIMEDOUT)
			fail("no wake-up comes for %" PRIu64, target);
	}
	require(!has_reached(at, target + 1));
}

static void do_expect(void)
{
	struct place at = place(1);

	for (const char *term; (term = next_word());)
		check(at, term);
}

static void do_find(void)
{
	uint64_t count = number(), found;
	struct place at = place(count);
	const char *key = word();

	for (; count && !holds(at, key, &found); count--)
		at.data += at.layout->size;
	if (!count)
		fail("no %s has %s", at.layout->name, key);
	for (const char *term; (term = next_word());)
		check(at, term);
}

static void do_crc(void)
{
	const struct thing *memory = find_thing(word(), false);
	uint64_t offset = number(), size = number();

	if (crc32_z(0, bytes_of(memory, offset, size), size) != number())
		fail("the %" PRIu64 " bytes at %" PRIu64 " differ", size, offset);
}

/* ---- The recording ---- */

static const struct {
	const char *verb;
	void (*run)(void);
} statements[] = {
	{"layout", do_layout},	   {"noise", do_noise},	  {"append", do_append}, {"open", do_open},
	{"memory", do_memory},	   {"fill", do_fill},	  {"start", do_start},	 {"kill", do_kill},
	{"stop", do_stop},	   {"send", do_send},	  {"reply", do_reply},	 {"keep", do_keep},
	{"shutdown", do_shutdown}, {"notice", do_notice}, {"closed", do_closed}, {"store", do_store},
	{"write", do_write},	   {"wake", do_wake},	  {"ring", do_ring},	 {"await", do_await},
	{"expect", do_expect},	   {"find", do_find},	  {"crc", do_crc},
};

static void run_statement(char *text)
{
	const char *verb = strtok_r(text, " \t\n", &rest);

	if (!verb || *verb == '#')
		return;
	for (size_t i = 0; i < sizeof(statements) / sizeof(*statements); i++) {
		if (strcmp(verb, statements[i].verb) == 0) {
			statements[i].run();
			return;
		}
	}
	fail("unknown statement '%s'", verb);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	(void)status, (void)kind, (void)walk;
	return remove(path);
}

static void clean_up(void)
{
	if (daemon_pid > 0 && kill(daemon_pid, SIGKILL) == 0)
		waitpid(daemon_pid, NULL, 0);
	nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

int main(int argc, char **argv)
{
	if (argc != 3) {
		fputs("usage: replay DSTORD RECORDING\n", stderr);
		return 2;
	}

	const char *parent = getenv("TMPDIR");
	FILE *file = fopen(recording_path = argv[2], "re");

	require(file && getdelim(&recording, &(size_t){0}, '\0', file) > 0 && fclose(file) == 0);
	require(strstr(recording, "\nstop\n")); /* it is whole */
	require(dstord = realpath(argv[1], NULL));
	/* Not /tmp, which is often a tmpfs and then has no direct reads. */
	require(asprintf(&folder, "%s/dstor-test-XXXXXX", parent ? parent : "/var/tmp") > 0 &&
		mkdtemp(folder));
	atexit(clean_up);
	require(chdir(folder) == 0);

	/* A line that starts with a tab continues a statement. */
	for (char *start = recording, *end = start; (end = strchr(end, '\n')); end++) {
		line++;
		if (end[1] == '\t')
			continue;
		*end = '\0';
		run_statement(start);
		start = end + 1;
	}
	return 0;
}
