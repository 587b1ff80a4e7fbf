#include "base/util.h"
#include "encode/texture_stream.h"
#include "tests/support/support.h"
#include "tests/texture/made.h"

#include <string.h>

static struct dstor_geometry geometry_of(const char *name, uint32_t width, uint32_t height, uint32_t depth)
{
	const struct dstor_format *format = dstor_format_by_name(name);
	struct dstor_shape shape = {width,
				    height,
				    depth,
				    1,
				    0,
				    depth > 1 ? 3 : 2,
				    format->block_width,
				    format->block_height,
				    format->element_bytes};
	struct dstor_geometry geometry;

	shape.mips = dstor_shape_mips_max(&shape);
	assert_ok(dstor_geometry_init(&geometry, &shape));
	return geometry;
}

static uint64_t count_streams(const struct dstor_geometry *geometry, struct dstor_cut cut)
{
	uint32_t largest = 0;
	uint64_t count = dstor_cut_count(&cut, geometry, &largest);

	cr_assert_leq(largest, 32 << 20);
	return count;
}

Test(format, each_is_found_again_and_fits_a_tile)
{
	const struct dstor_format *format;

	for (unsigned i = 0; (format = dstor_format_at(i)); i++) {
		cr_assert_eq(dstor_format_by_name(format->name), format, "%s", format->name);
		if (!format->is_tileable)
			continue;
		cr_assert_eq(dstor_format_find(format->dxgi, format->vulkan, format->channels), format, "%s",
			     format->name);
		for (int is_volume = 0; is_volume < 2; is_volume++)
			cr_assert_eq(dstor_extent_count(dstor_tile_extent(format->element_bytes, is_volume)) *
					     format->element_bytes,
				     65536, "%s", format->name);
	}
}

Test(format, both_numbers_of_a_row_mean_elements_of_its_size)
{
	const struct dstor_format *format;

	for (unsigned i = 0; (format = dstor_format_at(i)); i++) {
		const struct dstor_format *meant[] = {dstor_format_by_dxgi(format->dxgi),
						      dstor_format_by_vulkan(format->vulkan)};

		for (size_t j = 0; j < DSTOR_COUNT_OF(meant); j++)
			cr_assert(!meant[j] || (meant[j]->element_bytes == format->element_bytes &&
						meant[j]->block_width == format->block_width &&
						meant[j]->bc == format->bc),
				  "%s", format->name);
		cr_assert(!meant[1] || strcmp(meant[1]->channels, "rgba") == 0, "Vulkan's %u has a swizzle",
			  format->vulkan);
	}
	for (uint32_t dxgi = 1; dxgi <= 115; dxgi++)
		cr_assert_not_null(dstor_format_by_dxgi(dxgi), "DXGI's %u", dxgi);
}

Test(cut, a_2048_bc7_gives_86_65_5_and_3_streams)
{
	struct dstor_geometry geometry = geometry_of("BC7_UNORM", 2048, 2048, 1);

	cr_assert_eq(count_streams(&geometry, (struct dstor_cut){0}), 86);
	cr_assert_eq(count_streams(&geometry, (struct dstor_cut){.limits_mips = true, .streamable_mips = 1}),
		     65);
	cr_assert_eq(count_streams(&geometry, (struct dstor_cut){.by_mip = true}), 5);
	cr_assert_eq(
		count_streams(&geometry,
			      (struct dstor_cut){.by_mip = true, .limits_mips = true, .streamable_mips = 2}),
		3);
	cr_assert_eq(count_streams(&geometry, (struct dstor_cut){.limits_mips = true}), 1);
	cr_assert_eq(count_streams(&geometry, (struct dstor_cut){.joined_tiles = 4}), 16 + 4 + 1 + 1 + 1);
	cr_assert_eq(count_streams(&geometry, (struct dstor_cut){.joined_tiles = 3}), 22 + 6 + 2 + 1 + 1);
}

