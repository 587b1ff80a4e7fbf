/* Running fio: direct reads of one file by its io_uring engine. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	FIO_JOBS_MAX = 4
};

struct fio_reads {
	const char *path; /* which has no space */
	bool random;
	uint32_t request_size;
	uint32_t jobs;
	uint32_t depth; /* of each job */
	uint32_t batch; /* the completions that a job waits for */
	uint64_t duration_ns;
	uint64_t size; /* if duration_ns is 0: this much of the file, once */
};

struct fio_report {
	double requests;
	double bytes;
	double elapsed_ns;
	double cpu_ns;
};

/* -ENOENT if it is not installed. */
int fio_check_installed(void);

/* Writes its options, but for the file and the memory, to @method. */
int fio_run(const struct fio_reads *reads, char *method, size_t method_size, struct fio_report *report);
