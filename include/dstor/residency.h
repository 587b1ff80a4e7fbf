/*
 * Keeps the tiles that a renderer wants in a pool of 64 KiB slots. See dstor-residency(3).
 *
 * The conventions at the top of <dstor/dstor.h> hold here too, but for one: a residency and its textures are
 * for one thread at a time. No graphics API is involved. Each frame the program gives feedback, calls
 * dstor_residency_update(), and applies the changes that it lists before that frame's work.
 *
 * A region is the part of a layer that one tile of mip 0 covers: the coordinate u lies in the region
 * min(floor(u * width / tile_width), regions_across - 1), and likewise along y and z. Feedback and the
 * min-mip map have one byte for each region, along x, then y, then z, with no padding.
 *
 * The map is safe at the borders of regions. If the byte of a coordinate's own region is m, then in mip m and
 * every coarser one, all texels within `border` texels of that coordinate are mapped, in whichever tile they
 * lie. So a shader reads one byte, unfiltered, and clamps its LOD to that. It also gives feedback for its own
 * region alone: the neighbouring tiles are loaded for it.
 */
#ifndef DSTOR_RESIDENCY_H
#define DSTOR_RESIDENCY_H

#include <dstor/archive.h>

#ifdef __cplusplus
extern "C" {
#endif

struct dstor_residency;
struct dstor_streamed; /* a texture of a residency */

enum {
	/* In feedback: nothing is wanted here. In the map: the tail has not arrived, so sample nothing. */
	DSTOR_MIP_NONE = 255,
};

/* The requests of one tile or tail. */
struct dstor_carried_load {
	uint32_t struct_size; /* the library's sizeof */
	uint32_t number;      /* below max_loads, and its own until it has ended */
	uint32_t request_count;
	uint32_t reserved;
	/* They and their boxes hold during the call. They lack dest_buffer, and count from offset. */
	const struct dstor_request *requests;
	/* Whole pages of the pool or the staging, all of which it may write until it ends. */
	uint64_t offset, size;
};

/*
 * Does a residency's loads in place of its queue: to decode them on a GPU, say. It answers each start with
 * one dstor_residency_end_load(), which is the only call on the residency that these may make. They run
 * within the residency's calls, on the caller's thread, and none may be NULL.
 */
struct dstor_carrier {
	uint32_t struct_size;
	uint32_t reserved;
	/* How many requests it can start now: 4096 or more when it has none. */
	uint32_t (*room)(void *context);
	void (*start)(void *context, const struct dstor_carried_load *load);
	/* It may still arrive, but must not be read anew: its archive may be closed next. */
	void (*cancel)(void *context, uint32_t number);
	void (*promote)(void *context, uint32_t number); /* past the earlier loads */
	void *context;
};

struct dstor_residency_options {
	uint32_t struct_size;
	uint32_t slots; /* the budget, tails included: 1 to 16777216 */
	/*
	 * Where bytes land, from buffer_offset on. If staging_pages is 0 that is the pool itself, and slot n
	 * is its page n. Otherwise it is that many pages of 64 KiB, which the program copies to its pool.
	 */
	struct dstor_buffer *buffer;
	uint64_t buffer_offset;
	uint32_t staging_pages;
	uint32_t load_flags; /* DSTOR_LOAD_SKIP_CRC and DSTOR_LOAD_SKIP_SWIZZLE */
	uint32_t max_loads;  /* tiles and tails on their way at one time: 256 by default, at most 2048 */
	int32_t priority;    /* of its queue, up to high. Urgent loads are promoted to the next one. */
	/* A tile that is wanted less holds its slot as firmly for this many more updates: 8 by default. */
	uint32_t keep_updates;
	uint32_t reserved;
	/* The pause after a texture's load has failed: 1 s by default, doubling up to 64 times that. */
	uint64_t retry_ns;
	const char *name; /* of its queue; copied */
	/* NULL, or copied. With one, the residency has no queue, and needs no buffer. */
	const struct dstor_carrier *carrier;
};

/**
 * dstor_residency_create() - make an empty residency, with a queue of its own or a carrier
 *
 * @ds and the buffer are borrowed, and must outlive it.
 *
 * Return: -EINVAL for a bad option, or if the buffer is too small.
 */
int dstor_residency_create(struct dstor *ds, const struct dstor_residency_options *options,
			   struct dstor_residency **out);

/*
 * Cancels its loads, waits until nothing more is written, and releases its textures. A carrier is not told:
 * stop it first.
 */
void dstor_residency_destroy(struct dstor_residency *residency);

/**
 * dstor_residency_set_budget() - change the number of slots
 *
 * Tiles in slots from @slots on are evicted, and loaded again elsewhere if they deserve it. That part of the
 * pool is free once the statistics' slots_over_budget is 0.
 *
 * Return: -EBUSY if a tail lies there, since tails never move; -EINVAL if a pool's buffer is too small.
 */
int dstor_residency_set_budget(struct dstor_residency *residency, uint32_t slots);

/* ---- Textures ---- */

enum {
	/* The sampler repeats along that axis, so the border reaches round to the other side. */
	DSTOR_STREAMED_REPEAT_X = 1,
	DSTOR_STREAMED_REPEAT_Y = 2,
	DSTOR_STREAMED_REPEAT_Z = 4,
	DSTOR_STREAMED_NO_BORDER = 8, /* for a program that reads only the texel at its coordinate */
	DSTOR_STREAMED_OWN_TAIL = 16, /* with staging only: the program keeps the tails outside the pool */
};

/*
 * Here a layer's tail is all the mips that stay resident: the file's tail, and at least the coarsest mip. It
 * is loaded as rows, and takes neighbouring slots.
 */
struct dstor_streamed_options {
	uint32_t struct_size;
	uint32_t flags;
	const char *name; /* the asset; */
	uint32_t asset;	  /* or its index, if name is NULL */
	/*
	 * How far a filter reaches, in texels of the mip that it reads; at most 64. The default is 18, which
	 * covers 16x anisotropy, and for a volume 2, which covers linear and cubic filters.
	 */
	uint32_t border;
	uint32_t tail_mips;  /* the tail has at least this many mips: for a device whose tail begins sooner */
	uint32_t tail_slots; /* for each layer: by default, as many as its bytes fill */
	uint64_t user_data;  /* only handed back */
};

/**
 * dstor_residency_add() - stream a texture of @archive, beginning with its tails at the next update
 * @archive: borrowed until the texture is removed
 *
 * Return: -ENOENT; -EINVAL if the asset is no texture, or for a bad option; -ENOSPC if the budget has no room
 * for its tails; -E2BIG past 2^31 tiles, or if a tail passes the staging or 128 MiB.
 */
int dstor_residency_add(struct dstor_residency *residency, struct dstor_archive *archive,
			const struct dstor_streamed_options *options, struct dstor_streamed **out);

/*
 * No frame after the latest update's may read the texture. This does not wait. Later updates unmap what it
 * has, and then list DSTOR_CHANGE_REMOVED. Until then its handle serves only to be compared. Takes NULL.
 */
void dstor_residency_remove(struct dstor_streamed *texture);

struct dstor_streamed_info {
	uint32_t struct_size; /* set by the caller; 0 counts as the size in the first release */
	uint32_t layers;
	uint32_t regions_across, regions_down, regions_deep;
	uint32_t border;
	uint32_t tail_mip; /* the tail's first; the finer ones are streamed */
	uint32_t tail_slots;
	/* How a tail's bytes lie: for dstor_texture_footprint(), with layer 0 for every layer. */
	const struct dstor_texture_region *tail_region;
	/* Layer after layer. It stays at this address, and changes only within dstor_residency_update(). */
	const uint8_t *min_mips;
};

/* The pointers in @out are valid until the texture is removed. */
int dstor_streamed_get_info(const struct dstor_streamed *texture, struct dstor_streamed_info *out);

/**
 * dstor_streamed_feedback() - give the finest mip that is wanted in each region of a layer
 * @mips: read during the call only; NULL if nothing is wanted. Any byte from tail_mip on asks for no tile.
 *
 * It stands until the layer's next feedback. Leave out the layers without news: they cost nothing then.
 *
 * Return: -EINVAL if there is no such layer.
 */
int dstor_streamed_feedback(struct dstor_streamed *texture, uint32_t layer, const uint8_t *mips);

/* ---- The frame's call ---- */

/*
 * A list has them in this order. A tile or tail is never mapped twice without an unmap between. A later
 * release lists other kinds only for a program that asks for them.
 */
enum dstor_change_kind {
	DSTOR_CHANGE_UNMAP, /* no frame can read this tile or tail any more, and its slots will be reused */
	DSTOR_CHANGE_MAP,   /* its bytes have arrived: bind its slots, and with staging, copy them there */
	DSTOR_CHANGE_MIN_MIPS, /* part of a texture's min-mip map is new */
	DSTOR_CHANGE_REMOVED,  /* no frame reads this removed texture any more, and its handle is gone */
};

/* 64 bytes for good. */
struct dstor_change {
	struct dstor_streamed *texture;
	uint64_t user_data; /* the texture's */
	uint32_t kind;	    /* enum dstor_change_kind */
	uint32_t layer;
	uint32_t mip;	  /* tail_mip for a tail */
	uint32_t x, y, z; /* in tiles */
	uint32_t slot;
	uint32_t slot_count; /* 1 for a tile, and tail_slots for a tail */
	/*
	 * For a map: its bytes in the buffer, with buffer_offset counted in. In staging they stay until this
	 * frame has ended. For the min-mip map: bytes of min_mips that include all the new ones.
	 */
	uint64_t offset;
	uint64_t size;
};

/**
 * dstor_residency_update() - take what has arrived, evict, and start loads
 * @frame:   the frame about to be made, which must use the map as this call leaves it. Greater each time, and
 *           at least 1. Frames that had no update may use the map of the one before them.
 * @ended:   this frame and all before it have ended: less than @frame, and 0 if none has
 * @changes: valid until the next update. Apply all of them, in order, before the work of @frame.
 *
 * It does not wait for loads. It may for the index: see dstor_archive_read_index(). A load that fails, for
 * whatever reason, leaves its regions blurrier and does not fail this call.
 *
 * Return: the number of changes; -EINVAL for such frames. After a failure nothing has changed.
 */
int dstor_residency_update(struct dstor_residency *residency, uint64_t frame, uint64_t ended,
			   const struct dstor_change **changes);

/**
 * dstor_residency_wait() - wait until a load has ended that no update has taken, unless none is on its way
 *
 * Return: -ETIMEDOUT; -EINVAL with a carrier.
 */
int dstor_residency_wait(struct dstor_residency *residency, int64_t timeout_ns);

/**
 * dstor_residency_end_load() - for a carrier: nothing writes that load's pages any more
 * @result: 0 if all its bytes are there and were found good, -ECANCELED, or another negative errno
 * @cause:  of a failure, for dstor_residency_take_error(); may be NULL
 *
 * The next update takes it.
 *
 * Return: -EINVAL if the carrier has no such load, or @result is positive.
 */
int dstor_residency_end_load(struct dstor_residency *residency, uint32_t number, int result,
			     const char *cause);

enum dstor_residency_state {
	DSTOR_RESIDENCY_BUSY,	  /* further updates will change something */
	DSTOR_RESIDENCY_COMPLETE, /* the maps name all that is wanted */
	DSTOR_RESIDENCY_BLURRED,  /* at rest, but something wanted does not fit the budget or has failed */
};

enum dstor_residency_state dstor_residency_get_state(const struct dstor_residency *residency);

/* As dstor_queue_take_error(), for the loads. user_data is the texture's, and tag is 0. */
int dstor_residency_take_error(struct dstor_residency *residency, struct dstor_error *out);

struct dstor_residency_stats {
	uint32_t struct_size; /* set by the caller; 0 counts as the size in the first release */
	uint32_t textures;
	uint32_t slots;		    /* the budget */
	uint32_t slots_over_budget; /* still in use after it was lowered */
	uint32_t tail_slots;
	uint32_t resident_tiles;
	uint32_t retiring_tiles; /* evicted, but a frame may still read them */
	uint32_t loading;	 /* tiles and tails, as are the next two */
	uint64_t waiting;	 /* wanted, and not yet loading */
	uint64_t failed;	 /* until they are tried again */
	uint64_t wanted_tiles;
	uint64_t virtual_tiles;
	uint32_t blur; /* the fewest mips by which all feedback must be coarser to fit the budget */
	uint32_t reserved;
	uint64_t bookkeeping_bytes; /* what it has allocated, without its queue */
	/* Since it was created: */
	uint64_t loads, loaded_bytes; /* that arrived */
	uint64_t failures, cancellations, promotions, evictions;
};

int dstor_residency_get_stats(const struct dstor_residency *residency, struct dstor_residency_stats *out);

#ifdef __cplusplus
}
#endif

#endif
