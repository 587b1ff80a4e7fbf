/*
 * libdstor-pack: encode, measure and pack textures in memory, for editors and build tools. See dstor-pack(3).
 *
 * The conventions at the top of <dstor/dstor.h> hold here too, but dstor_pack_last_error() names the cause of
 * a failure. No call changes its inputs, so threads may share them, and none keeps a pointer or a thread past
 * its return unless it says so. No result depends on the number of threads or on the CPU.
 */
#ifndef DSTOR_PACK_H
#define DSTOR_PACK_H

#include <dstor/archive.h>

#ifdef __cplusplus
extern "C" {
#endif

/* As dstor_last_error(), for the calls of this library. */
const char *dstor_pack_last_error(void);

/* ---- Images ---- */

enum dstor_sample {
	DSTOR_SAMPLE_U8,  /* 0 to 255 stand for 0 to 1, */
	DSTOR_SAMPLE_U16, /* as do 0 to 65535 */
	DSTOR_SAMPLE_FLOAT,
};

/* A pixel's samples. Grey stands for red, green and blue. A missing colour is 0, and a missing alpha 1. */
enum dstor_pixel {
	DSTOR_PIXEL_RGBA,
	DSTOR_PIXEL_RGB,
	DSTOR_PIXEL_RG,
	DSTOR_PIXEL_R,
	DSTOR_PIXEL_GREY_ALPHA,
	DSTOR_PIXEL_GREY,
};

enum {
	/* Floats whose range is -1 to 1. Where they meet unsigned samples, -1 stands for 0. */
	DSTOR_IMAGE_SIGNED = 1,
};

/* Rows of pixels, from the top. Samples are aligned, and in this machine's byte order. */
struct dstor_image {
	uint32_t struct_size;
	uint32_t flags;		/* DSTOR_IMAGE_... */
	uint32_t sample;	/* enum dstor_sample */
	uint32_t pixel;		/* enum dstor_pixel */
	uint32_t width, height; /* 1 to 32768 */
	uint64_t row_pitch;	/* in bytes; 0 for tight rows */
	void *pixels;
};

/* Frees the pixels of an image that this library made, and sets that pointer to NULL. */
void dstor_image_release(struct dstor_image *image);

/* ---- Textures in memory ---- */

struct dstor_texture_data;

enum dstor_texture_file_kind {
	DSTOR_TEXTURE_FILE_DDS,
	DSTOR_TEXTURE_FILE_KTX2,
};

/**
 * dstor_texture_data_open() - read the DDS or KTX2 file in @bytes
 * @bytes: borrowed; must stay as they are until dstor_texture_data_free() has released @out
 *
 * Return: -EBADMSG for a damaged file; -ENOTSUP for one whose pixels cannot be found, such as Basis.
 */
int dstor_texture_data_open(const void *bytes, size_t size, struct dstor_texture_data **out);
void dstor_texture_data_free(struct dstor_texture_data *data);

/* The caller sets @out's struct_size. The fields about tiles are 0. */
int dstor_texture_data_describe(const struct dstor_texture_data *data, struct dstor_texture *out);

/**
 * dstor_texture_data_bytes() - the tight rows of elements, slice after slice, of one mip
 * @bytes: last as long as @data
 *
 * Return: -EINVAL if there is no such layer or mip.
 */
int dstor_texture_data_bytes(const struct dstor_texture_data *data, uint32_t layer, uint32_t mip,
			     const void **bytes, uint64_t *size);

/**
 * dstor_texture_data_decode() - give one surface as an image, with its sample values unchanged
 * @out: its struct_size is set by the caller. Release it with dstor_image_release().
 *
 * A large surface is decoded on a thread for each CPU.
 *
 * Return: -EINVAL if there is no such surface; -E2BIG if it is larger than an image may be; -ENOTSUP for a
 * format that has no decoder, such as ASTC.
 */
int dstor_texture_data_decode(const struct dstor_texture_data *data, uint32_t layer, uint32_t mip,
			      uint32_t slice, struct dstor_image *out);

/* Takes all of the next bytes of a file, and returns 0. A negative errno ends the writing with that. */
typedef int dstor_write_fn(void *context, const void *bytes, size_t size);

/**
 * dstor_texture_data_write() - hand a DDS or KTX2 file to @write, on this thread
 * @kind: an enum dstor_texture_file_kind
 *
 * Return: -ENOTSUP, before any call of @write, if such a file cannot hold this texture.
 */
int dstor_texture_data_write(const struct dstor_texture_data *data, uint32_t kind, dstor_write_fn *write,
			     void *context);

/* ---- Measuring ---- */

enum {
	DSTOR_CHANNEL_RED = 1,
	DSTOR_CHANNEL_GREEN = 2,
	DSTOR_CHANNEL_BLUE = 4,
	DSTOR_CHANNEL_ALPHA = 8,
};

enum {
	DSTOR_COMPARE_NORMAL_MAP = 1, /* also measure angles; a missing blue is rebuilt from red and green */
	DSTOR_COMPARE_SKIP_SSIM = 2,  /* which is then NaN */
};

/* Samples count from 0 to 1, signed colours too. Equal ones have a PSNR of infinity. 32 bytes for good. */
struct dstor_difference {
	double mean_square;
	double psnr; /* in dB */
	double ssim;
	double largest_error;
};

struct dstor_quality {
	uint32_t struct_size; /* set by the caller */
	uint32_t channels;    /* DSTOR_CHANNEL_...: those that were compared */
	double peak;	      /* of PSNR: 1, or the largest magnitude in the reference if that is more */
	struct dstor_difference all;
	struct dstor_difference each[4];  /* zero for a channel that was not compared */
	double mean_angle, largest_angle; /* in degrees */
	uint64_t not_finite;		  /* samples that differ, and are NaN or infinite in one image */
};

/**
 * dstor_image_compare() - measure how far @other is from @reference
 * @flags: DSTOR_COMPARE_...
 *
 * The colours that both have are compared, and alpha if both have it and @reference is not opaque.
 * Where either sample is NaN or infinite, both count as 0. SSIM has the usual Gaussian window of 11x11, cut
 * to an image that is smaller.
 *
 * Return: -EINVAL if their sizes differ.
 */
int dstor_image_compare(const struct dstor_image *reference, const struct dstor_image *other, uint32_t flags,
			struct dstor_quality *out);

/* ---- Encoding ---- */

enum {
	/* What the samples mean. They decide how mips are filtered, and never change a value of mip 0. */
	DSTOR_ENCODE_SRGB = 1, /* also picks the sRGB twin of the format, where it has one */
	DSTOR_ENCODE_LINEAR = 2,
	DSTOR_ENCODE_NORMAL_MAP = 4,
	DSTOR_ENCODE_PREMULTIPLIED = 8,

	/* What the images are. A cube's faces go +X, -X, +Y, -Y, +Z, -Z; with ARRAY, cube after cube. */
	DSTOR_ENCODE_CUBE = 16,
	DSTOR_ENCODE_ARRAY = 32,
	DSTOR_ENCODE_VOLUME = 64,

	/* The signed twin of the format. In a normalised one, whole-number samples then span -1 to 1. */
	DSTOR_ENCODE_SIGNED = 128,
	DSTOR_ENCODE_NO_ALPHA = 256, /* treat the images as opaque */
	DSTOR_ENCODE_FOR_LZ = 512,   /* trade for size under an LZ codec such as zstd, not under bcpack */
};

enum dstor_effort {
	DSTOR_EFFORT_DEFAULT,
	DSTOR_EFFORT_FAST,
	DSTOR_EFFORT_BEST,
};

/*
 * Hears how much of the work is done, in no set unit, from any thread but one at a time. It returns 0, or a
 * negative errno that ends the call.
 */
typedef int dstor_progress_fn(void *context, uint64_t done, uint64_t total);

struct dstor_encode_options {
	uint32_t struct_size;
	uint32_t flags;	    /* DSTOR_ENCODE_... */
	const char *format; /* required: "bc7", "rgba8" and the like, or a name such as "R16_FLOAT" */
	uint32_t effort;    /* enum dstor_effort */
	uint32_t bc7_modes; /* bit m allows mode m; 0 allows all */
	uint32_t mips;	    /* at most this many; 0 for all */
	uint32_t threads;   /* 0 for one for each CPU */

	/* Below 1. Unless it is 0, every mip keeps the share of pixels whose alpha is at least this. */
	double alpha_coverage;

	/*
	 * Trading quality for size, in BC1 to BC5 and BC7. @rdo is the squared error, in steps of 1/255, that
	 * a bit is worth. With a bound, in dB, the strongest weight is found that keeps each mip within it,
	 * and @rdo is the most that may be. A bound of 0 is none.
	 */
	double rdo;
	double max_psnr_loss;
	double min_psnr;

	dstor_progress_fn *progress;
	void *context;
};

/* Of mip 0 of all layers, as dstor_image_compare() measures. */
struct dstor_encode_report {
	uint32_t struct_size; /* set by the caller */
	uint32_t flags;	      /* DSTOR_ENCODE_SRGB, _LINEAR or _NORMAL_MAP: how the mips were filtered */
	uint32_t channels;    /* DSTOR_CHANNEL_...: those that were measured, */
	uint32_t dropped;     /* and those of the images that the format lacks */
	uint64_t clamped;     /* samples that were out of the format's range, or no number */
	double psnr;	      /* in dB, as are the next three; infinite if nothing is lost */
	double plain_psnr;    /* before quality was traded for size */
	double visible_psnr;  /* without the alpha of a BC1 cut-out, and the pixels that it hides */
	double lowest_psnr;   /* of any mip, against its filtered image */
	double rdo;	      /* the weight that was used */
};

/**
 * dstor_encode() - make a texture, with its mips
 * @images: @count of them, of one size and struct_size
 * @out:    release it with dstor_texture_data_free()
 * @report: may be NULL, which saves the time of measuring
 *
 * BC1 cuts out the pixels whose alpha is under 0.5, or under alpha_coverage.
 *
 * Return: -EINVAL for options that do not go together, or with the images; -E2BIG past the size limit.
 */
int dstor_encode(const struct dstor_image *images, size_t count, const struct dstor_encode_options *options,
		 struct dstor_texture_data **out, struct dstor_encode_report *report);

/* ---- Packing ---- */

struct dstor_pack_asset {
	uint32_t struct_size;
	uint32_t reserved;
	const char *name; /* a relative path with no part that is empty, "." or ".." */

	/* A texture, or else a file's bytes. Those of a file named *.dds or *.ktx2 become a texture too. */
	const struct dstor_texture_data *texture;
	const void *bytes;
	uint64_t size;
};

/* Each is an option of dspack(1). */
enum {
	DSTOR_PACK_FOR_SPEED = 1,    /* --optimize speed */
	DSTOR_PACK_SHUFFLE = 2,	     /* --shuffle */
	DSTOR_PACK_ZOPFLI = 4,	     /* --zopfli */
	DSTOR_PACK_MIP_STREAMS = 8,  /* --streams mips */
	DSTOR_PACK_SWIZZLE = 16,     /* --layout swizzle */
	DSTOR_PACK_FOR_GPU = 32,     /* --target gpu */
	DSTOR_PACK_NO_TEXTURES = 64, /* --no-textures: an asset's bytes are a plain file under any name */
};

struct dstor_pack_options {
	uint32_t struct_size;
	uint32_t flags;		  /* DSTOR_PACK_... */
	const char *codec;	  /* "auto", "none", "zlib", "zstd", "lz4", "gdeflate" or "bcpack" */
	uint32_t level;		  /* --level */
	uint32_t stream_size;	  /* --stream-size, in bytes */
	uint32_t streamable_mips; /* --streamable-mips; 0 for all */
	uint32_t threads;	  /* at most 256; 0 for one for each CPU */
	dstor_progress_fn *progress;
	void *context;
};

/**
 * dstor_pack() - write an archive of @count assets, of one struct_size, in that order
 * @fd:   an empty file, such as a memfd, open with O_RDWR and without O_APPEND; it is empty again after a
 *        failure. With -1, the archive is made in memory only to learn its size.
 * @size: of the archive; may be NULL
 *
 * Assets that point to the same texture take the time and memory of one.
 *
 * Return: -EINVAL for a bad name or option; -EEXIST for two assets of one name; -EBADMSG for a damaged
 * texture file.
 */
int dstor_pack(const struct dstor_pack_asset *assets, size_t count, const struct dstor_pack_options *options,
	       int fd, uint64_t *size);

#ifdef __cplusplus
}
#endif

#endif
