#include <arm_neon.h>
#include <stdbool.h>

enum {
	GROUP_LANES = 4
};

typedef uint32_t words __attribute__((vector_size(16)));
typedef uint8_t bytes __attribute__((vector_size(16)));

static inline words shift_left(words values, words counts)
{
	return (words)vshlq_u32((uint32x4_t)values, (int32x4_t)counts);
}

static inline words shift_right(words values, words counts)
{
	return shift_left(values, -counts);
}

static inline unsigned lane_mask(words values)
{
	return vaddvq_u32((uint32x4_t)(values & (words){1, 2, 4, 8}));
}

static inline bool has_any(words values, uint32_t bits)
{
	return vmaxvq_u32((uint32x4_t)(values & bits)) != 0;
}

static inline words widen(const uint64_t *eight_bytes)
{
	return (words)vmovl_u16(vget_low_u16(vmovl_u8(vld1_u8((const uint8_t *)eight_bytes))));
}

static inline bytes shuffle_bytes(bytes values, bytes picks)
{
	return (bytes)vqtbl1q_u8((uint8x16_t)values, (uint8x16_t)picks);
}

static inline words permute(words values, words lanes)
{
	return (words)shuffle_bytes((bytes)values, (bytes)(lanes * 0x04040404 + 0x03020100));
}

static inline words look_up(const uint32_t *table, const uint32_t *indices)
{
	return (words){table[indices[0]], table[indices[1]], table[indices[2]], table[indices[3]]};
}

static inline bytes narrow(words values)
{
	return shuffle_bytes((bytes)values, (bytes){0, 4, 8, 12});
}

#include "codec/gdeflate/vector/rounds.h"

const struct gdeflate_blocks dstor_gdeflate_neon = {decode_stored, decode_coded};
