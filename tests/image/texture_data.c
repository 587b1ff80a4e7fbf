#include "image/texture_data.h"

#include "base/util.h"
#include "bc/bc.h"
#include "image/texels.h"
#include "tests/support/support.h"
#include "tests/texture/made.h"

#include <glob.h>
#include <string.h>

#define CLOSED DSTOR_CLEANUP(dstor_texture_data_freep) struct dstor_texture_data

static struct dstor_texture_data *open_made(struct made file)
{
	struct dstor_texture_data *data;

	assert_ok(dstor_texture_data_open(file.bytes, file.size, &data));
	return data;
}

static struct dstor_texture_data *noise(const struct recipe *recipe)
{
	struct dstor_texture_file like = {
		.format = dstor_format_by_name(recipe->format),
		.shape = {recipe->width, (uint32_t)dstor_max(recipe->height, 1),
			  (uint32_t)dstor_max(recipe->depth, 1), made_layers(recipe), made_mips(recipe),
			  .dimensions = (uint8_t)(1 + !!recipe->height + !!recipe->depth)},
		.is_cube = recipe->is_cube,
	};
	struct dstor_texture_data *data;

	assert_ok(dstor_texture_data_new(&like, &data));
	test_fill(data->own_bytes, data->file.size, test_seed());
	return data;
}

static int append(void *context, const void *bytes, size_t size)
{
	struct made *file = context;

	if (file->bytes)
		memcpy(file->bytes + file->size, bytes, size);
	file->size += size;
	return 0;
}

/* Empty if such a file cannot hold it. */
static struct made written(const struct dstor_texture_data *data, uint32_t kind)
{
	struct made file = {0};
	int r = dstor_texture_data_write(data, kind, append, &file);

	cr_assert(r == 0 || (r == -ENOTSUP && !file.size), "%s", dstor_error_text());
	if (r == 0) {
		file = (struct made){.bytes = test_alloc(file.size)};
		assert_ok(dstor_texture_data_write(data, kind, append, &file));
	}
	return file;
}

static void assert_same_bytes(const struct dstor_texture_data *a, const struct dstor_texture_data *b)
{
	const struct dstor_shape *shape = &a->file.shape, *other = &b->file.shape;

	cr_assert(memcmp(shape, other, offsetof(struct dstor_shape, dimensions)) == 0 &&
			  a->file.is_cube == b->file.is_cube &&
			  a->file.is_premultiplied == b->file.is_premultiplied && !*b->file.warning,
		  "%s", a->file.format->name);
	for (uint32_t i = 0; i < shape->layers * shape->mips; i++) {
		const void *bytes[2];
		uint64_t sizes[2];

		assert_ok(
			dstor_texture_data_bytes(a, i / shape->mips, i % shape->mips, &bytes[0], &sizes[0]));
		assert_ok(
			dstor_texture_data_bytes(b, i / shape->mips, i % shape->mips, &bytes[1], &sizes[1]));
		cr_assert(sizes[0] == sizes[1] && memcmp(bytes[0], bytes[1], sizes[0]) == 0, "%s",
			  a->file.format->name);
	}
}

static void assert_same_picture(const struct dstor_texture_data *a, const struct dstor_texture_data *b)
{
	struct dstor_image images[2] = {0};
	int r = dstor_texture_data_decode(a, 0, 0, 0, &images[0]);

	cr_assert_eq(dstor_texture_data_decode(b, 0, 0, 0, &images[1]), r);
	cr_assert(r < 0 || (images[0].pixel == images[1].pixel && images[0].sample == images[1].sample &&
			    memcmp(images[0].pixels, images[1].pixels,
				   images[0].row_pitch * images[0].height) == 0),
		  "%s became %s", a->file.format->name, b->file.format->name);
	dstor_image_release(&images[0]);
	dstor_image_release(&images[1]);
}

