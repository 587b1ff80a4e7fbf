/* The options that choose the engine under test: --host, --socket and --control. */
#pragma once

#include "base/cli.h"
#include "base/util.h"
#include "bench/host.h"

/* clang-format off */
#define HOST_OPTIONS \
	{"host", required_argument, NULL, 'H'}, {"socket", required_argument, NULL, 'S'}, \
	{"control", required_argument, NULL, 'K'}
/* clang-format on */

/* @option is one of those. */
static inline void host_take_option(struct host_choice *choice, int option, const char *text)
{
	static const char *const hosts[] = {"daemon", "embedded"};

	if (option == 'H')
		choice->embedded = dstor_cli_choice("--host", text, hosts, DSTOR_COUNT_OF(hosts));
	else if (option == 'S')
		choice->socket = text;
	else
		choice->control = text;
}

/* After the last option. */
static inline void host_refuse_conflicts(const struct host_choice *choice)
{
	if (choice->embedded && (choice->socket || choice->control))
		dstor_cli_usage_error("--host embedded takes neither --socket nor --control");
}
