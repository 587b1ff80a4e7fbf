/* dstor_archive_closep(), for DSTOR_CLEANUP. */
#pragma once

#include "base/cleanup.h"

#include <dstor/archive.h>

DSTOR_DEFINE_CLEANUP(struct dstor_archive *, dstor_archive_close)