Test(texture_data, each_surface_of_each_kind_of_file_decodes_to_its_own_rows)
{
	static const struct recipe recipes[] = {
		{"R8G8B8A8_UNORM", 9, 9, .layers = 12, .is_cube = true},
		{"R8G8_UNORM", 7, 5, .depth = 6},
		{"R16_UNORM", 33, .layers = 3},
		{"R8_UNORM", 700, 99, .mips = 1}, /* several bands */
	};

	for (size_t i = 0; i < DSTOR_COUNT_OF(recipes) * MADE_KIND_COUNT; i++) {
		struct recipe recipe = recipes[i / MADE_KIND_COUNT];

		recipe.kind = i % MADE_KIND_COUNT;

		CLOSED *data = open_made(made_file(&recipe));

		for (uint32_t n = 0; n < made_layers(&recipe) * made_mips(&recipe); n++) {
			uint32_t layer = n / made_mips(&recipe), mip = n % made_mips(&recipe);
			struct made_mip size = made_mip(&recipe, mip);
			struct dstor_image image = {0};
			uint8_t row[700];

			for (uint32_t z = 0; z < size.slices; z++) {
				assert_ok(dstor_texture_data_decode(data, layer, mip, z, &image));
				cr_assert(image.width == size.columns && image.height == size.rows);
				for (uint32_t y = 0; y < size.rows; y++) {
					made_row(&recipe, layer, mip, 0, y, z, size.columns, row);
					cr_assert_arr_eq(dstor_image_row(&image, y), row, image.row_pitch);
				}
				dstor_image_release(&image);
			}
			assert_fails(dstor_texture_data_decode(data, layer, mip, size.slices, &image), EINVAL,
				     "no slice");
		}
	}
}

static dstor_rgba block_texel(const struct dstor_format *format, const uint8_t *block, unsigned index)
{
	bool is_signed = strstr(format->name, "SNORM") || strstr(format->name, "SF16");
	struct dstor_bc_texels texels;
	struct dstor_bc_halves halves;
	dstor_rgba out;

	if (format->bc == 6)
		dstor_bc6h_decode(is_signed, block, 1, &halves);
	else if (format->bc == 7)
		dstor_bc7_decode(block, 1, &texels);
	else
		dstor_bc15_decode(format->bc, is_signed, block, 1, &texels);
	for (unsigned c = 0; c < 4; c++)
		out[c] = format->bc == 6 ? dstor_half_to_float(halves.at[index][c])
			 : is_signed	 ? (float)(int8_t)texels.at[index][c] / 127
					 : (float)texels.at[index][c] / 255;
	if (strcmp(format->name, "RXGB") == 0)
		out = (dstor_rgba){out[3], out[1], out[2], 1};
	if (strstr(format->name, "BC1_RGB") || (format->bc >= 4 && format->bc <= 6))
		out[3] = 1;
	return out;
}

Test(texture_data, every_texel_of_a_block_format_comes_from_its_block)
{
	const struct dstor_format *format;

	for (unsigned i = 0; (format = dstor_format_at(i)); i++) {
		if (!format->bc)
			continue;

		CLOSED *data = noise(&(struct recipe){format->name, 257 + i % 4, 4 + i % 5, .mips = 1});
		struct dstor_image image = {0};
		uint32_t columns = dstor_shape_extent(&data->file.shape, 0).columns;

		assert_ok(dstor_texture_data_decode(data, 0, 0, 0, &image));
		cr_assert_eq(image.pixel == DSTOR_PIXEL_R, format->bc == 4);
		cr_assert_eq(image.pixel == DSTOR_PIXEL_RG, format->bc == 5);
		cr_assert_eq(image.flags, strstr(format->name, "SNORM") ? DSTOR_IMAGE_SIGNED : 0);
		for (uint32_t n = 0; n < image.width * image.height; n++) {
			uint32_t x = n % image.width, y = n / image.width;
			const uint8_t *block =
				data->bytes + (y / 4 * columns + x / 4) * format->element_bytes;
			dstor_rgba want = block_texel(format, block, y % 4 * 4 + x % 4), got;

			dstor_image_get(&image, x, y, 1, &got);
			if (got[0] != want[0] || got[1] != want[1] || got[2] != want[2] || got[3] != want[3])
				cr_assert_fail("%s at %u, %u", format->name, x, y);
		}
		dstor_image_release(&image);
	}
}

