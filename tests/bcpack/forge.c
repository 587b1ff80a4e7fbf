#include "tests/bcpack/forge.h"

#include "codec/bcpack/encoder/output.h"
#include "codec/bcpack/model/wave.h"

#include "base/util.h"
#include "tests/support/support.h"

enum {
	READS_MAX = 80 * BCPACK_STEPS_MAX * BCPACK_GROUP_LANES * 2,
	STREAM_MAX = 1 << 20,
};

/* A symbol has slots. Raw bits have none, and a literal's byte has no bits either. */
struct read {
	uint8_t lane, bits, value;
	uint16_t slots;
};

struct forge {
	struct bcpack_wave wave;
	uint64_t *random;
	struct bcpack_output output;
	struct bcpack_weights weights;
	struct bcpack_distribution contexts[BCPACK_TABLES][BCPACK_CLASSES * BCPACK_LEVELS];
	enum bcpack_table latest;
	struct read reads[BCPACK_GROUPS][READS_MAX];
	size_t read_counts[BCPACK_GROUPS];
};

static unsigned below(struct forge *forge, unsigned limit)
{
	return (unsigned)test_random_below(forge->random, limit);
}

/* Each is set one time in four. */
static unsigned sparse_bits(struct forge *forge, unsigned count)
{
	unsigned half = below(forge, 1U << count);

	return half & below(forge, 1U << count);
}

/* The tables of repeats are flat and their answers are chosen, since most distances would be invalid. */
static bool is_chosen(enum bcpack_table table)
{
	return table <= BCPACK_TABLE_FAR_STEPS;
}

static struct bcpack_distribution put_distribution(struct forge *forge, enum bcpack_book book, bool is_flat)
{
	struct bcpack_distribution distribution;
	unsigned count = bcpack_book_symbols(book), entry = below(forge, BCPACK_SPELLED), last = 0;

	if (!is_flat && below(forge, 2)) {
		bcpack_put_number(&forge->output, entry, 1);
		return dstor_bcpack_books[book][entry];
	}
	memset(&distribution, 255, sizeof(distribution));
	for (unsigned symbol = 0; symbol + 1 < count; symbol++) {
		last += below(forge, 4) ? 0 : below(forge, 256);
		distribution.last[symbol] =
			(uint8_t)(is_flat ? 256 * (symbol + 1) / count - 1 : dstor_min(last, 255));
	}
	bcpack_put_number(&forge->output, BCPACK_SPELLED, 1);
	bcpack_put_bytes(&forge->output, distribution.last, count - 1);
	return distribution;
}

static void put_plain_table(struct forge *forge, enum bcpack_table table)
{
	struct bcpack_distribution *contexts = forge->contexts[table];
	unsigned starts = is_chosen(table) ? 1 : sparse_bits(forge, BCPACK_CONTEXTS);

	bcpack_put_number(&forge->output, starts, 2);
	for (unsigned context = 0; context < BCPACK_CONTEXTS; context++) {
		if (starts >> context & 1)
			contexts[context] =
				put_distribution(forge, dstor_bcpack_table_book(table), is_chosen(table));
		else if (context)
			contexts[context] = contexts[context - 1];
	}
}

static void put_index_table(struct forge *forge, enum bcpack_table table)
{
	const uint8_t *class_bits = forge->wave.pass->class_bits;
	unsigned counts[BCPACK_CLASSES], left = 16 * (1 + below(forge, 4));
	uint64_t depths = 0;

	for (unsigned i = 0, first = below(forge, BCPACK_CLASSES); i < BCPACK_CLASSES; i++) {
		unsigned class = (first + i) % BCPACK_CLASSES,
			 depth = class_bits[class] ? below(forge, 6) : 0;

		while (1U << depth >> 1 > left)
			depth--;
		left -= counts[class] = 1U << depth >> 1;
		depths |= (uint64_t)depth << 4 * class;
	}
	bcpack_put_number(&forge->output, (uint32_t)depths, 4);
	bcpack_put_number(&forge->output, depths >> 32, 4);
	for (unsigned class = 0; class < BCPACK_CLASSES; class ++) {
		struct bcpack_distribution *levels = &forge->contexts[table][bcpack_index_context(class, 0)];

		for (unsigned level = 0; counts[class] && level < BCPACK_LEVELS; level++)
			levels[level] = level % (BCPACK_LEVELS / counts[class])
						? levels[level - 1]
						: put_distribution(forge, class_bits[class] - 2, false);
	}
}

