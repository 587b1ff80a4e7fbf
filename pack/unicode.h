/* Unicode spells a name such as "é" in two ways. Editors write it composed, and macOS often decomposed. */
#pragma once

#include <string.h>
#include <utf8proc.h>

/* A copy of @name: in the composed form, NFC, if it is UTF-8. NULL without memory. */
static inline char *pack_compose(const char *name)
{
	return (char *)utf8proc_NFC((const utf8proc_uint8_t *)name) ?: strdup(name);
}