/* The rules of the specification that our reader does not insist on. */
static void check_ktx2_layout(struct made file, const struct dstor_shape *shape)
{
	const uint32_t *words = file.words;
	size_t end = words[KTX2_KVD_OFFSET] + words[KTX2_KVD_SIZE];

	cr_assert_eq(words[KTX2_DFD_OFFSET], 80 + 24 * shape->mips);
	cr_assert_eq(words[words[KTX2_DFD_OFFSET] / 4], words[KTX2_DFD_SIZE]);
	cr_assert_eq(words[KTX2_KVD_OFFSET], words[KTX2_DFD_OFFSET] + words[KTX2_DFD_SIZE]);
	cr_assert(memmem(file.bytes, end, "KTXwriter\0dstor ", 16));
	cr_assert(words[KTX2_HEIGHT] || shape->block_height == 1);
	for (uint32_t mip = shape->mips; mip--;) {
		const uint32_t *level = &words[KTX2_LEVEL_INDEX + 6 * mip];

		for (; end % 4 || end % shape->element_bytes; end++)
			cr_assert_eq(file.bytes[end], 0);
		cr_assert(level[0] == end && level[2] == level[4]);
		end += level[2];
	}
	cr_assert_eq(end, file.size);
}

Test(texture_data, every_format_and_shape_comes_back_from_its_files)
{
	static const struct recipe shapes[] = {
		{NULL, 13, .height = 6},
		{NULL, 9, .layers = 2},
		{NULL, 5, 7, .layers = 3, .mips = 2},
		{NULL, 6, 6, .layers = 6, .is_cube = true},
		{NULL, 3, 3, .layers = 12, .is_cube = true},
		{NULL, 3, 5, .depth = 9},
	};
	const struct dstor_format *format;

	for (unsigned i = 0; (format = dstor_format_at(i / DSTOR_COUNT_OF(shapes))); i++) {
		struct recipe recipe = shapes[i % DSTOR_COUNT_OF(shapes)];

		recipe.format = format->name;
		if (!format->element_bytes)
			continue;

		CLOSED *data = noise(&recipe);

		data->file.is_premultiplied = i % 5 == 0;
		for (uint32_t kind = DSTOR_TEXTURE_FILE_DDS; kind <= DSTOR_TEXTURE_FILE_KTX2; kind++) {
			struct made file = written(data, kind);
			bool must_fit = kind == DSTOR_TEXTURE_FILE_DDS
						? dstor_format_by_dxgi(format->dxgi) == format
						: format->vulkan && format->block_width != 2 &&
							  (format->vulkan < 124 || format->vulkan > 127);

			cr_assert(file.size || !must_fit, "%s: %s", format->name, dstor_error_text());
			if (!file.size)
				continue;

			CLOSED *back = open_made(file);

			assert_same_bytes(data, back);
			assert_same_picture(data, back);
			if (kind == DSTOR_TEXTURE_FILE_KTX2)
				check_ktx2_layout(file, &data->file.shape);
		}
	}
}

