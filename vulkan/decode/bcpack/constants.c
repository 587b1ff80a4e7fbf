#include "vulkan/decode/bcpack/constants.h"

#include "base/util.h"

#include <string.h>

#define COPY(to, from) memcpy(to, from, sizeof(to))

static void fill_pass(struct dstor_gpu_bcpack_pass *out, const struct bcpack_pass *pass)
{
	bool is_ordered = pass->modes[0].parity == DSTOR_BC_PARITY_ORDER;

	for (unsigned ramp = 0; ramp < DSTOR_COUNT_OF(out->ranks) && pass->ramp_bits[ramp]; ramp++) {
		for (unsigned rank = 0; rank < 1U << pass->ramp_bits[ramp]; rank++) {
			unsigned low_first = is_ordered ? pass->stored_index[ramp][0][rank] : rank;
			unsigned high_first = is_ordered ? pass->stored_index[ramp][1][rank] : rank;

			out->ranks[ramp][rank] =
				pass->positions[ramp][rank] | low_first << 8 | high_first << 12;
		}
		for (size_t grade = 0; grade < sizeof(pass->classes[ramp]); grade++)
			out->class_ramps[pass->classes[ramp][grade]] = (uint8_t)ramp;
	}
	COPY(out->classes, pass->classes);
	COPY(out->class_bits, pass->class_bits);
	COPY(out->parity_grades, pass->parity_grades);
}

static void fill_modes(struct dstor_gpu_bcpack_constants *out, const struct bcpack_pass *pass)
{
	for (unsigned mode = 0; mode < pass->mode_count; mode++) {
		COPY(out->modes[mode], &pass->modes[mode]);
		for (unsigned i = DSTOR_BC_RUNS_MAX, count = 0; i--;) {
			struct dstor_bc_run run = pass->modes[mode].layout[i];

			if (run.count && run.field < DSTOR_BC_FIELD_SHAPE)
				out->runs[count++][mode] = (run.field / DSTOR_BC_CHANNELS * 16 + run.first) |
							   run.count << 8 |
							   run.field % DSTOR_BC_CHANNELS << 16;
		}
	}
}

static void fill_partitions(struct dstor_gpu_bcpack_constants *out)
{
	for (size_t i = 0; i < DSTOR_COUNT_OF(out->partitions); i++) {
		for (unsigned pixel = 0; pixel < DSTOR_BC_PIXELS; pixel++)
			out->partitions[i][pixel / 8] |= (dstor_bc_partitions[i] >> 2 * pixel & 3)
							 << pixel % 8 * 4;
		out->partitions[i][2] = dstor_bc_anchors[0][i] | dstor_bc_anchors[1][i] << 8;
	}
}

static void fill_buckets(struct dstor_gpu_bcpack_constants *out)
{
	COPY(out->bucket_bases, dstor_bcpack_buckets.base);
	for (unsigned i = 0; i < BCPACK_SYMBOLS_MAX; i++)
		out->surprises[i] = (int8_t)(dstor_bcpack_surprises[i] - 128);
	for (size_t bits = 0; bits < DSTOR_COUNT_OF(out->raw_bits); bits++) {
		COPY(out->raw_bits[bits], dstor_bcpack_buckets.raw_bits);
		out->raw_bits[bits][BCPACK_ESCAPE] = (uint8_t)bits;
	}
}

void dstor_gpu_bcpack_fill_constants(const struct dstor_gpu_kernel *kernel, void *constants)
{
	const struct bcpack_format *format = &dstor_bcpack_formats[kernel->variant];
	struct dstor_gpu_bcpack_constants *out = constants;

	COPY(out->books, dstor_bcpack_books);
	COPY(out->coarse_surprises, dstor_bcpack_coarse_surprises);
	COPY(out->kind_families, dstor_bcpack_kind_families);
	COPY(out->parities, dstor_bcpack_parities);
	for (unsigned i = 0; i < format->pass_count; i++)
		fill_pass(&out->passes[i], format->passes[i]);
	fill_modes(out, format->passes[0]);
	fill_partitions(out);
	fill_buckets(out);

	for (size_t span = 0; span < DSTOR_COUNT_OF(out->gains); span++)
		out->gains[span] = BCPACK_GAIN / 256 / (uint32_t)dstor_max(span, 1);
	for (size_t extent = 0; extent < sizeof(out->extent_grades); extent++)
		out->extent_grades[extent] =
			(uint8_t)dstor_max(dstor_bcpack_extent_grades[0][dstor_min(extent, 15)],
					   dstor_bcpack_extent_grades[1][extent / 16]);
	for (enum bcpack_table table = 0; table < BCPACK_TABLES; table++) {
		out->table_weights[table] = (uint8_t)dstor_bcpack_table_weights(table);
		out->table_books[table] = (uint8_t)dstor_bcpack_table_book(table);
	}
}
