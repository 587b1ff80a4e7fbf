/* The destructors of the public handles, for DSTOR_CLEANUP. */
#pragma once

#include "base/cleanup.h"

#include <dstor/dstor.h>

DSTOR_DEFINE_CLEANUP(struct dstor *, dstor_disconnect)
DSTOR_DEFINE_CLEANUP(struct dstor_fence *, dstor_fence_destroy)
DSTOR_DEFINE_CLEANUP(struct dstor_queue *, dstor_queue_destroy)