Test(texture_data, a_dds_has_the_legacy_header_wherever_that_says_enough)
{
	static const struct {
		struct recipe recipe;
		char four_cc[5];
		uint32_t pixel_flags, pitch, caps, caps2;
	} cases[] = {
		{{"BC1_UNORM", 9, 5, .mips = 1}, "DXT1", 0x4, 48, 0x1000, 0},
		{{"BC2_UNORM", 4, .height = 4}, "DXT3", 0x4, 16, 0x401008, 0},
		{{"BC3_UNORM", 1, 1, .layers = 6, .is_cube = true}, "DXT5", 0x4, 16, 0x1008, 0xfe00},
		{{"BC4_UNORM", 4, 4, .depth = 4}, "ATI1", 0x4, 8, 0x401008, 0x200000},
		{{"BC5_UNORM", 1, .height = 1}, "ATI2", 0x4, 16, 0x1000, 0},
		{{"BC4_SNORM", 1, .height = 1}, "BC4S", 0x4, 8, 0x1000, 0},
		{{"BC5_SNORM", 1, .height = 1}, "BC5S", 0x4, 16, 0x1000, 0},
		{{"R8G8B8A8_UNORM", 3, 2, .mips = 1}, "", 0x41, 12, 0x1000, 0},
		{{"B8G8R8_UNORM", 3, 2, .mips = 1}, "", 0x40, 9, 0x1000, 0},
		{{"A8L8", 1, .height = 1}, "", 0x20001, 2, 0x1000, 0},
		{{"A8_UNORM", 1, .height = 1}, "", 0x2, 1, 0x1000, 0},
		{{"BC1_UNORM", 1, 1, .layers = 2}, "DX10", 0x4, 8, 0x1000, 0},
		{{"BC1_UNORM_SRGB", 1, .height = 1}, "DX10", 0x4, 8, 0x1000, 0},
		{{"BC7_UNORM", 1, .height = 1}, "DX10", 0x4, 16, 0x1000, 0},
		{{"R8G8B8A8_UNORM", .width = 1}, "DX10", 0x4, 4, 0x1000, 0},
		{{"R10G10B10A2_UNORM", 1, .height = 1}, "DX10", 0x4, 4, 0x1000, 0},
	};

	for (size_t i = 0; i < DSTOR_COUNT_OF(cases); i++) {
		CLOSED *data = noise(&cases[i].recipe);
		const uint32_t *words = written(data, DSTOR_TEXTURE_FILE_DDS).words;
		uint32_t flags = 0x1007 | (data->file.format->bc ? 0x80000 : 0x8) |
				 (data->file.shape.mips > 1 ? 0x20000 : 0) |
				 (cases[i].recipe.depth ? 0x800000 : 0);

		cr_assert(words[DDS_SIZE] == 124 && words[DDS_PIXELS_SIZE] == 32 &&
				  words[DDS_FLAGS] == flags &&
				  memcmp(&words[DDS_FOUR_CC], cases[i].four_cc, 4) == 0 &&
				  words[DDS_PIXELS_FLAGS] == cases[i].pixel_flags &&
				  words[DDS_PITCH] == cases[i].pitch && words[DDS_CAPS] == cases[i].caps &&
				  words[DDS_CAPS2] == cases[i].caps2,
			  "case %zu", i);
	}
}

Test(texture_data, opaque_bc1_is_a_dds_unless_a_texel_would_turn_transparent)
{
	CLOSED *data = noise(&(struct recipe){"BC1_RGB_UNORM", 8, .height = 8});

	memset(data->own_bytes, 0xaa, data->file.size);
	cr_assert(written(data, DSTOR_TEXTURE_FILE_DDS).size);
	data->own_bytes[data->file.size - 1] = 0xc0;
	cr_assert_not(written(data, DSTOR_TEXTURE_FILE_DDS).size);
}

/* The descriptor's two samples of BC5_SNORM, and the header's typeSize of a few others. */
Test(texture_data, a_ktx2_describes_its_samples)
{
	static const uint32_t want[] = {60,	    0,		0x380002,   0x10184,	0x303,
					16,	    0,		0x403f0000, 0,		0x80000000,
					0x7fffffff, 0x413f0040, 0,	    0x80000000, 0x7fffffff};
	static const char *const by_type_size[] = {"BC7_UNORM", "B5G6R5_UNORM", "R32G32_FLOAT", "R64_UINT"};
	CLOSED *data = noise(&(struct recipe){"BC5_SNORM", 1, .height = 1});

	cr_assert_arr_eq(written(data, DSTOR_TEXTURE_FILE_KTX2).bytes + 104, want, sizeof(want));
	for (size_t i = 0; i < DSTOR_COUNT_OF(by_type_size); i++) {
		CLOSED *other = noise(&(struct recipe){by_type_size[i], 1, .height = 1});

		cr_assert_eq(written(other, DSTOR_TEXTURE_FILE_KTX2).words[KTX2_TYPE_SIZE], 1U << i);
	}
}

