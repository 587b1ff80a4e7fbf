/* The key "exports" of the configuration file. docs/exports.md specifies it. */
#pragma once

#include "base/setting.h"
#include "engine/export.h"

/* Looks up the names of users and groups, but touches no export. Release *@out, on failure too. */
int config_read_exports(const struct setting *object, struct dstor_exports **out);
