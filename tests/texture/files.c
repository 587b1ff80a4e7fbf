#include "base/util.h"
#include "tests/support/support.h"
#include "tests/texture/made.h"
#include "texture/inflate.h"

#include <glob.h>
#include <string.h>

static struct dstor_texture_file file;

static int read_made(struct made made)
{
	return dstor_texture_file_read(&file, &(struct dstor_reader){.size = made.size, .data = made.bytes});
}

/* Such as "BC1_UNORM 2D 64x64x1, 6 layers, 7 mips, cube". */
static char *summary(struct made made)
{
	const struct dstor_shape *shape = &file.shape;

	if (read_made(made) < 0)
		return test_format("%s", dstor_error_text());
	return test_format("%s %uD %ux%ux%u, %u layers, %u mips%s%s%s", file.format->name, shape->dimensions,
			   shape->width, shape->height, shape->depth, shape->layers, shape->mips,
			   file.is_cube ? ", cube" : "", *file.warning ? "; " : "", file.warning);
}

#define assert_reads_as(made, text) cr_assert_str_eq(summary(made), text, "it is: %s", summary(made))

static struct made with(struct made made, unsigned word, uint32_t value)
{
	made.bytes = memcpy(test_alloc(made.size), made.bytes, made.size);
	made.words[word] = value;
	return made;
}

static struct made cut_to(struct made made, size_t size)
{
	made.size = size;
	return made;
}

static uint32_t four_cc(const char *text)
{
	uint32_t word;

	memcpy(&word, text, sizeof(word));
	return word;
}

static struct made bc1(uint32_t layers, bool is_cube)
{
	return made_file(&(struct recipe){"BC1_UNORM", 64, 64, .layers = layers, .is_cube = is_cube});
}

Test(dds, careless_headers_load)
{
	static const uint32_t changes[][2] = {
		{DDS_SIZE, 24},	       {DDS_SIZE, 0},
		{DDS_PIXELS_SIZE, 24}, {DDS_PIXELS_SIZE, 0},
		{DDS_FLAGS, 0},	       {DDS_FLAGS, 0x2002100f},
		{DDS_PIXELS_FLAGS, 0}, {DDS_PIXELS_FLAGS, 0x80000044},
		{DDS_PITCH, 12345},    {DDS_CAPS, 0},
		{DDS_DEPTH, 7},
	};
	const char *expected = "BC1_UNORM 2D 64x64x1, 1 layers, 7 mips";
	struct made legacy = with(made_legacy(&(struct recipe){"BC1_UNORM", 64, .height = 64}), DDS_FOUR_CC,
				  four_cc("DXT1"));

	for (size_t i = 0; i < DSTOR_COUNT_OF(changes); i++) {
		assert_reads_as(with(legacy, changes[i][0], changes[i][1]), expected);
		assert_reads_as(with(bc1(1, false), changes[i][0], changes[i][1]), expected);
	}
	assert_reads_as(with(bc1(1, false), DDS_DIMENSION, 0), expected);
	assert_reads_as(with(bc1(1, false), DDS_ARRAY_SIZE, 0), expected);
}

Test(dds, cubes_are_counted_however_they_are_marked)
{
	const char *one = "BC1_UNORM 2D 64x64x1, 6 layers, 7 mips, cube";
	struct made legacy =
		with(made_legacy(&(struct recipe){"BC1_UNORM", 64, 64, .layers = 6, .is_cube = true}),
		     DDS_FOUR_CC, four_cc("DXT1"));

	assert_reads_as(legacy, one);
	assert_reads_as(with(legacy, DDS_CAPS2, 0x200), one);
	assert_reads_as(with(bc1(6, true), DDS_MISC, 0), one);
	assert_reads_as(with(bc1(6, true), DDS_CAPS2, 0), one);
	assert_reads_as(with(bc1(6, true), DDS_ARRAY_SIZE, 6), one);
	assert_reads_as(bc1(36, true), "BC1_UNORM 2D 64x64x1, 36 layers, 7 mips, cube");
	assert_fails(read_made(with(bc1(18, true), DDS_ARRAY_SIZE, 6)), EBADMSG, "cut short");
	assert_reads_as(
		cut_to(with(legacy, DDS_CAPS2, 0xe00), 128 + 2 * 2744),
		"BC1_UNORM 2D 64x64x1, 2 layers, 7 mips; its cube lacks faces, so it counts as an array");
}

