/* The numbers of codec/bcpack/format.h, and the buffers that vulkan/bcpack.c binds. */

const uint LANES = 128, GROUP_LANES = 32, GROUPS = LANES / GROUP_LANES;
const uint PATCH_HEADER_BYTES = 4, FRONT_ROWS_MIN = 32, STATE_MIN = 256;
const uint METHOD_STORED = 0, METHOD_CODED = 1;
const uint KIND_NEW = 0, KIND_LEFT = 1, KIND_UP = 2, KIND_FAR = 3, KIND_FAR_AGAIN = 4, KIND_LITERAL = 5;
const uint FAMILY_FAR = 3;
const uint TABLE_KIND = 0, TABLE_FAR_LANES = 1, TABLE_FAR_STEPS = 2, TABLE_MODE = 3, TABLE_PARITY = 6;
const uint TABLE_ENDPOINTS = 7, TABLE_INDICES = 23, TABLES = 25;
const uint CONTEXTS = 16, CLASSES = 16, LEVELS = 16, INDEX_CONTEXTS_MAX = 64, ESCAPE = 15;
const uint BOOK_4 = 0, BOOK_BUCKETS = 3, BOOKS = 4, SPELLED = 255;
const uint GREEN = 0, RED = 1, BLUE = 2, RANGE = 0, CENTRE = 1;
const int FEATURE_WEIGHT_MAX = 64, TAP_WEIGHT_BITS = 3, MIDDLE = 8, GAIN = (1 << 20) - 1, SPAN_MIN = 16;
const uint FIRST_SURPRISE = 224;
const uint VERDICT_DECODED = 1, VERDICT_CORRUPT = 2;

struct Patch {
	uint start, end;  /* of its body in the source */
	uint first_block; /* in the destination */
	uint pitch;
	uint blocks_left; /* from the first to the end of the sheet */
	uint columns, rows;
};

layout(binding = 0, std430) restrict readonly buffer Constants {
	uvec4 books[BOOKS * SPELLED];
	uvec4 positions[3];
	uvec2 stored_index[2][2];
	uint8_t classes[3][16], class_bits[CLASSES], parity_grades[16];
	uint8_t bucket_bases[16], bucket_raw_bits[16], surprises[16];
	uint8_t extent_grades[2][16], kind_families[16];
	uint8_t table_weights[TABLES], table_books[TABLES];
} constants;

layout(binding = 1, std430) restrict readonly buffer Patches { Patch patches[]; };
layout(binding = 2, std430) restrict readonly buffer Source { uint8_t source[]; };
layout(binding = 3, std430) restrict coherent buffer Destination { uvec2 destination[]; };
layout(binding = 4, std430) restrict writeonly buffer Verdicts { uint verdicts[]; };

Patch job;
uint lane;
bool corrupt; /* as far as this invocation has seen */

/* Past the patch this repeats its last byte. Whoever reads there finds out by comparing positions later. */
uint byte_at(uint position)
{
	return uint(source[min(position, job.end - 1)]);
}

uint u16_at(uint position)
{
	return byte_at(position) | byte_at(position + 1) << 8;
}

uint u32_at(uint position)
{
	return u16_at(position) | u16_at(position + 2) << 16;
}

uvec2 u64_at(uint position)
{
	return uvec2(u32_at(position), u32_at(position + 4));
}

uint byte_of(uint word, uint number)
{
	return word >> 8 * number & 255;
}

int mean(int a, int b)
{
	return (a + b + 1) >> 1;
}

/* The number nearest to 0 that equals @value modulo 256. */
int wrap(int value)
{
	return bitfieldExtract(value, 0, 8);
}

int unfold(uint folded)
{
	return int(folded >> 1) ^ -int(folded & 1);
}
