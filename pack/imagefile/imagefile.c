#include "pack/imagefile/imagefile.h"

#include "base/util.h"
#include "pack/imagefile/kinds.h"

#include <string.h>
#include <strings.h>

static const struct kind {
	const char *name;
	const char *extensions[3];
	imagefile_reader *read;
	imagefile_writer *write;
} kinds[] = {
	[IMAGEFILE_NONE] = {"such", {NULL}, NULL, NULL},
	[IMAGEFILE_PNG] = {"PNG", {".png"}, imagefile_read_png, imagefile_write_png},
	[IMAGEFILE_JPEG] = {"JPEG", {".jpg", ".jpeg", ".jpe"}, imagefile_read_jpeg, imagefile_write_jpeg},
	[IMAGEFILE_TIFF] = {"TIFF", {".tif", ".tiff"}, imagefile_read_tiff, imagefile_write_tiff},
	[IMAGEFILE_TGA] = {"TGA", {".tga"}, imagefile_read_tga, NULL},
	[IMAGEFILE_HDR] = {"Radiance HDR", {".hdr", ".rgbe"}, imagefile_read_hdr, imagefile_write_hdr},
	[IMAGEFILE_EXR] = {"OpenEXR", {".exr"}, imagefile_read_exr, NULL},
};

#define MARK(offset, text) offset, sizeof(text) - 1, text

static const struct signature {
	size_t offset, size;
	const char *bytes;
	enum imagefile_kind kind;
	const char *foreign; /* the name of a kind that we only recognise */
} signatures[] = {
	{MARK(0, "\x89PNG"), .kind = IMAGEFILE_PNG},
	{MARK(0, "\xff\xd8\xff"), .kind = IMAGEFILE_JPEG},
	{MARK(0, "II*\0"), .kind = IMAGEFILE_TIFF},
	{MARK(0, "MM\0*"), .kind = IMAGEFILE_TIFF},
	{MARK(0, "II+\0"), .kind = IMAGEFILE_TIFF},
	{MARK(0, "MM\0+"), .kind = IMAGEFILE_TIFF},
	{MARK(0, "#?"), .kind = IMAGEFILE_HDR},
	{MARK(0, "v/1\x01"), .kind = IMAGEFILE_EXR},
	{MARK(0, "GIF8"), .foreign = "a GIF image"},
	{MARK(0, "BM"), .foreign = "a BMP image"},
	{MARK(0, "8BPS"), .foreign = "a Photoshop document"},
	{MARK(0, "gimp xcf"), .foreign = "a GIMP document"},
	{MARK(0, "qoif"), .foreign = "a QOI image"},
	{MARK(8, "WEBP"), .foreign = "a WebP image"},
	{MARK(4, "ftypavi"), .foreign = "an AVIF image"},
	{MARK(4, "ftyphei"), .foreign = "a HEIF image"},
	{MARK(4, "ftypmif1"), .foreign = "a HEIF image"},
	{MARK(4, "jP  "), .foreign = "a JPEG 2000 image"},
	{MARK(0, "\xff\x4f\xff\x51"), .foreign = "a JPEG 2000 image"},
	{MARK(4, "JXL "), .foreign = "a JPEG XL image"},
	{MARK(0, "\xff\x0a"), .foreign = "a JPEG XL image"},
	{MARK(0, "II\xbc"), .foreign = "a JPEG XR image"},
	{MARK(0, "P5"), .foreign = "a Netpbm image"},
	{MARK(0, "P6"), .foreign = "a Netpbm image"},
	{MARK(0, "\xabKTX 11"), .foreign = "a KTX 1 texture"},
	{MARK(0, "version https://git-lfs"), .foreign = "a Git LFS pointer in place of its file"},
};

enum imagefile_kind imagefile_kind_of_name(const char *name)
{
	const char *extension = strrchr(name, '.');

	for (size_t k = 0; extension && k < DSTOR_COUNT_OF(kinds); k++)
		for (size_t e = 0; e < DSTOR_COUNT_OF(kinds[k].extensions) && kinds[k].extensions[e]; e++)
			if (!strcasecmp(extension, kinds[k].extensions[e]))
				return (enum imagefile_kind)k;
	return IMAGEFILE_NONE;
}

/* The footer has two offsets before its mark, and the header 18 bytes. */
bool imagefile_has_tga_footer(const uint8_t *bytes, size_t size)
{
	static const char mark[] = "TRUEVISION-XFILE.";

	return size >= 18 + 2 * sizeof(uint32_t) + sizeof(mark) &&
	       !memcmp(bytes + size - sizeof(mark), mark, sizeof(mark));
}

int imagefile_identify(const uint8_t *bytes, size_t size, const char *name)
{
	enum imagefile_kind named = name ? imagefile_kind_of_name(name) : IMAGEFILE_NONE;

	if (!size)
		return dstor_fail(EBADMSG, "it is empty");
	for (size_t i = 0; i < DSTOR_COUNT_OF(signatures); i++) {
		const struct signature *mark = &signatures[i];

		if (!dstor_range_fits(mark->offset, mark->size, size) ||
		    memcmp(bytes + mark->offset, mark->bytes, mark->size) != 0)
			continue;
		if (mark->foreign)
			return imagefile_refuse("%s", mark->foreign);
		return (int)mark->kind;
	}
	/* TGA has no signature at its start. */
	if (named == IMAGEFILE_TGA || imagefile_has_tga_footer(bytes, size))
		return IMAGEFILE_TGA;
	if (named != IMAGEFILE_NONE)
		return dstor_fail(EBADMSG, "it does not start as %s files do", kinds[named].name);
	return dstor_fail(ENOTSUP, "it is not a PNG, JPEG, TIFF, TGA, Radiance HDR or OpenEXR image");
}

int imagefile_read(const void *bytes, size_t size, const char *name, struct dstor_image *out)
{
	struct imagefile_canvas canvas = {0};
	int r = imagefile_identify(bytes, size, name);

	if (r < 0)
		return r;
	r = kinds[r].read(bytes, size, &canvas);
	if (r < 0) {
		dstor_image_release(&canvas.image);
		return r;
	}
	*out = canvas.image;
	return 0;
}

int imagefile_write(int fd, enum imagefile_kind kind, const struct dstor_image *image, const char **loss)
{
	*loss = NULL;
	if (!kinds[kind].write)
		return dstor_fail(ENOTSUP,
				  "we write PNG, TIFF, JPEG and Radiance HDR images, and no %s files",
				  kinds[kind].name);
	return kinds[kind].write(fd, image, loss);
}
