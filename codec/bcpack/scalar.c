/* The decoder that is written for reading: the framing, the tables and rANS. model/ has the rest. */
#include "base/util.h"
#include "codec/bcpack/decoders.h"
#include "codec/bcpack/model/sheet.h"
#include "codec/bcpack/model/wave.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Reading past the end gives zeros, and sets the flag that all readers of a stream share. */
struct reader {
	const uint8_t *next;
	size_t left;
	bool *corrupt;
};

struct tables {
	bool is_signed;
	struct bcpack_weights weights;
	struct bcpack_distribution plain[BCPACK_TABLE_INDICES][BCPACK_CONTEXTS];
	struct bcpack_distribution indices[2][BCPACK_CLASSES * BCPACK_LEVELS];
};

struct decoder {
	struct bcpack_wave wave;
	bool corrupt;
	struct tables tables[2];
	const struct tables *current;
	unsigned states[BCPACK_LANES];
	struct reader streams[BCPACK_GROUPS];
	struct bcpack_bits history[BCPACK_STEPS_MAX][BCPACK_LANES];
	uint8_t blocks[BCPACK_PATCH_BLOCKS_MAX * 16]; /* the used part of a patch, in tight rows */
};

static uint64_t read_number(struct reader *reader, unsigned size)
{
	uint64_t number = 0;

	if (reader->left < size) {
		*reader->corrupt = true;
		return 0;
	}
	for (unsigned i = 0; i < size; i++)
		number |= (uint64_t)*reader->next++ << 8 * i;
	reader->left -= size;
	return number;
}

static struct reader read_part(struct reader *reader, size_t size)
{
	struct reader part = {reader->next, dstor_min(size, reader->left), reader->corrupt};

	*reader->corrupt |= size > reader->left;
	reader->next += part.left;
	reader->left -= part.left;
	return part;
}

static void read_weights(struct reader *reader, enum bcpack_table table, struct bcpack_weights *all)
{
	for (unsigned i = 0; i < dstor_bcpack_table_weights(table); i++) {
		int8_t weight = (int8_t)read_number(reader, 1);

		bcpack_weights_of(all, table)[i] = weight;
		*reader->corrupt |= table < BCPACK_TABLE_INDICES && abs(weight) > BCPACK_FEATURE_WEIGHT_MAX;
	}
}

static struct bcpack_distribution read_distribution(struct reader *reader, enum bcpack_book book)
{
	struct bcpack_distribution distribution;
	uint64_t entry = read_number(reader, 1);

	if (entry != BCPACK_SPELLED)
		return dstor_bcpack_books[book][entry];

	memset(&distribution, 255, sizeof(distribution));
	for (unsigned symbol = 0; symbol + 1 < bcpack_book_symbols(book); symbol++) {
		distribution.last[symbol] = (uint8_t)read_number(reader, 1);
		*reader->corrupt |= symbol && distribution.last[symbol] < distribution.last[symbol - 1];
	}
	return distribution;
}

static void read_plain_table(struct reader *reader, enum bcpack_book book,
			     struct bcpack_distribution *contexts)
{
	uint64_t starts = read_number(reader, 2);

	for (unsigned context = 0; context < BCPACK_CONTEXTS; context++) {
		if (starts >> context & 1)
			contexts[context] = read_distribution(reader, book);
		else if (context)
			contexts[context] = contexts[context - 1];
	}
}

static void read_index_table(struct reader *reader, const struct bcpack_pass *pass,
			     struct bcpack_distribution *contexts)
{
	uint64_t depths = read_number(reader, BCPACK_CLASSES / 2);
	unsigned total = 0;

	for (unsigned class = 0; class < BCPACK_CLASSES; class ++) {
		struct bcpack_distribution *levels = &contexts[bcpack_index_context(class, 0)];
		unsigned count = 1U << (depths >> 4 * class & 15) >> 1;

		total += count;
		if (count > BCPACK_LEVELS || total > BCPACK_INDEX_CONTEXTS_MAX ||
		    (count && !pass->class_bits[class])) {
			*reader->corrupt = true;
			return;
		}
		for (unsigned level = 0; count && level < BCPACK_LEVELS; level++)
			levels[level] = level % (BCPACK_LEVELS / count)
						? levels[level - 1]
						: read_distribution(reader, pass->class_bits[class] - 2);
	}
}

