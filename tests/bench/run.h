/* Running dsbench, and reading what it prints. */
#pragma once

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

/* @report must still have each key in release-1.0/@name.txt, with that type or null. Gives @report. */
json_t *with_released_keys(const char *name, json_t *report);

/* The program must exit with @status, with @words on stderr and nothing on stdout. */
void assert_refused(struct test_result result, int status, const char *words);

void assert_contains(const char *text, const char *words);

/* What must be at @path, such as "total.latency_ns.p50". */
json_t *value_at(json_t *root, const char *path);
double number_at(json_t *root, const char *path);
const char *string_at(json_t *root, const char *path);
double round_of(json_t *row, const char *path, size_t round);
void assert_count(json_t *root, const char *path, uint64_t count);

/* Equal but for the digits that printing drops. */
void assert_close(double got, double want);

/* A file of random bytes. */
char *write_noise(const char *name, size_t size);

/* Skips the test unless its folder has O_DIRECT. */
void require_direct_reads(void);

/* A count from the suite's daemon, such as "daemon.requests". */
uint64_t daemon_count(const char *path);
