/* Running dsbench, and reading what it prints. */
#pragma once

#include "tests/support/output.h"
#include "tests/support/process.h"
#include "tests/support/support.h"

#include <jansson.h>

#define DSBENCH(...) TEST_ARGS(DSBENCH_PATH, __VA_ARGS__)

/* As a suite's .init and .fini: a daemon that $DSTOR_SOCKET names. */
extern struct test_daemon suite_daemon;
void suite_daemon_start(void);
void suite_daemon_stop(void);

/* The program must succeed, and print one JSON value. That lives until the test ends. */
json_t *run_json(const char *const *arguments);

/* @report must still have the shape @name of release 1.0. Gives @report. */
json_t *with_released_keys(const char *name, json_t *report);

/* An element of the array at @path, such as "ratio.rounds". */
double round_of(json_t *row, const char *path, size_t round);

/* Equal but for the digits that printing drops. */
void assert_close(double got, double want);

/* A file of random bytes. */
char *write_noise(const char *name, size_t size);

/* Skips the test unless its folder has O_DIRECT. */
void require_direct_reads(void);

/* A count from the suite's daemon, such as "daemon.requests". */
uint64_t daemon_count(const char *path);