Test(dds, mips_are_clamped_with_a_warning)
{
	assert_reads_as(with(bc1(3, false), DDS_MIPS, 4000000000),
			"BC1_UNORM 2D 64x64x1, 3 layers, 7 mips; it claims 4000000000 mips, but its size "
			"allows only 7");
	assert_reads_as(
		with(made_file(&(struct recipe){"BC1_UNORM", 64, 64, .layers = 3, .mips = 2}), DDS_MIPS, 8),
		"BC1_UNORM 2D 64x64x1, 3 layers, 2 mips; it claims 8 mips, but holds only 2");
	assert_reads_as(
		with(made_file(&(struct recipe){"BC1_UNORM", 64, 64, .layers = 3, .mips = 1}), DDS_MIPS, 7),
		"BC1_UNORM 2D 64x64x1, 3 layers, 1 mips; it claims 7 mips, but holds only 1");

	/* The spare mips are really there, and each layer lies after them. */
	assert_ok(read_made(made_file(&(struct recipe){"BC1_UNORM", 64, 64, .layers = 3, .mips = 9})));
	cr_assert_eq(file.shape.mips, 7);
	cr_assert_eq(file.places[0].layer_pitch, 2744 + 16);
	cr_assert_eq(dstor_texture_gap_count(&file), 4);
	cr_assert_eq(dstor_texture_gap(&file, 2).offset, 148 + 2 * 2744 + 16);
	cr_assert_eq(dstor_texture_gap(&file, 2).size, 16);
}

Test(dds, the_blocks_of_each_mip_round_up)
{
	static const uint32_t sizes[][2] = {{1, 1}, {5, 7}, {1048, 1048}, {3136, 3104}};

	for (size_t i = 0; i < DSTOR_COUNT_OF(sizes); i++) {
		struct made made =
			made_file(&(struct recipe){"BC7_UNORM", sizes[i][0], sizes[i][1], .extra = 5});

		assert_ok(read_made(made));
		cr_assert_eq(file.places[0].layer_pitch, made.size - 148 - 5);
		cr_assert_eq(dstor_texture_gap(&file, 1).size, 5);
	}
}

Test(dds, a_cut_between_two_mips_is_still_damage)
{
	for (uint32_t layers = 1; layers <= 6; layers += 5) {
		struct made good = bc1(layers, layers == 6);

		for (size_t size = 148; size < good.size - 1; size++)
			if (size != 148 + layers * 2048)
				assert_fails(read_made(cut_to(good, size)), EBADMSG,
					     test_format(" %zu bytes are missing", good.size - size));
		assert_fails(read_made(cut_to(good, good.size - 1)), EBADMSG, " 1 byte is missing");
	}
}

Test(dds, damage_is_named)
{
	struct made good = bc1(1, false);

	assert_fails(read_made(cut_to(good, good.size - 3)), EBADMSG, "3 bytes are missing");
	assert_fails(read_made(cut_to(good, 148)), EBADMSG, "2744 bytes are missing");
	assert_fails(read_made(cut_to(good, 130)), EBADMSG, "18 bytes are missing");
	assert_fails(read_made(cut_to(good, 0)), EBADMSG, "empty");
	assert_fails(read_made(with(good, 0, 0)), EBADMSG, "neither a DDS nor a KTX2");
	assert_fails(read_made(with(good, DDS_SIZE, 125)), EBADMSG, "125");
	assert_fails(read_made(with(good, DDS_WIDTH, 0)), EBADMSG, "0x64");
	assert_fails(read_made(with(good, DDS_DXGI, 0)), EBADMSG, "no format");
	assert_fails(read_made(with(good, DDS_DIMENSION, 1)), EBADMSG, "dimension 1");
	assert_fails(read_made(with(with(with(good, DDS_WIDTH, ~0U), DDS_HEIGHT, ~0U), DDS_ARRAY_SIZE, ~0U)),
		     EBADMSG, "more bytes than any file");
}