static void put_tables(struct forge *forge)
{
	uint32_t present = (1U << BCPACK_TABLES) - 1 -
			   (sparse_bits(forge, BCPACK_TABLES - BCPACK_TABLE_MODE) << BCPACK_TABLE_MODE);

	memset(forge->contexts, 255, sizeof(forge->contexts));
	memset(&forge->weights, 0, sizeof(forge->weights));
	if (forge->wave.pass->type == BCPACK_PASS_BC4)
		bcpack_put_number(&forge->output, below(forge, 2), 1);
	bcpack_put_number(&forge->output, present, 4);
	for (; present; present &= present - 1) {
		enum bcpack_table table = __builtin_ctz(present);
		int limit = table < BCPACK_TABLE_INDICES ? BCPACK_FEATURE_WEIGHT_MAX : 128;

		for (unsigned i = 0; i < dstor_bcpack_table_weights(table); i++) {
			int8_t *weight = &bcpack_weights_of(&forge->weights, table)[i];

			*weight = (int8_t)(below(forge, 2) ? (int)below(forge, 2 * limit + 1) - limit
							   : ((int)below(forge, 3) - 1) * limit);
			bcpack_put_bytes(&forge->output, weight, 1);
		}
		if (table < BCPACK_TABLE_INDICES)
			put_plain_table(forge, table);
		else
			put_index_table(forge, table);
	}
}

static void note(struct forge *forge, struct read read)
{
	size_t group = read.lane / BCPACK_GROUP_LANES;

	if (forge->read_counts[group] == READS_MAX)
		abort();
	forge->reads[group][forge->read_counts[group]++] = read;
}

/* Whole groups go without new blocks, so that the vector decoders pass over them. */
static void choose_kinds(struct forge *forge, struct bcpack_question *questions)
{
	struct bcpack_wave *wave = &forge->wave;
	unsigned lanes = wave->geometry.lanes;
	unsigned busy_groups = below(forge, 1 << BCPACK_GROUPS), rarity = 1U << below(forge, 6);

	FOR_EACH_LANE(wave, i) {
		const struct bcpack_lane *lane = &wave->lanes[i];
		const struct bcpack_summary *from =
			lane->left->kind_family == dstor_bcpack_kind_families[BCPACK_KIND_FAR] ? lane->left
											       : lane->up;
		bool is_new = (busy_groups >> i / BCPACK_GROUP_LANES & 1) && !below(forge, rarity);
		unsigned kind = is_new ? BCPACK_KIND_NEW : 1 + below(forge, BCPACK_KIND_FAR_AGAIN);

		if (!is_new && (!wave->step || !below(forge, 16)))
			kind = below(forge, 4) && !wave->step ? BCPACK_KIND_NEW
							      : BCPACK_KIND_LITERAL + below(forge, 3);
		if ((kind == BCPACK_KIND_LEFT && bcpack_left_lane(i) >= lanes) ||
		    (kind == BCPACK_KIND_FAR_AGAIN &&
		     (!from->far_steps || (i - from->far_lanes) % BCPACK_LANES >= lanes)))
			kind = BCPACK_KIND_UP;
		if (kind == BCPACK_KIND_FAR) {
			lane->block->far_lanes = (i - below(forge, lanes)) % BCPACK_LANES;
			lane->block->far_steps = (uint8_t)(1 + below(forge, wave->step));
		}
		questions[i].answer = (uint16_t)kind;
	}
}

static void draw_symbols(struct bcpack_wave *wave, enum bcpack_table table, struct bcpack_question *questions)
{
	struct forge *forge = DSTOR_CONTAINER_OF(wave, struct forge, wave);

	forge->latest = table;
	if (table == BCPACK_TABLE_KIND)
		choose_kinds(forge, questions);
	FOR_EACH_LANE(wave, i) {
		unsigned symbol = questions[i].asked && is_chosen(table) ? questions[i].answer : 0;

		if (questions[i].asked) {
			const uint8_t *last = forge->contexts[table][questions[i].context].last;

			for (unsigned slot = below(forge, 256); !is_chosen(table) && slot > last[symbol];)
				symbol++;

			unsigned first = symbol ? last[symbol - 1] + 1U : 0;

			note(forge, (struct read){(uint8_t)i, 0, (uint8_t)first,
						  (uint16_t)(last[symbol] + 1 - first)});
		}
		questions[i].answer = (uint16_t)symbol;
	}
}