static void read_tables(struct reader *reader, const struct bcpack_pass *pass, struct tables *tables)
{
	uint64_t is_signed = pass->type == BCPACK_PASS_BC4 ? read_number(reader, 1) : 0;
	uint64_t present = read_number(reader, 4);

	*reader->corrupt |= is_signed > 1 || present >> BCPACK_TABLES;

	/* What is not given has weights of 0, and gives every slot to symbol 0. */
	memset(tables, 255, sizeof(*tables));
	memset(&tables->weights, 0, sizeof(tables->weights));
	tables->is_signed = is_signed;

	for (unsigned table = 0; table < BCPACK_TABLES; table++) {
		if (!(present >> table & 1))
			continue;
		read_weights(reader, table, &tables->weights);
		if (table >= BCPACK_TABLE_INDICES)
			read_index_table(reader, pass, tables->indices[table - BCPACK_TABLE_INDICES]);
		else
			read_plain_table(reader, dstor_bcpack_table_book(table), tables->plain[table]);
	}
}

static struct reader *stream_of(struct decoder *decoder, unsigned lane)
{
	return &decoder->streams[lane / BCPACK_GROUP_LANES];
}

static void set_state(struct decoder *decoder, unsigned lane, unsigned state)
{
	if (state < BCPACK_STATE_MIN)
		state = state * 256 + (unsigned)read_number(stream_of(decoder, lane), 1);
	decoder->states[lane] = state;
}

static void read_symbols(struct bcpack_wave *wave, enum bcpack_table table, struct bcpack_question *questions)
{
	struct decoder *decoder = DSTOR_CONTAINER_OF(wave, struct decoder, wave);
	const struct bcpack_distribution *contexts =
		table < BCPACK_TABLE_INDICES ? decoder->current->plain[table]
					     : decoder->current->indices[table - BCPACK_TABLE_INDICES];

	for (unsigned lane = 0; lane < wave->geometry.lanes; lane++) {
		unsigned symbol = 0, state = decoder->states[lane], slot = state % 256;

		if (questions[lane].asked) {
			const uint8_t *last = contexts[questions[lane].context].last;

			for (unsigned i = 0; i < BCPACK_SYMBOLS_MAX; i++)
				symbol += slot > last[i];

			unsigned first = symbol ? last[symbol - 1] + 1U : 0;

			set_state(decoder, lane, state / 256 * (last[symbol] + 1 - first) + slot - first);
		}
		questions[lane].answer = (uint16_t)symbol;
	}
}

static void read_raw_bits(struct bcpack_wave *wave, struct bcpack_question *questions)
{
	struct decoder *decoder = DSTOR_CONTAINER_OF(wave, struct decoder, wave);

	for (unsigned lane = 0; lane < wave->geometry.lanes; lane++) {
		unsigned count = questions[lane].asked ? questions[lane].context : 0;

		questions[lane].answer = (uint16_t)(decoder->states[lane] % (1U << count));
		set_state(decoder, lane, decoder->states[lane] >> count);
	}
}

static struct bcpack_bits read_literal(struct decoder *decoder, unsigned lane)
{
	struct bcpack_bits bits = {0};

	for (unsigned word = 0; word < decoder->wave.pass->bytes / 8; word++)
		bits.words[word] = read_number(stream_of(decoder, lane), 8);
	return bits;
}

static struct bcpack_bits finish_block(struct decoder *decoder, unsigned step, unsigned lane,
				       const struct bcpack_block *block)
{
	const struct bcpack_geometry *geometry = &decoder->wave.geometry;
	unsigned steps_back = 1, from;

	switch (block->kind) {
	case BCPACK_KIND_LEFT:
		from = bcpack_left_lane(lane);
		break;
	case BCPACK_KIND_UP:
		from = lane;
		break;
	case BCPACK_KIND_FAR:
	case BCPACK_KIND_FAR_AGAIN:
		steps_back = block->far_steps;
		from = (lane - block->far_lanes) % BCPACK_LANES;
		break;
	case BCPACK_KIND_LITERAL:
		return read_literal(decoder, lane);
	default:
		return dstor_bcpack_join(decoder->wave.pass, decoder->current->is_signed, block);
	}

	if (!steps_back || steps_back > step || from >= geometry->lanes) {
		decoder->corrupt = true;
		return (struct bcpack_bits){0};
	}
	return decoder->history[step - steps_back][from];
}

static void decode_pass(struct decoder *decoder, size_t block_bytes, size_t offset)
{
	struct bcpack_wave *wave = &decoder->wave;
	const struct bcpack_geometry *geometry = &wave->geometry;

	dstor_bcpack_wave_start(wave);
	for (unsigned step = 0; step < geometry->steps && !decoder->corrupt; step++) {
		struct bcpack_bits *bits = decoder->history[step];
		struct bcpack_block blocks[BCPACK_LANES] = {0};

		dstor_bcpack_wave_step(wave, blocks);
		for (unsigned lane = 0; lane < geometry->lanes; lane++) {
			size_t row = dstor_bcpack_row(geometry, step, lane);
			size_t start =
				(row * geometry->columns + lane % geometry->columns) * block_bytes + offset;

			bits[lane] = finish_block(decoder, step, lane, &blocks[lane]);
			for (unsigned byte = 0; row < geometry->rows && byte < wave->pass->bytes; byte++)
				decoder->blocks[start + byte] =
					(uint8_t)(bits[lane].words[byte / 8] >> byte % 8 * 8);
		}
	}
}

