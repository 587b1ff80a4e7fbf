/* Takes the place of every reader and writer in a build without the image libraries. */
#include "pack/imagefile/kinds.h"

static int refuse(const char *library)
{
	return dstor_fail(ENOTSUP,
			  "it needs %s, which this build lacks: build dstor with -Dimage_libraries=enabled",
			  library);
}

#define READER(name, library)                                                        \
	int name(const uint8_t *bytes, size_t size, struct imagefile_canvas *canvas) \
	{                                                                            \
		(void)bytes, (void)size, (void)canvas;                               \
		return refuse(library);                                              \
	}

#define WRITER(name, library)                                                \
	int name(int fd, const struct dstor_image *image, const char **loss) \
	{                                                                    \
		(void)fd, (void)image, (void)loss;                           \
		return refuse(library);                                      \
	}

READER(imagefile_read_png, "libpng")
READER(imagefile_read_jpeg, "libjpeg")
READER(imagefile_read_tiff, "libtiff")
READER(imagefile_read_tga, "stb_image")
READER(imagefile_read_hdr, "stb_image")
READER(imagefile_read_exr, "OpenEXR")

WRITER(imagefile_write_png, "libpng")
WRITER(imagefile_write_jpeg, "libjpeg")
WRITER(imagefile_write_tiff, "libtiff")
WRITER(imagefile_write_hdr, "stb_image")
