#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char error_text[DSTOR_ERROR_TEXT_MAX];

__attribute__((format(printf, 1, 0))) static void record(const char *format, va_list arguments)
{
	/* An argument may be the old text. */
	char text[sizeof(error_text)];

	vsnprintf(text, sizeof(text), format, arguments);
	memcpy(error_text, text, strlen(text) + 1);
}

void dstor_error_set(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	record(format, arguments);
	va_end(arguments);
}

int dstor_error_set_errno(const char *format, ...)
{
	int code = errno;
	va_list arguments;

	va_start(arguments, format);
	record(format, arguments);
	va_end(arguments);

	errno = code;
	dstor_error_set("%s: %m", error_text);
	return code;
}

const char *dstor_error_text(void)
{
	return error_text;
}
