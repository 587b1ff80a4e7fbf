/*
 * Assets by name from a .dspk archive, which dspack(1) writes. See dstor-archive(3).
 *
 * The conventions at the top of <dstor/dstor.h> hold here too. An asset is a row of streams, and each stream
 * is one request. Assets are numbered from 0, in the order that they are stored.
 *
 * A large index is read and checked piece by piece, by the first call that needs each piece. So any call
 * that takes an archive may wait for the disk, and may give -EBADMSG (that piece is damaged, or the file was
 * changed since it was opened) or the device's error. The rest of the archive stays usable.
 */
#ifndef DSTOR_ARCHIVE_H
#define DSTOR_ARCHIVE_H

#include <dstor/dstor.h>

#ifdef __cplusplus
extern "C" {
#endif

struct dstor_archive;

/**
 * dstor_archive_open() - open an archive in a regular file, or at the start of a block device
 * @ds:    borrowed; close the archive before disconnecting. NULL gives an archive that can only be listed.
 * @flags: as for dstor_file_open()
 *
 * An archive holds two descriptors. Replacing its file by rename() does not disturb it. An export's
 * index is read through a small queue and a buffer of the archive's own, and without @ds through a connection
 * of its own.
 *
 * Return: the errors of dstor_file_open(); -EBADMSG if the file is no archive, or is damaged or cut short;
 * -ENOTSUP if its format has a newer major version. One that is newer in a minor way opens, and only the
 * assets that need a newer library fail to load.
 */
int dstor_archive_open(struct dstor *ds, const char *path, uint32_t flags, struct dstor_archive **out);

/* Does not wait: loads already enqueued still run. No other call may be using @archive. */
void dstor_archive_close(struct dstor_archive *archive);

/* Reads and checks the whole index now, so that no later call waits for the disk. Return: -EBADMSG. */
int dstor_archive_read_index(struct dstor_archive *archive);

/* ---- Assets ---- */

/* A later release may write other kinds. Those can be listed, but loading one gives -ENOTSUP. */
enum dstor_asset_kind {
	DSTOR_ASSET_FILE,    /* plain bytes */
	DSTOR_ASSET_TEXTURE, /* its bytes are tiles, not the file that it came from: see below */
};

struct dstor_asset {
	uint32_t struct_size; /* set by the caller; 0 counts as the size in the first release */
	uint32_t kind;	      /* enum dstor_asset_kind */
	uint32_t index;
	uint32_t stream_count; /* 0 for an empty asset */
	const char *name;      /* valid until the archive is closed */
	uint64_t size;	       /* when loaded */
	uint64_t stored_size;  /* the sum over its streams, shared ones included */
};

uint32_t dstor_archive_asset_count(const struct dstor_archive *archive);

/* Return: -EINVAL if there is no asset @index. */
int dstor_archive_asset(struct dstor_archive *archive, uint32_t index, struct dstor_asset *out);

/* Names are compared byte for byte, and have '/' between folders. Return: -ENOENT. */
int dstor_archive_find(struct dstor_archive *archive, const char *name, struct dstor_asset *out);

/**
 * dstor_archive_stream() - describe one stream of an asset as a request that checks its CRC
 * @out: dest_offset is the stream's place in the asset, and dest_size is at most 32 MiB. Set dest_buffer
 *       and add the asset's place in it to dest_offset before enqueueing. The file belongs to the archive,
 *       and is NULL if that has no connection. The stages may be newer than this library.
 *
 * Return: -EINVAL if there is no such asset or stream.
 */
int dstor_archive_stream(struct dstor_archive *archive, uint32_t asset, uint32_t stream,
			 struct dstor_request *out);

/* ---- Loading ---- */

enum {
	DSTOR_LOAD_SKIP_CRC = 1,     /* damage may then go unnoticed */
	DSTOR_LOAD_SKIP_SWIZZLE = 2, /* tiles arrive as rows, whatever the texture's layout */
};

struct dstor_load {
	uint32_t struct_size;
	uint32_t flags;	  /* DSTOR_LOAD_* */
	const char *name; /* the asset; */
	uint32_t asset;	  /* or its index, if name is NULL */
	uint32_t reserved;
	struct dstor_buffer *dest_buffer;
	uint64_t dest_offset;	   /* where the first loaded byte goes */
	uint64_t tag;		   /* given to every request, */
	uint64_t user_data;	   /* as is this */
	struct dstor_fence *fence; /* NULL for no signal after the requests */
	uint64_t fence_value;
	/*
	 * In place of a queue, which is then NULL: this gets all the requests, if there are any, in one call
	 * on the loading thread. They and their boxes hold until it returns. A negative result is the load's.
	 * There is no signal, and dest_buffer may be NULL.
	 */
	int (*sink)(void *sink_context, const struct dstor_request *requests, size_t count);
	void *sink_context;
};

/**
 * dstor_archive_load() - enqueue a request for each stream of an asset, and then the signal
 * @queue: of the archive's connection. As with any request, call dstor_submit() afterwards.
 * @load:  read during the call only
 *
 * A load that fits the queue's capacity is enqueued whole or not at all. A larger one is enqueued in parts,
 * waiting for room, provided that the queue has none of DSTOR_QUEUE_MANUAL_SUBMIT, DSTOR_QUEUE_NONBLOCK and
 * DSTOR_QUEUE_COMPLETIONS. Only losing the daemon or running out of memory can stop that part way.
 *
 * A damaged stream fails as its request, with -EBADMSG: see dstor_enqueue_status() and
 * dstor_queue_take_error().
 *
 * Return: the number of requests, which is 0 for an empty asset; -ENOENT for an unknown name; -EINVAL if
 * the asset does not fit the buffer; -E2BIG if it cannot pass through this queue; -ENOTSUP if it needs a
 * newer library; -EAGAIN for a full queue.
 */
int dstor_archive_load(struct dstor_archive *archive, struct dstor_queue *queue,
		       const struct dstor_load *load);

/**
 * dstor_archive_load_range() - the same for @size bytes of the asset, from @offset on
 *
 * Only @size bytes of the buffer are written. A stream that the range cuts is still read and checked whole.
 *
 * Return: as dstor_archive_load(); also -EINVAL if the range passes the end of the asset.
 */
int dstor_archive_load_range(struct dstor_archive *archive, struct dstor_queue *queue,
			     const struct dstor_load *load, uint64_t offset, uint64_t size);

/*
 * ---- Textures ----
 *
 * An element is a texel, or a block of them. The mips that fill a standard tile of 64 KiB along every axis
 * are tiled, and the coarser ones are their layer's tail. An edge tile is whole, with zeros beyond its mip.
 */

enum {
	DSTOR_TEXTURE_CUBE = 1,		 /* each six layers are the faces +X, -X, +Y, -Y, +Z and -Z */
	DSTOR_TEXTURE_ARRAY = 2,	 /* of layers or cubes, even of only one */
	DSTOR_TEXTURE_PREMULTIPLIED = 4, /* by alpha, as its file said */
};

/* The order of the elements in a loaded tile. A tail is always rows. */
enum dstor_layout {
	DSTOR_LAYOUT_ROWS,
	DSTOR_LAYOUT_SWIZZLE, /* D3D12's standard swizzle */
};

struct dstor_texture {
	uint32_t struct_size;	 /* set by the caller; 0 counts as the size in the first release */
	uint32_t flags;		 /* DSTOR_TEXTURE_* */
	const char *format_name; /* for people: "BC7_UNORM", or "UNKNOWN" for a newer one; static */
	uint32_t dxgi_format;	 /* a DXGI_FORMAT, or 0 if none has these bytes; */
	uint32_t vulkan_format;	 /* likewise a VkFormat */
	char channels[4];    /* the swizzle of a Vulkan view, from "rgba01": "rrr1" for luminance. No NUL. */
	uint32_t dimensions; /* 1, 2 or 3 */
	uint32_t width, height, depth; /* of mip 0, in texels */
	uint32_t mips;
	uint32_t layers;		    /* a cube has six */
	uint32_t block_width, block_height; /* the texels of an element */
	uint32_t element_bytes;
	uint32_t layout;			      /* enum dstor_layout */
	uint32_t tile_width, tile_height, tile_depth; /* in texels */
	uint32_t tiled_mips;
	uint32_t reserved;
	uint64_t layer_tiles; /* the tiles of those mips, and */
	uint64_t tail_size;   /* the bytes of the others, in each layer */
};

/* Return: -EINVAL if there is no such asset, or it is no texture. */
int dstor_archive_texture(struct dstor_archive *archive, uint32_t asset, struct dstor_texture *out);

enum dstor_form {
	DSTOR_FORM_TILES,  /* a tiled mip is its tiles along x, then y, then z; any other is tight rows */
	DSTOR_FORM_LINEAR, /* every mip is rows of elements */
};

/*
 * What to load of a texture, and how to place it: layer after layer, each with its mips from the finest on.
 * NULL, or all zero, is the whole texture as tiles.
 */
struct dstor_texture_region {
	uint32_t struct_size;
	uint32_t form; /* enum dstor_form */
	uint32_t first_layer;
	uint32_t layer_count; /* 0 for all from the first on, */
	uint32_t first_mip;
	uint32_t mip_count; /* and likewise */
	/* Unless tiles_across is 0: only this box of first_mip's tiles. Its other sides count 0 as 1. */
	uint32_t tile_x, tile_y, tile_z;
	uint32_t tiles_across, tiles_down, tiles_deep;
	/* In bytes, for DSTOR_FORM_LINEAR. Where they are 0, rows and slices are tight. */
	uint32_t row_pitch;	/* the same in every mip, */
	uint32_t row_alignment; /* or each mip's row rounded up to this power of two */
	uint32_t slice_pitch;
	uint32_t mip_alignment; /* in either form: each mip starts at a multiple of this power of two */
};

/* Where a load puts one mip of one layer, or the region's box of it. */
struct dstor_footprint {
	uint32_t struct_size;		/* set by the caller; 0 counts as the size in the first release */
	uint32_t columns, rows, slices; /* in elements */
	uint64_t offset;		/* from the load's dest_offset */
	uint64_t size;			/* up to its last byte */
	uint64_t row_pitch;		/* in bytes; for tiles, these two hold within a tile */
	uint64_t slice_pitch;
	uint32_t tiles_across, tiles_down, tiles_deep; /* 0 in the tail */
	uint32_t reserved;
};

/* The room that @region needs in a buffer. Return: -EINVAL if @texture lacks it, or a pitch is too small. */
int dstor_texture_size(const struct dstor_texture *texture, const struct dstor_texture_region *region,
		       uint64_t *out);

/* Return: as dstor_texture_size(); also -EINVAL unless @layer and @mip are in @region. */
int dstor_texture_footprint(const struct dstor_texture *texture, const struct dstor_texture_region *region,
			    uint32_t layer, uint32_t mip, struct dstor_footprint *out);

/**
 * dstor_archive_load_texture() - enqueue one request for each stream that @region touches, and the signal
 *
 * Bytes between rows, slices and mips are never written.
 *
 * Return: as dstor_archive_load(); also -EINVAL if the asset is no texture, or as dstor_texture_size().
 */
int dstor_archive_load_texture(struct dstor_archive *archive, struct dstor_queue *queue,
			       const struct dstor_load *load, const struct dstor_texture_region *region);

#ifdef __cplusplus
}
#endif

#endif
