/* Whatever dspack can look at: an image file, a DDS or KTX2 file, or either as ARCHIVE.dspk:NAME. */
#pragma once

#include "image/texture_data.h"

struct pack_picture {
	const char *name;		    /* as the user gave it; borrowed */
	enum dstor_host host;		    /* that loads an asset */
	struct dstor_shape shape;	    /* an image has one layer, mip and slice */
	struct dstor_texture_data *texture; /* NULL for an image, */
	struct dstor_image image;	    /* which is then this */
	void *file;			    /* the bytes that the texture borrows */
	size_t file_size;
	char *archive;	   /* if it is an asset: the archive's path, */
	const char *asset; /* and its name there */
};

/* Errors name the picture, which starts as all zero but for its host. Call deinit even after a failure. */
int pack_picture_init(struct pack_picture *picture, const char *name);
void pack_picture_deinit(struct pack_picture *picture);

/* A new image. A surface that the picture lacks is an error that says what it has. */
int pack_picture_decode(const struct pack_picture *picture, uint32_t layer, uint32_t mip, uint32_t slice,
			struct dstor_image *out);

/* The picture in the open file @fd, which stays the caller's. */
int pack_picture_init_from(struct pack_picture *picture, const char *name, int fd);
