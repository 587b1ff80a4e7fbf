/* Each takes the arguments from its own name on, and gives 0 or a negative errno. Wrong usage exits. */
#pragma once

#include <stdint.h>

int command_read(int argc, char **argv);
int command_load(int argc, char **argv);
int command_codec(int argc, char **argv);
int command_compare(int argc, char **argv);

/* The value of --duration, in nanoseconds. */
uint64_t parse_duration(const char *text);

extern const char dsbench_help[];
