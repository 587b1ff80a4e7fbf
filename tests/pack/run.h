/* dspack as a user runs it. */
#pragma once

#include "tests/support/output.h"
#include "tests/support/process.h"
#include "tests/support/support.h"

#include <jansson.h>
#include <string.h>

#define DSPACK(...) TEST_ARGS("pack/dspack", __VA_ARGS__)

/* Runs dspack, which must exit with @status and have @words in its messages. */
#define run_dspack(status, words, ...) run_check(test_run(DSPACK(__VA_ARGS__)), (status), (words), __LINE__)
struct test_result run_check(struct test_result result, int status, const char *words, int line);

/* A suite's .init and .fini. They provide the value for --host, as $DSTOR_TEST_HOST asks. */
void run_host_start(void);
void run_host_stop(void);
extern const char *run_host;

char *run_write_text(const char *name, const char *text);

/* A DDS file of 2x2 texels of R8G8B8A8_UNORM, without mips. */
char *run_write_texture(const char *name);

/* The "assets" of `dspack list --json`, which last until the next call; and their names, a line each. */
json_t *run_list(const char *archive);
char *run_list_names(const char *archive);

/* The names in a folder, hidden ones too: sorted, a line each. */
char *run_folder_names(const char *path);

/* From here on, this process and its children see file systems that lack O_TMPFILE. */
void run_without_unnamed_files(void);
