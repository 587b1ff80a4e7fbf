/* Encodes the paintings, and packs them as the assets "heights", "cloud" and "patch/0" onwards. */
#include "examples/flyover/world.h"

#include "examples/flyover/fail.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/*
 * A patch holds the painting rolled round in one of these ways, which its eight neighbours do not share.
 * view.comp rolls it back, so a tile from the wrong patch shows. The finer mips move by whole tiles, which
 * the archive stores once.
 */
enum {
	ROLLS = 5
};

struct rolled {
	char *file;
	struct dstor_texture_data *texture;
};

static struct dstor_texture_data *encode(const struct dstor_image *images, size_t count, const char *format,
					 uint32_t flags, uint32_t mips)
{
	struct dstor_encode_options options = {sizeof(options), .flags = flags, .format = format,
					       .effort = DSTOR_EFFORT_FAST, .mips = mips};
	struct dstor_texture_data *texture;

	TRY_PACK(dstor_encode(images, count, &options, &texture, NULL));
	free(images->pixels);
	return texture;
}

static struct dstor_texture_data *make_cloud(uint32_t width)
{
	struct dstor_image *slices = allocate(sizeof(*slices) * width / 2);
	uint8_t *voxels = cloud_paint(width);

	for (size_t z = 0; z < width / 2; z++)
		slices[z] =
			(struct dstor_image){sizeof(*slices), .pixel = DSTOR_PIXEL_RG, .width = width,
					     .height = width / 4, .pixels = voxels + z * width * width / 2};

	/* Lavapipe filters 8-bit formats less exactly in an ordinary image than in a sparse one. */
	struct dstor_texture_data *cloud =
		encode(slices, width / 2, "rg16", DSTOR_ENCODE_VOLUME | DSTOR_ENCODE_LINEAR, 0);

	free(slices);
	return cloud;
}

static int append(void *file, const void *bytes, size_t size)
{
	return fwrite(bytes, 1, size, file) == size ? 0 : -ENOMEM;
}

/* By halves along x, and by quarters along y. */
static struct rolled roll(const struct dstor_texture_data *painting, uint32_t side, uint32_t mips,
			  uint32_t way)
{
	struct rolled rolled;
	size_t file_size;
	FILE *file = open_memstream(&rolled.file, &file_size);

	if (!file || dstor_texture_data_write(painting, DSTOR_TEXTURE_FILE_DDS, append, file) < 0 ||
	    fclose(file))
		errx(1, "no memory for a patch");
	TRY_PACK(dstor_texture_data_open(rolled.file, file_size, &rolled.texture));
	for (uint32_t mip = 0; mip < mips; mip++) {
		const void *from, *to;
		uint64_t size;

		TRY_PACK(dstor_texture_data_bytes(painting, 0, mip, &from, &size));
		TRY_PACK(dstor_texture_data_bytes(rolled.texture, 0, mip, &to, &size));

		size_t rows = side / 4 >> mip, half = size / rows / 2;
		char *blocks = rolled.file + ((const char *)to - rolled.file);

		for (size_t i = 0; i < 2 * rows; i++)
			memcpy(blocks + ((i ^ way / 4) + way % 4 * rows / 2) % (2 * rows) * half,
			       (const char *)from + i * half, half);
	}
	return rolled;
}

void world_make(const char *path, uint32_t patches_across, uint32_t side, bool as_bcpack)
{
	uint32_t patch_count = patches_across * patches_across;
	/* The haze hides what is far enough away to need more than seven mips. A roll needs 16 texels. */
	uint32_t mips = side > 512 ? 7 : 6;
	int fd = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);

	if (fd < 0)
		err(1, "cannot write %s", path);

	struct dstor_image shape = land_shape(side / 4), painting = land_paint(&shape, side);
	struct dstor_texture_data *patch = encode(&painting, 1, "bc1", DSTOR_ENCODE_SRGB, mips);
	struct dstor_texture_data *heights = encode(&shape, 1, "R16_FLOAT", DSTOR_ENCODE_LINEAR, 0);
	struct dstor_texture_data *cloud = make_cloud(side > 4096 ? side / 16 : 256);
	struct dstor_pack_asset *assets = allocate(sizeof(*assets) * (patch_count + 2));
	struct dstor_pack_options options = {sizeof(options), .flags = DSTOR_PACK_FOR_GPU,
					     .codec = as_bcpack ? "bcpack" : "gdeflate",
					     .level = as_bcpack ? 0 : 1};
	char(*names)[24] = allocate(sizeof(*names) * patch_count);
	struct rolled rolls[ROLLS];

	for (uint32_t way = 0; way < ROLLS; way++)
		rolls[way] = roll(patch, side, mips, way);
	/* Each patch is an asset with tiles of its own. */
	for (uint32_t i = 0; i < patch_count; i++) {
		uint32_t way = (i % patches_across + 2 * (i / patches_across)) % ROLLS;

		snprintf(names[i], sizeof(*names), PATCH_NAME, i);
		assets[i] = (struct dstor_pack_asset){sizeof(*assets), .name = names[i],
						      .texture = rolls[way].texture};
	}
	assets[patch_count] =
		(struct dstor_pack_asset){sizeof(*assets), .name = "heights", .texture = heights};
	assets[patch_count + 1] =
		(struct dstor_pack_asset){sizeof(*assets), .name = "cloud", .texture = cloud};
	TRY_PACK(dstor_pack(assets, patch_count + 2, &options, fd, NULL));
	if (close(fd) < 0)
		err(1, "cannot write %s", path);

	for (uint32_t way = 0; way < ROLLS; way++) {
		dstor_texture_data_free(rolls[way].texture);
		free(rolls[way].file);
	}
	dstor_texture_data_free(patch);
	dstor_texture_data_free(heights);
	dstor_texture_data_free(cloud);
	free(assets);
	free(names);
}
