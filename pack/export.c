#include "base/cli.h"
#include "base/error.h"
#include "base/util.h"
#include "image/texels.h"
#include "pack/commands.h"
#include "pack/imagefile/imagefile.h"
#include "pack/picture.h"
#include "pack/save.h"
#include "pack/unpack.h"

#include <math.h>
#include <string.h>

static const char help[] =
	"Usage: dspack export [OPTION...] IN -o OUT\n"
	"\n"
	"Converts a texture or an image, with its sample values unchanged. IN is a file or\n"
	"ARCHIVE.dspk:NAME. An image holds one surface of a texture. DDS and KTX2 hold all of\n"
	"it, unless one is chosen. What OUT cannot keep is said on stderr.\n"
	"\n"
	"  -o, --output OUT  named *.png, *.tiff, *.jpg, *.hdr, *.dds or *.ktx2\n"
	"  --mip N           the mip, from the finest (0)\n"
	"  --layer N         the layer; a cube has six: +X, -X, +Y, -Y, +Z, -Z (0)\n"
	"  --slice N         the slice of a volume (0)\n"
	"  --host HOST       what loads an asset: auto (the default), daemon or embedded\n"
	"\n"
	"  -h, --help        show this text\n"
	"  --version         show the version\n";

enum {
	RUN = 256
};

struct exporter {
	struct pack_picture picture;
	const char *path;
	bool is_chosen; /* a surface */
	uint32_t layer, mip, slice;

	struct dstor_image decoded; /* the last surface of a texture */
	const char *loss;
	double psnr;
};

static void exporter_deinit(struct exporter *exporter)
{
	pack_picture_deinit(&exporter->picture);
	dstor_image_release(&exporter->decoded);
}

static int decode(struct exporter *exporter, uint32_t layer, uint32_t mip, uint32_t slice)
{
	dstor_image_release(&exporter->decoded);
	return exporter->picture.texture
		       ? pack_picture_decode(&exporter->picture, layer, mip, slice, &exporter->decoded)
		       : 0;
}

static const struct dstor_image *surface(const struct exporter *exporter)
{
	return exporter->picture.texture ? &exporter->decoded : &exporter->picture.image;
}

static void tell_of_rounding(const struct exporter *exporter)
{
	const struct dstor_texture_data *texture = exporter->picture.texture;

	if (texture && dstor_texels_outgrow_floats(texture->file.format))
		dstor_cli_message("%s: the values of %s are rounded to 32-bit floats", exporter->path,
				  texture->file.format->name);
}

/* The loss is measured on what a reader gets from the file. */
static int fill_with_image(void *context, int fd)
{
	struct exporter *exporter = context;
	DSTOR_CLEANUP(pack_picture_deinit) struct pack_picture written = {0};
	struct dstor_quality quality = {0};
	int r = imagefile_write(fd, imagefile_kind_of_name(exporter->path), surface(exporter),
				&exporter->loss);

	if (r < 0 || !exporter->loss)
		return r;
	r = pack_picture_init_from(&written, exporter->path, fd);
	if (r >= 0)
		r = dstor_image_compare(surface(exporter), &written.image, DSTOR_COMPARE_SKIP_SSIM, &quality);
	exporter->psnr = quality.all.psnr;
	return r;
}

static int export_image(struct exporter *exporter)
{
	const struct dstor_texture_data *texture = exporter->picture.texture;
	const struct dstor_shape *shape = &exporter->picture.shape;
	int r = decode(exporter, exporter->layer, exporter->mip, exporter->slice);

	if (r >= 0)
		r = pack_save(exporter->path, fill_with_image, exporter);
	if (r < 0)
		return r;

	if (!exporter->is_chosen && shape->layers > 1)
		dstor_cli_message("%s: it has the first of %u layers; --layer chooses another",
				  exporter->path, shape->layers);
	if (!exporter->is_chosen && shape->depth > 1)
		dstor_cli_message("%s: it has the first of %u slices; --slice chooses another",
				  exporter->path, shape->depth);
	if (texture && texture->file.is_premultiplied)
		dstor_cli_message("%s: its colours stay premultiplied by alpha, which the file does not say",
				  exporter->path);
	tell_of_rounding(exporter);
	if (exporter->loss && isfinite(exporter->psnr))
		dstor_cli_message("%s: %s; PSNR %.2f dB", exporter->path, exporter->loss, exporter->psnr);
	else if (exporter->loss)
		dstor_cli_message("%s: %s", exporter->path, exporter->loss);
	return 0;
}