Test(dds, what_cannot_be_placed_is_not_called_damaged)
{
	struct made grey = made_legacy(&(struct recipe){"R8_UNORM", 8, 4, .mips = 1});

	assert_fails(read_made(with(bc1(1, false), DDS_DXGI, 103)), ENOTSUP, "NV12");
	assert_fails(read_made(with(bc1(1, false), DDS_DXGI, 999)), ENOTSUP, "999");
	assert_fails(read_made(with(grey, DDS_FOUR_CC, four_cc("XBOX"))), ENOTSUP, "'XBOX'");
	assert_fails(read_made(made_file(&(struct recipe){"R8_UNORM", (1 << 20) + 1, .mips = 1})), ENOTSUP,
		     "limit");

	grey = with(with(with(grey, DDS_PIXELS_FLAGS, 0x20000), DDS_BITS, 8), DDS_MASKS, 0xff);
	assert_reads_as(grey, "L8 2D 8x4x1, 1 layers, 1 mips");
	assert_fails(read_made(with(with(grey, DDS_WIDTH, 7), DDS_PITCH, 8)), ENOTSUP, "padded");
	assert_fails(read_made(with(grey, DDS_MASKS, 0xe0)), ENOTSUP, "0xe0");
}

Test(ktx2, damage_is_named)
{
	struct made good = made_file(&(struct recipe){"BC7_UNORM", 16, 16, .kind = MADE_KTX2});

	assert_reads_as(good, "BC7_UNORM 2D 16x16x1, 1 layers, 5 mips");
	for (size_t size = 12; size < good.size; size++)
		assert_fails(read_made(cut_to(good, size)), EBADMSG, " missing, of ");
	assert_fails(read_made(with(good, KTX2_FACES, 2)), EBADMSG, "2 faces");
	assert_fails(read_made(with(good, KTX2_WIDTH, 0)), EBADMSG, "0x16");
	assert_fails(read_made(with(good, KTX2_WIDTH, 20)), EBADMSG, "level 0 has 256 bytes");
	assert_fails(read_made(with(good, KTX2_LEVELS, 99)), EBADMSG, "99 levels");
	assert_fails(read_made(with(good, KTX2_DFD_SIZE, 0)), EBADMSG, "descriptor");
	assert_fails(read_made(with(good, KTX2_LEVEL_INDEX, 80)), EBADMSG, "within its header");
	assert_fails(read_made(with(good, KTX2_LEVEL_INDEX + 6, good.words[KTX2_LEVEL_INDEX])), EBADMSG,
		     "overlap");
	assert_fails(read_made(with(good, KTX2_SCHEME, 1)), ENOTSUP, "Basis");
	assert_fails(read_made(with(good, KTX2_SCHEME, 9)), ENOTSUP, "supercompression");
}

static int keep(void *context, uint64_t offset, const void *data, size_t size)
{
	struct made *plain = context;

	if (offset != plain->size || offset + size > file.size)
		return dstor_fail(ERANGE, "%zu bytes came for offset %ju", size, (uintmax_t)offset);
	memcpy(plain->bytes + offset, data, size);
	plain->size += size;
	return 0;
}

static int inflate_made(struct made made, struct made *plain)
{
	assert_ok(read_made(made));
	*plain = (struct made){.bytes = test_alloc(file.size)};
	return dstor_texture_inflate(&file, &(struct dstor_reader){.size = made.size, .data = made.bytes},
				     keep, plain);
}

Test(ktx2, a_supercompressed_file_inflates_to_the_plain_one)
{
	struct recipe recipe = {"BC3_UNORM", 700, 500, .layers = 2, .kind = MADE_KTX2, .extra = 200000};
	struct made expected = made_file(&recipe), plain;

	for (recipe.kind = MADE_KTX2_ZSTD; recipe.kind <= MADE_KTX2_ZLIB; recipe.kind++) {
		struct made packed = made_file(&recipe);
		const uint32_t *levels = &packed.words[KTX2_LEVEL_INDEX];
		struct made swapped =
			with(with(packed, KTX2_LEVEL_INDEX, levels[6]), KTX2_LEVEL_INDEX + 2, levels[8]);

		assert_ok(inflate_made(packed, &plain));
		cr_assert_eq(plain.size, expected.size);
		cr_assert_eq(memcmp(plain.bytes, expected.bytes, plain.size), 0);

		assert_fails(inflate_made(with(packed, KTX2_LEVEL_INDEX + 2, levels[2] - 1), &plain), EBADMSG,
			     "level 0 ends too soon");
		assert_fails(inflate_made(with(packed, levels[0] / 4 + 1, 0xffffffff), &plain), EBADMSG,
			     "level 0");
		swapped =
			with(with(swapped, KTX2_LEVEL_INDEX + 6, levels[0]), KTX2_LEVEL_INDEX + 8, levels[2]);
		assert_fails(inflate_made(swapped, &plain), EBADMSG, "level 1 decompresses to more");
		assert_fails(read_made(with(packed, KTX2_LEVEL_INDEX + 2, 2)), EBADMSG, "cannot hold");
	}
}