Test(cut, no_stream_passes_32_mib_and_each_is_whole_parts)
{
	const struct dstor_geometry geometries[] = {
		geometry_of("BC7_UNORM", 16384, 16384, 1),
		geometry_of("BC7_UNORM", 8192, 4096, 1),	   /* mip 0 is exactly one stream */
		geometry_of("R8G8B8A8_UNORM", 2048, 2048, 15),	   /* a tail that is cut between slices */
		geometry_of("R32G32B32A32_FLOAT", 3000, 3000, 3),  /* and within them */
		geometry_of("R32G32B32A32_FLOAT", 1 << 20, 63, 1), /* two rows to a stream */
		geometry_of("R8G8B8A8_UNORM", 4096, 4096, 16),	   /* tiles, and then a large tail */
	};
	const struct dstor_cut cuts[] = {
		{0}, {.by_mip = true}, {.limits_mips = true}, {.joined_tiles = 9999}};

	cr_assert_eq(count_streams(&geometries[0], cuts[1]), 8 + 2 + 5 + 1);
	cr_assert_eq(count_streams(&geometries[1], cuts[2]), 2);
	for (size_t i = 0; i < DSTOR_COUNT_OF(geometries) * DSTOR_COUNT_OF(cuts); i++) {
		const struct dstor_geometry *geometry = &geometries[i / DSTOR_COUNT_OF(cuts)];
		uint64_t position = 0;

		while (position < dstor_geometry_size(geometry)) {
			uint32_t left = dstor_cut_size(&cuts[i % DSTOR_COUNT_OF(cuts)], geometry, position);
			struct dstor_part part = {0};

			if (!left || left > 32 << 20)
				cr_assert_fail("case %zu: a stream of %u", i, left);
			for (int parts = 0; left; left -= part.size, position += part.size)
				if (!dstor_geometry_part(geometry, position, left, &part) ||
				    ++parts > DSTOR_CUT_PARTS_MAX)
					cr_assert_fail("case %zu: no part at %ju", i, (uintmax_t)position);
		}
		cr_assert_eq(position, dstor_geometry_size(geometry), "case %zu", i);
	}
}

Test(geometry, a_mip_is_tiled_only_if_it_fills_a_tile_along_every_axis)
{
	cr_assert_eq(geometry_of("BC7_UNORM", 256, 256, 1).tiled_mips, 1);
	cr_assert_eq(geometry_of("BC7_UNORM", 4096, 255, 1).tiled_mips, 0);
	cr_assert_eq(geometry_of("BC1_UNORM", 1024, 1024, 1).tiled_mips, 2);
	cr_assert_eq(geometry_of("R8_UNORM", 256, 128, 128).tiled_mips, 3);
	cr_assert_eq(geometry_of("R8_UNORM", 256, 128, 31).tiled_mips, 0);
}

struct walk {
	struct made tiled;
	size_t position;
};

static int compare_stream(void *context, const struct dstor_texture_file *file,
			  const struct dstor_choice_input *stream)
{
	struct walk *walk = context;
	size_t covered = 0;

	for (size_t i = 0; i < stream->surface_count; i++)
		covered += (size_t)stream->surfaces[i].columns * stream->surfaces[i].rows *
			   stream->surfaces[i].slices * file->format->element_bytes;
	if (covered != stream->size || stream->block_format != file->format->bc ||
	    walk->position + stream->size > walk->tiled.size ||
	    memcmp(stream->bytes, walk->tiled.bytes + walk->position, stream->size) != 0)
		return dstor_fail(EILSEQ, "the stream at %zu is wrong", walk->position);
	walk->position += stream->size;
	return 0;
}

Test(cut, the_streams_of_any_file_are_its_tiled_form)
{
	uint64_t state = test_seed();

	for (int round = 0; round < 80; round++) {
		struct recipe recipe = made_random_recipe(&state);
		struct made file = made_file(&recipe);
		struct walk walk = {.tiled = made_tiled(&recipe)};
		struct dstor_cut cut = {round & 1, round % 5, round & 2, round % 3};

		cr_assert_eq(dstor_texture_each_stream(file.bytes, file.size, &cut, compare_stream, &walk), 0,
			     "round %d, %s %ux%ux%u: %s", round, recipe.format, recipe.width, recipe.height,
			     recipe.depth, dstor_error_text());
		cr_assert_eq(walk.position, walk.tiled.size, "round %d", round);
	}
}