/* All of the picture, or its chosen surface. */
static struct dstor_texture_file wanted_file(const struct exporter *exporter)
{
	const struct pack_picture *picture = &exporter->picture;
	struct dstor_texture_file file = picture->texture
						 ? picture->texture->file
						 : (struct dstor_texture_file){.shape = picture->shape};

	if (exporter->is_chosen) {
		file.shape.width = dstor_mip_side(file.shape.width, exporter->mip);
		file.shape.height = dstor_mip_side(file.shape.height, exporter->mip);
		file.shape.depth = file.shape.layers = file.shape.mips = 1;
		file.shape.dimensions = (uint8_t)dstor_min(file.shape.dimensions, 2);
		file.is_cube = file.is_array = false;
	}
	return file;
}

static int copy_surface(const struct exporter *exporter, struct dstor_texture_data **out)
{
	const struct dstor_texture_data *from = exporter->picture.texture;
	struct dstor_texture_file file = wanted_file(exporter);
	int r = dstor_texture_data_new(&file, out);

	if (r < 0)
		return r;
	memcpy((*out)->own_bytes,
	       dstor_texture_data_surface(from, exporter->layer, exporter->mip, exporter->slice),
	       (*out)->file.size);
	memcpy((*out)->orientation, from->orientation, sizeof(from->orientation));
	return 0;
}

/* GPUs lack formats of three channels, and DDS has grey only in its legacy header. */
static const struct dstor_format *plain_format(const struct dstor_image *kind,
					       const struct dstor_texture_file *file)
{
	static const char *const names[][3] = {
		[DSTOR_PIXEL_RGBA] = {"R8G8B8A8_UNORM", "R16G16B16A16_UNORM", "R32G32B32A32_FLOAT"},
		[DSTOR_PIXEL_RG] = {"R8G8_UNORM", "R16G16_UNORM", "R32G32_FLOAT"},
		[DSTOR_PIXEL_R] = {"R8_UNORM", "R16_UNORM", "R32_FLOAT"},
		[DSTOR_PIXEL_GREY_ALPHA] = {"A8L8"},
		[DSTOR_PIXEL_GREY] = {"L8", "L16"},
	};
	const char *name = names[kind->pixel][kind->sample];

	if (file->format && strstr(file->format->name, "SRGB"))
		name = "R8G8B8A8_UNORM_SRGB";
	else if (!name || (file->format && kind->pixel >= DSTOR_PIXEL_GREY_ALPHA))
		name = names[DSTOR_PIXEL_RGBA][kind->sample];
	return dstor_format_by_name(name);
}

/* Returns the end of what it wrote. */
static uint8_t *pack_image(const struct dstor_image *image, const struct dstor_format *format,
			   uint8_t *texels)
{
	dstor_rgba run[RUN];

	for (uint32_t y = 0; y < image->height; y++) {
		for (uint32_t x = 0; x < image->width; x += RUN) {
			uint32_t count = (uint32_t)dstor_min(RUN, image->width - x);

			dstor_image_get(image, x, y, count, run);
			dstor_texels_pack(format, run, count, texels);
			texels += (size_t)count * format->element_bytes;
		}
	}
	return texels;
}

static int fill_mip(struct exporter *exporter, struct dstor_texture_data *plain, uint32_t layer, uint32_t mip)
{
	uint8_t *texels = plain->own_bytes + dstor_texture_data_offset(plain, layer, mip);

	for (uint32_t slice = 0; slice < dstor_mip_side(plain->file.shape.depth, mip); slice++) {
		int r = decode(exporter, exporter->layer + layer, exporter->mip + mip,
			       exporter->slice + slice);

		if (r < 0)
			return r;
		texels = pack_image(surface(exporter), plain->file.format, texels);
	}
	return 0;
}

