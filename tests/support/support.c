#include "tests/support/support.h"

#include "base/cleanup.h"
#include "base/io.h"
#include "base/util.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>

static pthread_mutex_t kept_lock = PTHREAD_MUTEX_INITIALIZER;
static void **kept;
static size_t kept_count;

static char *own_folder;
static pid_t folder_owner;

void test_check_failure(long long result, int code, const char *words, const char *call, const char *file,
			int line)
{
	cr_assert(result == -code && strstr(dstor_error_text(), words),
		  "%s:%d: %s gave %lld, '%s'; wanted %d, '%s'", file, line, call, result, dstor_error_text(),
		  -code, words);
}

uint64_t test_seed(void)
{
	const char *text = getenv("DSTOR_TEST_SEED");

	return text ? strtoull(text, NULL, 0) : 1;
}

/* SplitMix64, so that any seed will do. */
uint64_t test_random(uint64_t *state)
{
	uint64_t mixed = *state += 0x9e3779b97f4a7c15;

	mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
	mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
	return mixed ^ mixed >> 31;
}

uint64_t test_random_below(uint64_t *state, uint64_t limit)
{
	return test_random(state) % limit;
}

void test_fill(void *data, size_t size, uint64_t seed)
{
	for (size_t done = 0; done < size; done += 8) {
		uint64_t word = test_random(&seed);

		memcpy((char *)data + done, &word, dstor_min(8, size - done));
	}
}

void test_fill_compressible(void *data, size_t size, uint64_t seed)
{
	enum {
		PHRASE = 32,
		WINDOW = 8192
	};
	char *bytes = data;

	test_fill(data, size, seed);
	for (size_t at = PHRASE; at + PHRASE <= size; at += 2 * PHRASE) {
		size_t distance = PHRASE + test_random_below(&seed, dstor_min(at - PHRASE + 1, WINDOW));

		memcpy(bytes + at, bytes + at - distance, PHRASE);
	}
}

/* Keeps @memory reachable, so that LeakSanitizer reports only what the product loses. */
static void *keep(void *memory)
{
	DSTOR_LOCKED(&kept_lock);

	if ((kept_count & (kept_count - 1)) == 0)
		kept = realloc(kept, (2 * kept_count + 1) * sizeof(*kept));
	if (!kept || !memory)
		abort();
	kept[kept_count++] = memory;
	return memory;
}

void *test_alloc(size_t size)
{
	return keep(calloc(1, size ? size : 1));
}

char *test_format(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		abort();
	va_end(arguments);
	return keep(text);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	(void)status, (void)kind, (void)walk;
	remove(path);
	return 0;
}

static void remove_own_folder(void)
{
	if (getpid() == folder_owner)
		nftw(own_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

char *test_path(const char *name)
{
	if (!own_folder) {
		/* Not /tmp, which is often a tmpfs and then has no direct reads. */
		const char *parent = getenv("TMPDIR");

		own_folder = test_format("%s/dstor-test-XXXXXX", parent ? parent : "/var/tmp");
		cr_assert(mkdtemp(own_folder), "cannot make %s", own_folder);
		folder_owner = getpid();
		atexit(remove_own_folder);
	}
	return test_format("%s/%s", own_folder, name);
}

char *test_write_file(const char *name, const void *data, size_t size)
{
	char *path = test_path(name);

	for (char *slash = path + strlen(own_folder); (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0755);
		*slash = '/';
	}

	DSTOR_CLEANUP(dstor_closep) int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);

	cr_assert(fd >= 0 && dstor_pwrite_all(fd, data, size, 0) == 0, "cannot write %s", path);
	return path;
}

void *test_read_file(const char *path, size_t *size)
{
	DSTOR_CLEANUP(dstor_fclosep) FILE *file = fopen(path, "re");
	char chunk[65536];
	char *data = NULL;
	size_t length = 0;

	cr_assert(file, "cannot open %s", path);

	/* Files in /proc do not tell their size. */
	FILE *copy = open_memstream(&data, &length);

	for (size_t n; (n = fread(chunk, 1, sizeof(chunk), file));)
		fwrite(chunk, 1, n, copy);
	cr_assert(fclose(copy) == 0 && !ferror(file), "cannot read %s", path);
	if (size)
		*size = length;
	return keep(data);
}

char *test_data_path(const char *name)
{
	const char *folder = getenv("DSTOR_TEST_DATA");

	if (!folder || !*folder)
		cr_skip_test("DSTOR_TEST_DATA is not set");
	return test_format("%s/%s", folder, name);
}
