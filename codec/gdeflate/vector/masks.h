/* By a mask of up to 8 lanes: byte tables that move values between those lanes and a list. */
#pragma once

#include <stdint.h>

#define MASK_RANK(mask, lane) ((uint64_t)__builtin_popcount((mask) & ((1 << (lane)) - 1)))
#define RANK_BYTE(mask, lane) (MASK_RANK(mask, lane) << 8 * (lane))
#define PICK_BYTE(mask, lane) ((uint64_t)((mask) >> (lane)&1) * (lane) << 8 * MASK_RANK(mask, lane))

#define FOR_MASK(f, m) (f(m, 1) | f(m, 2) | f(m, 3) | f(m, 4) | f(m, 5) | f(m, 6) | f(m, 7))
#define FOR_4(f, m) FOR_MASK(f, m), FOR_MASK(f, (m) + 1), FOR_MASK(f, (m) + 2), FOR_MASK(f, (m) + 3)
#define FOR_16(f, m) FOR_4(f, m), FOR_4(f, (m) + 4), FOR_4(f, (m) + 8), FOR_4(f, (m) + 12)
#define FOR_64(f, m) FOR_16(f, m), FOR_16(f, (m) + 16), FOR_16(f, (m) + 32), FOR_16(f, (m) + 48)
#define FOR_256(f) FOR_64(f, 0), FOR_64(f, 64), FOR_64(f, 128), FOR_64(f, 192)

/* Byte n is how many of the mask's lanes come before lane n. */
static const uint64_t mask_ranks[256] = {FOR_256(RANK_BYTE)};

/* Byte n is the mask's n-th lane. */
static const uint64_t mask_picks[256] = {FOR_256(PICK_BYTE)};
