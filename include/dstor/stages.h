/* What happens to a request's bytes between the source and the destination. <dstor/dstor.h> includes this. */
#ifndef DSTOR_STAGES_H
#define DSTOR_STAGES_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * A stream fills its request's source exactly, but for padding after GDeflate, and decodes to exactly the
 * size that the request gives. A later release may add to each enum here.
 */
enum dstor_compression {
	DSTOR_COMPRESSION_NONE,
	DSTOR_COMPRESSION_ZLIB,	   /* RFC 1950 */
	DSTOR_COMPRESSION_DEFLATE, /* RFC 1951, as in a zip file */
	DSTOR_COMPRESSION_ZSTD,
	DSTOR_COMPRESSION_LZ4,		/* block format */
	DSTOR_COMPRESSION_GDEFLATE,	/* DirectStorage's, from its header to its last tile */
	DSTOR_COMPRESSION_CUSTOM = 128, /* and up to 255: see dstor_register_codec() */
};

/* A decoder of the program's own. */
struct dstor_codec {
	uint32_t struct_size;
	uint32_t compression; /* the number that requests give: 128 to 255 */
	/*
	 * Runs on several workers at once, and must not call libdstor. It writes at most @output_size bytes,
	 * which it may read back, and returns how many. That must be all of them: anything else fails the
	 * request with -EBADMSG, except that -ENOMEM is passed on.
	 */
	int64_t (*decode)(void *context, const void *source, size_t source_size, void *output,
			  size_t output_size, void *scratch);
	void *context;		/* borrowed until dstor_disconnect() */
	uint64_t scratch_bytes; /* for each worker: aligned to 64, zero at first, and kept between calls */
};

/* Numbered as Xbox numbers its BCPack modes. */
enum dstor_block_format {
	DSTOR_BLOCK_NONE,
	DSTOR_BLOCK_BC1,
	DSTOR_BLOCK_BC2,
	DSTOR_BLOCK_BC3,
	DSTOR_BLOCK_BC4,
	DSTOR_BLOCK_BC5,
	DSTOR_BLOCK_BC6H,
	DSTOR_BLOCK_BC7,
};

/* What to undo, for BC1, BC3, BC4 or BC5. The Xbox kinds take whole groups: 16 KiB for BC1, else 32. */
enum dstor_shuffle {
	DSTOR_SHUFFLE_NONE,
	DSTOR_SHUFFLE_FIELDS,	    /* one array a field, as the Game Asset Conditioning Library writes */
	DSTOR_SHUFFLE_XBOX,	    /* the console's streams, back to finished blocks */
	DSTOR_SHUFFLE_XBOX_STRIPES, /* only the move that the console's hardware makes, byte for byte */
};

/* The order of the elements in each whole tile of 64 KiB: D3D12's standard swizzle, to or from rows. */
enum dstor_swizzle {
	DSTOR_SWIZZLE_NONE,
	DSTOR_SWIZZLE_2D_TO_ROWS,
	DSTOR_SWIZZLE_2D_FROM_ROWS,
	DSTOR_SWIZZLE_3D_TO_ROWS,
	DSTOR_SWIZZLE_3D_FROM_ROWS,
};

/* 8 bytes for good. The first four run in this order. Any may be left out, and all zero is a plain read. */
struct dstor_stages {
	uint8_t compression;   /* enum dstor_compression */
	uint8_t bcpack;	       /* 0, or the version of the bcpack stream to decode: 1 */
	uint8_t shuffle;       /* enum dstor_shuffle */
	uint8_t swizzle;       /* enum dstor_swizzle */
	uint8_t block_format;  /* enum dstor_block_format, for bcpack and shuffle */
	uint8_t element_bytes; /* for swizzle: 1, 2, 4, 8 or 16 */
	uint8_t reserved[2];   /* zero */
};

/*
 * A part of a request's output, and its place: a tile without its padding, say, or one mip of several.
 * Byte x of row y of slice z goes
 *
 *   from  output_offset + z * output_slice_pitch + y * output_row_pitch + x  in the output
 *   to    dest_offset   + z * dest_slice_pitch   + y * dest_row_pitch   + x  past the request's dest_offset.
 *
 * A pitch is at least what one row or slice spans. It is ignored where there is only one.
 * Boxes come in arrays, so this has 40 bytes for good.
 */
struct dstor_box {
	uint32_t row_bytes; /* these three are at least 1 */
	uint32_t rows;
	uint32_t slices;
	uint32_t output_offset;
	uint32_t output_row_pitch;
	uint32_t output_slice_pitch;
	uint32_t dest_row_pitch;
	uint32_t dest_slice_pitch;
	uint64_t dest_offset;
};

enum {
	DSTOR_BOXES_MAX = 4096 /* in one request */
};

#ifdef __cplusplus
}
#endif

#endif