static struct made sample(const char *path)
{
	struct made made;

	made.bytes = test_read_file(path, &made.size);
	return made;
}

Test(samples, say_what_their_makers_say)
{
	static const char *const cases[][2] = {
		{"dds/array1d_rgba8_srgb.dds", "R8G8B8A8_UNORM_SRGB 1D 32x1x1, 6 layers, 1 mips"},
		{"dds/astc_astc_4x4.dds", "ASTC_4X4_UNORM 2D 129x66x1, 1 layers, 8 mips"},
		{"dds/bc_dx9_bc4_snorm.dds", "BC4_SNORM 2D 129x66x1, 1 layers, 8 mips"},
		{"dds/cube_pretoria_gardens_dx9.dds", "B5G6R5_UNORM 2D 128x128x1, 6 layers, 1 mips, cube"},
		{"dds/nvtt_8_l.dds", "L8 2D 129x66x1, 1 layers, 8 mips"},
		{"dds/other_both-dx10-and-pixel-format.dds",
		 "B8G8R8X8_UNORM_SRGB 2D 129x66x1, 1 layers, 8 mips"},
		{"dds/pillow_bc1_typeless.dds", "BC1_TYPELESS 2D 256x256x1, 1 layers, 1 mips"},
		{"dds/pillow_uncompressed_la.dds", "A8L8 2D 128x128x1, 1 layers, 1 mips"},
		{"dds/quirk_bc1_pretoria_gardens_dx10_array_size_6_issue4.dds",
		 "BC1_UNORM 2D 128x128x1, 6 layers, 8 mips, cube"},
		{"dds/quirk_no_mip_flag_dx9_bc1_unorm.dds", "BC1_UNORM 2D 129x66x1, 1 layers, 8 mips"},
		{"dds/quirk_wrong_mipmap_count_5.dds",
		 "BC1_UNORM 2D 32x32x1, 1 layers, 1 mips; it claims 3 mips, but holds only 1"},
		{"dds/sub-sampled_dx9_yuy2.dds", "YUY2 2D 129x66x1, 1 layers, 8 mips"},
		{"dds/uncompressed_dx9_a8_unorm.dds", "A8_UNORM 2D 129x66x1, 1 layers, 8 mips"},
		{"dds/volume_testvolume_noise3d_bc1.dds", "BC1_UNORM 3D 64x64x64, 1 layers, 7 mips"},
		{"ktx2/alpha_simple_basis.ktx2", "its format is Basis Universal"},
		{"ktx2/bc7_cube_array_mip.ktx2", "BC7_UNORM 2D 16x16x1, 12 layers, 4 mips, cube"},
		{"ktx2/r8g8b8a8_srgb_2d_uastc_zstd_1.ktx2", "its format is Basis Universal"},
		{"ktx2/r8g8b8a8_unorm_1d.ktx2", "R8G8B8A8_UNORM 1D 8x1x1, 1 layers, 1 mips"},
		{"ktx2/rgba8_3d_zstd.ktx2", "R8G8B8A8_UNORM 3D 128x128x6, 1 layers, 1 mips"},
	};

	for (size_t i = 0; i < DSTOR_COUNT_OF(cases); i++)
		assert_reads_as(sample(test_data_path(test_format("formats/%s", cases[i][0]))), cases[i][1]);
}

/* A wrong element size or mip count would leave bytes over. */
Test(samples, end_with_their_pixels)
{
	glob_t found;

	cr_assert_eq(glob(test_format("%s/{dds/*.dds,ktx2/*.ktx2}", test_data_path("formats")), GLOB_BRACE,
			  NULL, &found),
		     0);
	for (char **path = found.gl_pathv; *path; path++) {
		struct made made = sample(*path), plain;

		/* Two of them really have bytes to spare. */
		if (strstr(summary(made), "Basis") || strstr(*path, "colorblock-alpha") ||
		    strstr(*path, "pillow_bc4u"))
			continue;
		cr_assert_eq(read_made(made), 0, "%s: %s", *path, dstor_error_text());
		cr_assert_eq(dstor_texture_gap(&file, dstor_texture_gap_count(&file) - 1).size, 0, "%s",
			     *path);
		if (file.supercompression) {
			assert_ok(inflate_made(made, &plain));
			cr_assert_str_eq(summary(plain), summary(made));
		}
	}
	globfree(&found);
}
