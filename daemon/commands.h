/* What the control socket says. Each function gives one line of JSON to free, or NULL without memory. */
#pragma once

#include "engine/engine.h"

#include <stdbool.h>
#include <sys/types.h>

/* The line that comes before a trace's blocks. */
#define COMMAND_TRACE_REPLY "{\"trace\":true}\n"

/* The reply to @viewer's @request of @size bytes. One for a trace gets none, and sets *@wants_trace. */
char *command_answer(struct dstor_engine *engine, uid_t viewer, const char *request, size_t size,
		     bool *wants_trace);

/* The reply that carries dstor_error_text(). */
char *command_refusal(void);
