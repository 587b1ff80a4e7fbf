#pragma once

#include "vulkan/decode/kernel.h"

/* A task for each tile. It writes one run, at any alignment. */
extern const struct dstor_gpu_codec dstor_gpu_gdeflate;
