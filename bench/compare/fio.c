#include "bench/compare/fio.h"

#include "base/cleanup.h"
#include "base/error.h"
#include "base/util.h"
#include "bench/child.h"
#include "proto/memory.h"

#include <inttypes.h>
#include <jansson.h>
#include <string.h>

enum {
	ARGUMENTS_MAX = 48
};

static void write_options(const struct fio_reads *reads, bool fixed_buffers, char *text, size_t size)
{
	char length[48];

	if (reads->duration_ns)
		snprintf(length, sizeof(length), "--time_based --runtime=%" PRIu64 "ms",
			 dstor_max(reads->duration_ns / 1000000, 1));
	else
		snprintf(length, sizeof(length), "--size=%" PRIu64, reads->size);
	snprintf(text, size,
		 "fio --readonly --ioengine=io_uring --direct=1 --rw=%s --bs=%u --numjobs=%u "
		 "--iodepth=%u --iodepth_batch_submit=%u --iodepth_batch_complete_min=%u "
		 "--iodepth_batch_complete_max=%u --registerfiles=1 --fixedbufs=%d --random_generator=lfsr "
		 "--randrepeat=0 --gtod_reduce=1 --disk_util=0 %s --group_reporting --output-format=json "
		 "--name=peer",
		 reads->random ? "randread" : "read", reads->request_size, reads->jobs, reads->depth,
		 reads->depth, reads->batch, reads->depth, fixed_buffers, length);
}

static int read_report(int fd, struct fio_report *out)
{
	double requests, bytes, read_ms, job_ms, user_percent, system_percent;
	json_error_t error = {.text = "it cannot be read"};
	json_auto_t *report = lseek(fd, 0, SEEK_SET) == 0 ? json_loadfd(fd, 0, &error) : NULL;

	if (!report ||
	    json_unpack_ex(report, &error, 0, "{s:[{s:{s:F,s:F,s:F},s:F,s:F,s:F}]}", "jobs", "read",
			   "total_ios", &requests, "io_bytes", &bytes, "runtime", &read_ms, "job_runtime",
			   &job_ms, "usr_cpu", &user_percent, "sys_cpu", &system_percent) < 0)
		return dstor_fail(EBADMSG, "fio's report is not as expected: %s", error.text);

	/* The percentages are of job_runtime, which is summed over the jobs. */
	*out = (struct fio_report){requests, bytes, read_ms * 1e6,
				   (user_percent + system_percent) * job_ms * 1e4};
	return 0;
}

struct job_memory {
	unsigned count;
	int fds[FIO_JOBS_MAX];
};

static void job_memory_deinit(struct job_memory *memory)
{
	while (memory->count)
		close(memory->fds[--memory->count]);
}

/*
 * Huge pages can triple a disk's speed, and fio cannot ask for transparent ones. So each job reads into
 * memory that is made as a buffer of ours is, and for that it needs a section of its own.
 */
static int write_jobs(const struct fio_reads *reads, struct job_memory *memory, FILE *command)
{
	/* fio adds a page, to align its buffers. */
	uint64_t size = (uint64_t)reads->depth * reads->request_size + (uint64_t)getpagesize();

	while (memory->count < reads->jobs) {
		DSTOR_CLEANUP(dstor_memory_unmap) struct dstor_memory mapping = {0};
		int fd = dstor_memory_create(&mapping, "dsbench-fio", dstor_align_up(size, DSTOR_HUGE_PAGE));

		if (fd < 0)
			return fd;
		fprintf(command, "%s --numjobs=1 --iomem=mmapshared:/proc/%d/fd/%d --filename=%s",
			memory->count ? " --name=peer" : "", getpid(), fd, reads->path);
		memory->fds[memory->count++] = fd;
	}
	return 0;
}

static int make_command(const struct fio_reads *reads, const char *options, struct job_memory *memory,
			char **command)
{
	size_t size;
	FILE *text = open_memstream(command, &size);

	if (!text)
		return dstor_fail(ENOMEM, "out of memory");
	fputs(options, text);

	int r = write_jobs(reads, memory, text);

	return fclose(text) == 0 ? r : dstor_fail(ENOMEM, "out of memory");
}

static int run_command(const struct fio_reads *reads, const char *options, struct fio_report *report)
{
	DSTOR_CLEANUP(dstor_freep) char *command = NULL;
	DSTOR_CLEANUP(job_memory_deinit) struct job_memory memory = {0};
	DSTOR_CLEANUP(dstor_closep) int out = child_log_new();
	DSTOR_CLEANUP(dstor_closep) int log = child_log_new();
	char *arguments[ARGUMENTS_MAX] = {0};

	if (out < 0 || log < 0)
		return out < 0 ? out : log;

	int r = make_command(reads, options, &memory, &command);

	if (r < 0)
		return r;

	char *rest = command;

	for (size_t i = 0; rest && i < ARGUMENTS_MAX - 1; i++)
		arguments[i] = strsep(&rest, " ");

	pid_t pid = child_spawn(arguments, out, log);

	if (pid < 0)
		return pid;

	/* fio complains on either stream. */
	r = child_wait(pid, "fio");
	if (r < 0)
		return child_log_explain(lseek(log, 0, SEEK_END) > 0 ? log : out, r);
	return read_report(out, report);
}

int fio_run(const struct fio_reads *reads, char *method, size_t method_size, struct fio_report *report)
{
	write_options(reads, true, method, method_size);
	if (run_command(reads, method, report) >= 0)
		return 0;

	/* Registering buffers fails past the limit on locked memory. */
	write_options(reads, false, method, method_size);
	return run_command(reads, method, report);
}

int fio_check_installed(void)
{
	DSTOR_CLEANUP(dstor_closep) int log = child_log_new();
	char program[] = "fio", option[] = "--version";
	pid_t pid = log < 0 ? log : child_spawn((char *[]){program, option, NULL}, log, log);

	return pid < 0 ? pid : child_log_explain(log, child_wait(pid, "fio"));
}