Test(texture_data, headers_and_descriptors_are_those_of_khronos)
{
	glob_t found;
	unsigned compared = 0;

	cr_assert_eq(glob(test_data_path("formats/ktx2/*.ktx2"), 0, NULL, &found), 0);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		struct made theirs;
		CLOSED *data = NULL;

		theirs.bytes = test_read_file(found.gl_pathv[i], &theirs.size);
		if (dstor_texture_data_open(theirs.bytes, theirs.size, &data) < 0) {
			cr_assert(strstr(dstor_error_text(), "Basis"), "%s", found.gl_pathv[i]);
			continue;
		}

		struct made ours = written(data, DSTOR_TEXTURE_FILE_KTX2);

		cr_assert_arr_eq(ours.words, theirs.words, 4 * KTX2_SCHEME, "%s", found.gl_pathv[i]);
		cr_assert_arr_eq(ours.bytes + ours.words[KTX2_DFD_OFFSET],
				 theirs.bytes + theirs.words[KTX2_DFD_OFFSET], theirs.words[KTX2_DFD_SIZE],
				 "%s", found.gl_pathv[i]);
		compared++;
	}
	globfree(&found);
	cr_assert_gt(compared, 20);
}

static int fail_later(void *context, const void *bytes, size_t size)
{
	int *calls_left = context;

	cr_assert(bytes && size && *calls_left >= 0);
	return (*calls_left)-- ? 0 : -ENOSPC;
}

Test(texture_data, a_failed_write_ends_the_writing)
{
	CLOSED *data = noise(&(struct recipe){"R8_UNORM", 3, 3, .layers = 2});

	for (int i = 0; i < 12; i++)
		assert_fails(dstor_texture_data_write(data, i % 2, fail_later, &(int){i / 2}), ENOSPC,
			     "No space");
	assert_fails(dstor_texture_data_write(data, 2, fail_later, NULL), EINVAL, "neither");
}

Test(texture_data, it_describes_itself_and_refuses_what_it_lacks)
{
	CLOSED *data = noise(&(struct recipe){"ASTC_6X5_UNORM", 8, 8, .layers = 12, .is_cube = true});
	CLOSED *wide = noise(&(struct recipe){"R8_UNORM", DSTOR_IMAGE_SIDE_MAX + 1, .mips = 1});
	struct dstor_texture texture = {0};
	struct dstor_image image = {0};
	struct dstor_texture_file like = data->file;
	struct dstor_texture_data *none;

	assert_ok(dstor_texture_data_describe(data, &texture));
	cr_assert(texture.flags == (DSTOR_TEXTURE_CUBE | DSTOR_TEXTURE_ARRAY) && texture.mips == 4 &&
		  texture.layers == 12 && texture.block_width == 6 && texture.vulkan_format == 163);
	assert_fails(dstor_texture_data_decode(data, 0, 0, 0, &image), ENOTSUP, "ASTC_6X5");
	assert_fails(dstor_texture_data_decode(data, 12, 0, 0, &image), EINVAL, "only layers 0 to 11");
	assert_fails(dstor_texture_data_decode(data, 0, UINT32_MAX, 0, &image), EINVAL, "only mips 0 to 3");
	assert_fails(dstor_texture_data_decode(wide, 0, 0, 0, &image), E2BIG, "32768");
	assert_fails(dstor_texture_data_decode(wide, 0, 1, 0, &image), EINVAL, "only mip 0");
	assert_fails(dstor_texture_data_open(NULL, 0, &none), EBADMSG, "empty");
	like.shape.layers = 7;
	assert_fails(dstor_texture_data_new(&like, &none), EINVAL, "six square faces");
}