static void draw_raw_bits(struct bcpack_wave *wave, struct bcpack_question *questions)
{
	struct forge *forge = DSTOR_CONTAINER_OF(wave, struct forge, wave);

	FOR_EACH_LANE(wave, i) {
		uint8_t bits = questions[i].asked ? questions[i].context : 0;
		unsigned number = is_chosen(forge->latest) ? questions[i].answer : below(forge, 256);

		questions[i].answer = (uint16_t)(number % (1U << bits));
		if (bits)
			note(forge, (struct read){(uint8_t)i, bits, (uint8_t)questions[i].answer, 0});
	}
}

static void draw_pass(struct forge *forge)
{
	struct bcpack_wave *wave = &forge->wave;

	put_tables(forge);
	for (dstor_bcpack_wave_start(wave); wave->step < wave->geometry.steps;) {
		struct bcpack_block blocks[BCPACK_LANES] = {0};

		dstor_bcpack_wave_step(wave, blocks);
		FOR_EACH_LANE(wave, i)
			for (unsigned n = 0; blocks[i].kind == BCPACK_KIND_LITERAL && n < wave->pass->bytes;
			     n++)
				note(forge, (struct read){(uint8_t)i, 0, (uint8_t)below(forge, 256), 0});
	}
}

/* Undoes a group's reads from the last on. Gives the start of the bytes, which end at @next. */
static uint8_t *unread(const struct read *reads, size_t count, unsigned *states, uint8_t *next)
{
	while (count--) {
		struct read read = reads[count];
		unsigned *state = &states[read.lane];

		if (!read.slots && !read.bits) {
			*--next = read.value;
			continue;
		}
		if (*state >= (read.slots ? 256U * read.slots : 65536U >> read.bits)) {
			*--next = (uint8_t)*state;
			*state >>= 8;
		}
		*state = read.slots ? *state / read.slots * 256 + read.value + *state % read.slots
				    : *state << read.bits | read.value;
	}
	return next;
}

static void put_streams(struct forge *forge)
{
	static uint8_t bytes[BCPACK_GROUPS * READS_MAX];
	uint8_t *starts[BCPACK_GROUPS + 1] = {[BCPACK_GROUPS] = bytes + sizeof(bytes)};
	unsigned states[BCPACK_LANES];

	for (unsigned lane = 0; lane < BCPACK_LANES; lane++)
		states[lane] = BCPACK_STATE_MIN;
	for (unsigned group = BCPACK_GROUPS; group--;)
		starts[group] =
			unread(forge->reads[group], forge->read_counts[group], states, starts[group + 1]);
	FOR_EACH_LANE(&forge->wave, i)
		bcpack_put_number(&forge->output, states[i], 2);
	for (unsigned group = 0; group < BCPACK_GROUPS; group++)
		bcpack_put_number(&forge->output, starts[group + 1] - starts[group], 2);
	bcpack_put_bytes(&forge->output, starts[0], starts[BCPACK_GROUPS] - starts[0]);
}

struct forged forge_stream(enum dstor_block_format format, unsigned columns, unsigned rows, uint64_t *random)
{
	enum {
		HEAD = 1 + BCPACK_SHEET_HEADER_BYTES + BCPACK_PATCH_SIZE_BYTES + BCPACK_PATCH_HEADER_BYTES
	};
	static const struct bcpack_coder coder = {draw_symbols, draw_raw_bits, NULL};
	static struct forge forge;
	static uint8_t stream[STREAM_MAX];
	struct bcpack_output head = {stream, 0, HEAD};
	size_t size = (size_t)columns * rows * dstor_bcpack_block_bytes(format);

	forge.wave = (struct bcpack_wave){
		.coder = &coder, .weights = &forge.weights, .geometry = dstor_bcpack_geometry(columns, rows)};
	forge.random = random;
	forge.output = (struct bcpack_output){stream, HEAD, sizeof(stream)};
	memset(forge.read_counts, 0, sizeof(forge.read_counts));
	for (unsigned i = 0; i < dstor_bcpack_formats[format].pass_count; i++) {
		forge.wave.pass = dstor_bcpack_formats[format].passes[i];
		draw_pass(&forge);
	}
	put_streams(&forge);

	bcpack_put_number(&head, BCPACK_VERSION << 4 | format, 1);
	bcpack_put_number(&head, columns, 2);
	bcpack_put_number(&head, columns * rows, 4);
	bcpack_put_number(&head, forge.output.size - HEAD + BCPACK_PATCH_HEADER_BYTES, 4);
	bcpack_put_number(&head, BCPACK_CODED, 1);
	bcpack_put_number(&head, columns, 1);
	bcpack_put_number(&head, rows, 2);

	return (struct forged){stream, forge.output.size, size, forge.output.size - HEAD < size};
}
