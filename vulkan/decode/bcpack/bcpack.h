/* bcpack in compute shaders, one kernel for each format. */
#pragma once

#include "vulkan/decode/kernel.h"

extern const struct dstor_gpu_codec dstor_gpu_bcpack;
