/* What the control socket says. Each function gives one line of JSON to free, or NULL without memory. */
#pragma once

#include "engine/engine.h"

#include <sys/types.h>

/* The reply to the @size bytes of @request, which the user @viewer sent. */
char *command_answer(struct dstor_engine *engine, uid_t viewer, const char *request, size_t size);

/* The reply that carries dstor_error_text(). */
char *command_refusal(void);