static void decode_coded(struct decoder *decoder, struct reader *reader, const struct bcpack_format *format,
			 unsigned columns, unsigned rows)
{
	static const struct bcpack_coder coder = {read_symbols, read_raw_bits, NULL};
	struct bcpack_wave *wave = &decoder->wave;
	size_t sizes[BCPACK_GROUPS];

	wave->coder = &coder;
	wave->geometry = dstor_bcpack_geometry(columns, rows);
	for (unsigned i = 0; i < format->pass_count; i++)
		read_tables(reader, format->passes[i], &decoder->tables[i]);
	for (unsigned lane = 0; lane < wave->geometry.lanes; lane++) {
		decoder->states[lane] = (unsigned)read_number(reader, 2);
		decoder->corrupt |= decoder->states[lane] < BCPACK_STATE_MIN;
	}
	for (unsigned group = 0; group < BCPACK_GROUPS; group++)
		sizes[group] = read_number(reader, 2);
	for (unsigned group = 0; group < BCPACK_GROUPS; group++)
		decoder->streams[group] = read_part(reader, sizes[group]);

	for (unsigned i = 0; i < format->pass_count; i++) {
		decoder->current = &decoder->tables[i];
		wave->pass = format->passes[i];
		wave->weights = &decoder->current->weights;
		decode_pass(decoder, format->block_bytes, i * wave->pass->bytes);
	}

	for (unsigned lane = 0; lane < wave->geometry.lanes; lane++)
		decoder->corrupt |= decoder->states[lane] != BCPACK_STATE_MIN;
	for (unsigned group = 0; group < BCPACK_GROUPS; group++)
		decoder->corrupt |= decoder->streams[group].left > 0;
}

static void decode_patch(struct decoder *decoder, struct reader *reader, const struct bcpack_format *format,
			 struct bcpack_sheet sheet, const struct bcpack_patch *patch, uint8_t *dest)
{
	static const uint8_t zeros[16];
	uint64_t method = read_number(reader, 1);
	unsigned columns = (unsigned)read_number(reader, 1);
	unsigned rows = (unsigned)read_number(reader, 2);
	size_t block_bytes = format->block_bytes, stored_size = (size_t)columns * rows * block_bytes;
	const uint8_t *blocks = decoder->blocks;

	if (method > BCPACK_CODED || columns > patch->columns || rows > patch->rows ||
	    (method == BCPACK_CODED && reader->left >= stored_size))
		decoder->corrupt = true;
	else if (method == BCPACK_CODED)
		decode_coded(decoder, reader, format, columns, rows);
	else
		blocks = read_part(reader, stored_size).next;
	decoder->corrupt |= reader->left > 0;

	for (unsigned row = 0; row < patch->rows && !decoder->corrupt; row++) {
		for (unsigned column = 0; column < patch->columns; column++) {
			ssize_t number = bcpack_block_number(sheet, patch, column, row);
			bool is_used = row < rows && column < columns;

			if (number >= 0)
				memcpy(dest + number * block_bytes,
				       is_used ? blocks + (row * columns + column) * block_bytes : zeros,
				       block_bytes);
		}
	}
}

static ssize_t decode(void *memory, enum dstor_block_format block_format, const uint8_t *source, size_t size,
		      uint8_t *dest, size_t capacity)
{
	const struct bcpack_format *format = &dstor_bcpack_formats[block_format];
	struct decoder *decoder = memory;
	struct reader reader = {source, size, &decoder->corrupt};
	size_t written = 0;

	decoder->corrupt = false;
	if (read_number(&reader, 1) != (BCPACK_VERSION << 4 | block_format))
		return -EBADMSG;

	while (reader.left && !decoder->corrupt) {
		struct bcpack_sheet sheet;

		sheet.columns = (uint32_t)read_number(&reader, 2);
		sheet.blocks = (uint32_t)read_number(&reader, 4);
		if (!sheet.columns || !sheet.blocks)
			return -EBADMSG;
		if (sheet.blocks > (capacity - written) / format->block_bytes)
			return -ENOSPC;

		for (struct bcpack_patch patch = {0};
		     !decoder->corrupt && bcpack_next_patch(sheet, &patch);) {
			struct reader body =
				read_part(&reader, read_number(&reader, BCPACK_PATCH_SIZE_BYTES));

			decode_patch(decoder, &body, format, sheet, &patch, dest + written);
		}
		written += (size_t)sheet.blocks * format->block_bytes;
	}
	return decoder->corrupt ? -EBADMSG : (ssize_t)written;
}

const struct bcpack_decoder_level dstor_bcpack_scalar = {sizeof(struct decoder), decode};
