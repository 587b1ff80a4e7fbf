/* The names of codec/bcpack/format.h, the tables that constants.c hands over, and the format's arithmetic. */

const uint LANES = 128, GROUP_LANES = 32, GROUPS = LANES / GROUP_LANES;
const uint STATE_MIN = 256;
const uint KIND_NEW = 0, KIND_LEFT = 1, KIND_FAR = 3, KIND_LITERAL = 5, FAMILY_FAR = 3;
const uint TABLE_KIND = 0, TABLE_FAR_LANES = 1, TABLE_FAR_STEPS = 2, TABLE_MODE = 3, TABLE_SHAPE_HIGH = 4;
const uint TABLE_SHAPE_LOW = 5, TABLE_PARITY = 6, TABLE_ENDPOINTS = 7, TABLE_INDICES = 23, TABLES = 25;
const uint CONTEXTS = 16, CLASSES = 16, LEVELS = 16, INDEX_CONTEXTS_MAX = 64, SYMBOLS_MAX = 16;
const uint BOOKS = 4, SPELLED = 255, RAMPS = 3, MODES_MAX = 14, RUNS_MAX = 25;
const uint GREEN = 0, RED = 1, BLUE = 2, ALPHA = 3, RANGE = 0, CENTRE = 1, PARITY_SHARED = 2;
const int FEATURE_WEIGHT_MAX = 64, TAP_WEIGHT_BITS = 3, MIDDLE = 8;
const int GAIN = (1 << 20) - 1, SPAN_MIN = 16, EXTENT_MAX = 64;
const int OPAQUE = 255, FIRST_SURPRISE = 224, SURPRISE_BIAS = 128;

#define BC1 1
#define BC2 2
#define BC3 3
#define BC4 4
#define BC5 5
#define BC6H 6
#define BC7 7

const uint PASS_BC1 = 0, PASS_COLOUR = 1, PASS_NIBBLES = 2, PASS_BC4 = 3, PASS_BC6H = 4, PASS_BC7 = 5;

const uint FIRST_PASS = FORMAT == BC1	 ? PASS_BC1
			: FORMAT == BC2	 ? PASS_NIBBLES
			: FORMAT == BC6H ? PASS_BC6H
			: FORMAT == BC7	 ? PASS_BC7
					 : PASS_BC4;
const uint LAST_PASS = FORMAT == BC2 || FORMAT == BC3 ? PASS_COLOUR : FIRST_PASS;
const uint PASSES = FORMAT == BC2 || FORMAT == BC3 || FORMAT == BC5 ? 2 : 1;
const bool IS_BPTC = FORMAT >= BC6H;
const uint PASS_BYTES = IS_BPTC ? 16 : 8, BLOCK_BYTES = PASSES * PASS_BYTES;
const uint SETS = FORMAT == BC7 ? 2 : 1, SUBSETS = FORMAT == BC7 ? 3 : FORMAT == BC6H ? 2 : 1;
const uint MODES = FORMAT == BC7 ? 8 : FORMAT == BC6H ? MODES_MAX : 1;
const int SCALE_BITS = FORMAT == BC6H ? 16 : 8, SCALE_MASK = (1 << SCALE_BITS) - 1;

/* The pass at hand. Its type is a constant wherever it is read, once the calls are inlined. */
uint pass, pass_number;
uint lane;
bool corrupt; /* as far as this invocation has seen */

uint pass_channels()
{
	return pass == PASS_NIBBLES ? 0 : pass == PASS_BC4 ? 1 : pass == PASS_BC7 ? 4 : 3;
}

/* The most that a rank has. */
uint pass_rank_bits()
{
	return pass <= PASS_COLOUR ? 2 : pass == PASS_BC4 ? 3 : 4;
}

/* struct dstor_bc_mode, up to its layout. */
struct Mode {
	uint8_t prefix;
	int8_t prefix_bits, subsets, bits[4], index_bits[2], shape_bits, parity, deltas;
	int8_t family, shape_family, parity_family;
};

struct Pass {
	uint ranks[RAMPS * SYMBOLS_MAX];
	int8_t classes[RAMPS * 16], class_bits[CLASSES], class_ramps[CLASSES], parity_grades[16];
};

/* constants.h explains them. */
layout(buffer_reference, std430, buffer_reference_align = 16) restrict readonly buffer Constants {
	uvec4 books[BOOKS * SPELLED];
	uvec4 partitions[128];
	uint runs[RUNS_MAX * MODES_MAX];
	int gains[256];
	Pass passes[2];
	int8_t raw_bits[17 * SYMBOLS_MAX], bucket_bases[SYMBOLS_MAX], surprises[SYMBOLS_MAX];
	int8_t extent_grades[EXTENT_MAX + 1], coarse_surprises[16], kind_families[16], parities[16];
	int8_t table_weights[TABLES], table_books[TABLES];
	Mode modes[MODES_MAX];
};

#define constants Constants(batch.constants)

/* Copies of those that every step needs. NVIDIA loads signed bytes with one instruction less. */
shared int8_t raw_bits[(SCALE_BITS + 1) * SYMBOLS_MAX], bucket_bases[SYMBOLS_MAX], surprises[SYMBOLS_MAX];
shared int8_t coarse_surprises[16], kind_families[16], parities[16], parity_grades[16];
shared int8_t extent_grades[EXTENT_MAX + 1], classes[RAMPS * 16];
shared int8_t positions[RAMPS * SYMBOLS_MAX];
shared Mode modes[MODES];

void copy_constants()
{
	[[dont_unroll]] for (uint i = lane; i < raw_bits.length(); i += LANES)
		raw_bits[i] = constants.raw_bits[i];
	if (lane <= EXTENT_MAX)
		extent_grades[lane] = constants.extent_grades[lane];
	if (lane < RAMPS * 16) {
		classes[lane] = constants.passes[pass_number].classes[lane];
		positions[lane] = int8_t(constants.passes[pass_number].ranks[lane]);
	}
	if (lane < 16) {
		surprises[lane] = constants.surprises[lane];
		bucket_bases[lane] = constants.bucket_bases[lane];
		kind_families[lane] = constants.kind_families[lane];
		parity_grades[lane] = constants.passes[pass_number].parity_grades[lane];
	}
#if FORMAT >= BC6H
	if (lane < 16) {
		coarse_surprises[lane] = constants.coarse_surprises[lane];
		parities[lane] = constants.parities[lane];
	}
	if (lane < MODES)
		modes[lane] = constants.modes[lane];
#endif
}

uint byte_of(uint word, uint number)
{
	return bitfieldExtract(word, 8 * int(number), 8);
}

ivec4 bytes_of(uint word)
{
	return ivec4(byte_of(word, 0), byte_of(word, 1), byte_of(word, 2), byte_of(word, 3));
}

uint word_of(ivec4 bytes)
{
	return uint(bytes.x + (bytes.y << 8) + (bytes.z << 16) + (bytes.w << 24));
}

int mean(int a, int b)
{
	return (a + b + 1) >> 1;
}

/* The number nearest to 0 that equals @value modulo 2^SCALE_BITS. */
int wrap(int value)
{
	return bitfieldExtract(value, 0, SCALE_BITS);
}

int unfold(uint folded)
{
	return int(folded >> 1) ^ -int(folded & 1);
}
