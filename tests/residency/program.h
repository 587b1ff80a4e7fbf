/*
 * A renderer without a GPU. It applies each update's changes, samples all that the maps allow, and fails the
 * test where <dstor/residency.h> is not kept. It knows the tiles from that header's words alone.
 */
#pragma once

#include "tests/archive/sample.h"
#include "tests/texture/made.h"

#include <dstor/residency.h>

enum {
	PROGRAM_TEXTURES_MAX = 16,
	PROGRAM_SLOTS_MAX = 1024,
	PROGRAM_LOG_MAX = 4096,
};

struct asset {
	struct recipe recipe;
	char *path;
	struct dstor_archive *archive;
	struct dstor_texture texture;
	struct made tiled;
};

/* A tile, or a tail as the one tile of tail_mip. */
struct mapping {
	bool is_mapped;
	uint32_t slot;
	uint64_t last_read; /* frame */
};

struct shown {
	struct dstor_streamed *handle; /* NULL once it is reported as removed */
	bool is_removed;
	const struct asset *asset;
	uint32_t flags;
	struct dstor_streamed_info info;
	uint32_t layer_regions;
	uint32_t tiles[DSTOR_MIPS_MAX][3], first_tiles[DSTOR_MIPS_MAX], layer_mappings;
	uint64_t *reach[DSTOR_MIPS_MAX]
		       [3]; /* for each region along an axis, a bit for each tile that it reads */
	struct mapping *mappings;
	uint8_t *feedback;
	uint8_t *min_mips; /* a copy, which follows the changes */
};

extern struct program {
	struct dstor_residency *residency;
	struct dstor_residency_options options;
	uint64_t frame, ended;
	uint32_t lag; /* the frames in flight */
	struct shown textures[PROGRAM_TEXTURES_MAX];
	bool taken[PROGRAM_SLOTS_MAX];
	/* The latest maps of tiles and tails. */
	struct dstor_change log[PROGRAM_LOG_MAX];
	size_t log_count;
} program;

struct asset *asset_pack(struct recipe recipe, struct dstor_writer_options options);

/* The buffer is filled in. It replaces an earlier residency. */
void program_start(struct dstor_residency_options options);
void program_stop(void);

/* A suite's .fini, which also closes the assets and disconnects. */
void program_finish(void);

/* These two give the call's result, which may be a failure. */
int program_try_add(const struct asset *asset, struct dstor_streamed_options options, struct shown **out);
int program_set_budget(uint32_t slots);

struct shown *program_add(const struct asset *asset, struct dstor_streamed_options options);
void program_remove(struct shown *shown);

/* Sets the feedback of a box of regions, which is cut to the texture, and gives the layer's. */
void program_want(struct shown *shown, uint32_t layer, const uint32_t first[3], const uint32_t count[3],
		  uint8_t mip);
void program_want_all(struct shown *shown, uint8_t mip);
void program_want_region(struct shown *shown, uint32_t x, uint32_t y, uint8_t mip);

/* Gives the number of changes. */
int program_frame(void);
void program_frame_without_update(void);

/* Until a load has ended, unless none is on its way. */
void program_wait(void);

/* Makes frames until the residency rests, and checks what it says then. */
enum dstor_residency_state program_settle(void);

struct dstor_residency_stats program_stats(void);
struct mapping *program_mapping(const struct shown *shown, uint32_t layer, uint32_t mip, uint32_t x,
				uint32_t y, uint32_t z);

/* The least and the most mips by which the map is coarser than the feedback, where anything is wanted. */
void program_blur(const struct shown *shown, int *least, int *most);
