#include "tests/pack/run.h"

#include "base/util.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

const char *run_host = "embedded";

static struct test_daemon own_daemon;

struct test_result run_check(struct test_result result, int status, const char *words, int line)
{
	cr_assert(result.status == status && strstr(result.err, words),
		  "line %d: status %d, '%s'; wanted %d, '%s'", line, result.status, result.err, status,
		  words);
	/* A sanitizer may exit with 1 too. */
	cr_assert(!strstr(result.err, "Sanitizer") && !strstr(result.err, "runtime error"), "%s", result.err);
	return result;
}

void run_host_start(void)
{
	const char *host = getenv("DSTOR_TEST_HOST");

	if (!host || strcmp(host, "embedded") == 0)
		return;
	own_daemon = test_daemon_start(TEST_ARGS("--io", strcmp(host, "daemon") == 0 ? "uring" : host));
	setenv("DSTOR_SOCKET", own_daemon.socket, true);
	run_host = "daemon";
}

void run_host_stop(void)
{
	if (own_daemon.socket)
		test_daemon_stop(own_daemon);
}

char *run_write_text(const char *name, const char *text)
{
	return test_write_file(name, text, strlen(text));
}

char *run_write_texture(const char *name)
{
	/* clang-format off */
	static const uint32_t words[] = {
		0x20534444, 124, 0x1007, 2, 2,
		[19] = 32, 0x41, 0, 32, 0xff, 0xff00, 0xff0000, 0xff000000, 0x1000,
		[32] = 0xff336699, 0x80112233, 0xffc08040, 0xff0a5b17,
	};
	/* clang-format on */

	return test_write_file(name, words, sizeof(words));
}

json_t *run_list(const char *archive)
{
	static json_t *listing;

	json_decref(listing);
	listing = json_of(run_dspack(0, "", "list", "--json", archive).out);
	return json_object_get(listing, "assets");
}

char *run_list_names(const char *archive)
{
	json_t *assets = run_list(archive), *asset;
	char *names = test_alloc(1);
	size_t i;

	json_array_foreach(assets, i, asset)
		names = test_format("%s%s\n", names, json_string_value(json_object_get(asset, "name")));
	return names;
}

char *run_folder_names(const char *path)
{
	struct dirent **entries;
	int count = scandir(path, &entries, NULL, alphasort);
	char *names = test_alloc(1);

	cr_assert_geq(count, 0, "cannot read %s", path);
	for (int i = 0; i < count; i++) {
		if (strcmp(entries[i]->d_name, ".") != 0 && strcmp(entries[i]->d_name, "..") != 0)
			names = test_format("%s%s\n", names, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	return names;
}

void run_without_unnamed_files(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
		BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_TMPFILE & ~O_DIRECTORY, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EOPNOTSUPP),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = {DSTOR_COUNT_OF(filter), filter};

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) < 0)
		cr_skip_test("this kernel has no seccomp filters");
}
