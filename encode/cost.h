/* A fixed model of how long a stream takes to load, so that an archive never depends on who packed it. */
#pragma once

#include "encode/choice.h"

/* Picoseconds of one core, to read and decode a stream that gives @size bytes. */
uint64_t dstor_cost_of_loading(const struct dstor_choice *choice, uint32_t size);

/* Picoseconds, for stages that a GPU runs. */
uint64_t dstor_cost_on_gpu(const struct dstor_choice *choice, uint32_t size);