/* @reason is NULL for an image, and for a texture says why it cannot stay as it is. */
static int export_plain(struct exporter *exporter, enum dstor_texture_file_kind kind, const char *reason)
{
	DSTOR_CLEANUP(dstor_texture_data_freep) struct dstor_texture_data *plain = NULL;
	struct dstor_texture_file file = wanted_file(exporter);
	struct dstor_image samples = exporter->picture.image;

	if (reason && dstor_format_describe_image(file.format, &samples) < 0)
		return dstor_fail(ENOTSUP, "cannot write %s: %s", exporter->path, reason);
	file.format = plain_format(&samples, &file);

	int r = dstor_texture_data_new(&file, &plain);

	for (uint32_t layer = 0; r >= 0 && layer < file.shape.layers; layer++)
		for (uint32_t mip = 0; r >= 0 && mip < file.shape.mips; mip++)
			r = fill_mip(exporter, plain, layer, mip);
	if (r >= 0)
		r = pack_save_texture(exporter->path, plain, kind);
	if (r >= 0 && reason) {
		dstor_cli_message("%s: it is decoded to %s, since %s", exporter->path, file.format->name,
				  reason);
		tell_of_rounding(exporter);
	}
	return r;
}

static int discard(void *context, const void *bytes, size_t size)
{
	(void)context, (void)bytes, (void)size;
	return 0;
}

static int export_texture(struct exporter *exporter, enum dstor_texture_file_kind kind)
{
	DSTOR_CLEANUP(dstor_texture_data_freep) struct dstor_texture_data *chosen = NULL;
	const struct dstor_texture_data *texture = exporter->picture.texture;
	char reason[DSTOR_ERROR_TEXT_MAX];

	if (!texture)
		return export_plain(exporter, kind, NULL);
	if (exporter->is_chosen) {
		int r = copy_surface(exporter, &chosen);

		if (r < 0)
			return r;
		texture = chosen;
	}
	if (dstor_texture_data_write(texture, kind, discard, NULL) >= 0)
		return pack_save_texture(exporter->path, texture, kind);
	snprintf(reason, sizeof(reason), "%s", dstor_error_text());
	return export_plain(exporter, kind, reason);
}

static int export(struct exporter *exporter, const char *name)
{
	enum dstor_container container = dstor_container_of_name(exporter->path);
	enum imagefile_kind kind = imagefile_kind_of_name(exporter->path);

	if (!container && (!kind || kind == IMAGEFILE_TGA || kind == IMAGEFILE_EXR))
		dstor_cli_usage_error("export writes *.png, *.tiff, *.jpg, *.hdr, *.dds and *.ktx2, not '%s'",
				      exporter->path);

	int r = pack_picture_init(&exporter->picture, name);

	if (r < 0)
		return r;
	r = dstor_shape_check_surface(&exporter->picture.shape, exporter->layer, exporter->mip,
				      exporter->slice);
	if (r < 0)
		return dstor_fail(-r, "%s: %s", name, dstor_error_text());
	if (!container)
		return export_image(exporter);
	return export_texture(exporter, container == DSTOR_CONTAINER_DDS ? DSTOR_TEXTURE_FILE_DDS
									 : DSTOR_TEXTURE_FILE_KTX2);
}

int pack_export(int argc, char **argv)
{
	static const struct option known[] = {
		{"output", required_argument, NULL, 'o'}, {"mip", required_argument, NULL, 'm'},
		{"layer", required_argument, NULL, 'l'},  {"slice", required_argument, NULL, 's'},
		{"host", required_argument, NULL, 'H'},	  DSTOR_CLI_OPTIONS_END,
	};
	DSTOR_CLEANUP(exporter_deinit) struct exporter exporter = {0};

	for (int option; (option = dstor_cli_option(argc, argv, "o:", known, help)) != -1;) {
		if (option == 'o')
			exporter.path = optarg;
		else if (option == 'H')
			exporter.picture.host = pack_parse_host(optarg);
		else if (option == 'm')
			exporter.mip = (uint32_t)dstor_cli_count("--mip", optarg, 0, UINT32_MAX);
		else if (option == 'l')
			exporter.layer = (uint32_t)dstor_cli_count("--layer", optarg, 0, UINT32_MAX);
		else
			exporter.slice = (uint32_t)dstor_cli_count("--slice", optarg, 0, UINT32_MAX);
		exporter.is_chosen |= option != 'o' && option != 'H';
	}
	if (optind == argc)
		dstor_cli_usage_error("export needs a texture or an image");
	if (optind + 1 < argc)
		dstor_cli_usage_error("export takes one input, but '%s' is a second", argv[optind + 1]);
	if (!exporter.path)
		dstor_cli_usage_error("export needs an output: -o OUT");
	return dstor_cli_status(export(&exporter, argv[optind]));
}
