/* The little of Criterion that these tests use, for a build that has only libc. Tests run before main(). */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define Test(suite, name)                                                   \
	static void suite##_##name(void);                                   \
	__attribute__((constructor)) static void run_##suite##_##name(void) \
	{                                                                   \
		fputs(#suite "::" #name "\n", stderr);                      \
		suite##_##name();                                           \
	}                                                                   \
	static void suite##_##name(void)

#define cr_assert_fail(...) \
	(fprintf(stderr, __VA_ARGS__), fprintf(stderr, "\nat %s:%d\n", __FILE__, __LINE__), exit(1))
#define cr_assert(condition, ...) ((condition) ? (void)0 : cr_assert_fail(__VA_ARGS__))
#define cr_skip_test(...) cr_assert_fail(__VA_ARGS__)
