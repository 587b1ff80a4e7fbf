/* The inverse of dstor_bcpack_join(). */
#pragma once

#include "codec/bcpack/model/block.h"

/* Gives a block of the kind NEW, or LITERAL if @bits have a reserved mode. */
struct bcpack_block dstor_bcpack_split(const struct bcpack_pass *pass, bool is_signed,
				       struct bcpack_bits bits);
