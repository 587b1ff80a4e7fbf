/* Each takes the arguments from its own name on, and gives 0 or a negative errno. Wrong usage exits. */
#pragma once

int command_read(int argc, char **argv);
int command_load(int argc, char **argv);
int command_codec(int argc, char **argv);
int command_encode(int argc, char **argv);
int command_gpu(int argc, char **argv);
int command_compare(int argc, char **argv);
int command_queues(int argc, char **argv);
int command_soak(int argc, char **argv);
int command_stream(int argc, char **argv);
int command_sweep(int argc, char **argv);

extern const char dsbench_help[];
