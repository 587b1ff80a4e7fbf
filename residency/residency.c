/* A residency as a whole, and the frame's call. */
#include "residency/state.h"

#include "base/cleanup.h"
#include "base/error.h"
#include "base/versioned.h"

#include <inttypes.h>

enum {
	OPTIONS_FIRST_SIZE = DSTOR_SIZE_UP_TO(struct dstor_residency_options, carrier),
	CARRIER_FIRST_SIZE = DSTOR_SIZE_UP_TO(struct dstor_carrier, context),
	STATS_FIRST_SIZE = DSTOR_SIZE_UP_TO(struct dstor_residency_stats, evictions),
	SLOTS_MAX = 1 << 24,
	DEFAULT_LOADS = 256,
	LOADS_MAX = 2048,
	DEFAULT_KEEP_UPDATES = 8,
	DEFAULT_RETRY_NS = 1000000000,
	UNMAPS_BEYOND_LOADS = 768,
};

/* Over two years, and still far from overflowing when it is doubled. */
#define RETRY_NS_MAX ((uint64_t)1 << 56)

static void free_textures(struct dstor_list *list)
{
	DSTOR_LIST_FOR_EACH(struct dstor_streamed, texture, list, link)
		dstor_streamed_free(texture);
}

void dstor_residency_destroy(struct dstor_residency *residency)
{
	if (!residency)
		return;
	dstor_loads_deinit(&residency->loads);
	free_textures(&residency->live);
	free_textures(&residency->removed);
	free_textures(&residency->gone);
	dstor_pool_deinit(&residency->pool);
	free(residency->changes);
	free(residency);
}

DSTOR_DEFINE_CLEANUP(struct dstor_residency *, dstor_residency_destroy)

static int read_carrier(struct dstor_carrier *carrier, const struct dstor_carrier *theirs)
{
	int r = dstor_versioned_read(carrier, sizeof(*carrier), CARRIER_FIRST_SIZE, theirs);

	if (r < 0 || !theirs)
		return r;
	if (carrier->reserved)
		return dstor_fail(EINVAL, "the carrier sets a reserved field");
	if (!carrier->room || !carrier->start || !carrier->cancel || !carrier->promote)
		return dstor_fail(EINVAL, "a carrier needs all of room, start, cancel and promote");
	return 0;
}

static int read_options(struct dstor_residency_options *options, const struct dstor_residency_options *theirs)
{
	int r = dstor_versioned_read(options, sizeof(*options), OPTIONS_FIRST_SIZE, theirs);

	if (r < 0)
		return r;
	if ((options->load_flags & ~(DSTOR_LOAD_SKIP_CRC | DSTOR_LOAD_SKIP_SWIZZLE)) || options->reserved)
		return dstor_fail(EINVAL, "the residency's options set an unknown flag or a reserved field");
	if (!options->buffer && !options->carrier)
		return dstor_fail(EINVAL, "a residency needs a buffer for its pool or its staging");
	if (options->max_loads > LOADS_MAX)
		return dstor_fail(EINVAL, "max_loads is %u, which passes %d", options->max_loads, LOADS_MAX);
	if (options->priority < DSTOR_PRIORITY_LOW || options->priority > DSTOR_PRIORITY_HIGH)
		return dstor_fail(EINVAL, "a residency's priority is low, normal or high, not %d",
				  options->priority);
	options->max_loads = options->max_loads ? options->max_loads : DEFAULT_LOADS;
	options->keep_updates = options->keep_updates ? options->keep_updates : DEFAULT_KEEP_UPDATES;
	options->retry_ns = options->retry_ns ? dstor_min(options->retry_ns, RETRY_NS_MAX) : DEFAULT_RETRY_NS;
	return 0;
}

int dstor_residency_set_budget(struct dstor_residency *residency, uint32_t slots)
{
	const struct dstor_residency_options *options = &residency->options;
	uint64_t pages = options->staging_pages ? options->staging_pages : slots;

	if (!slots || slots > SLOTS_MAX)
		return dstor_fail(EINVAL, "a budget is 1 to %d slots, not %u", SLOTS_MAX, slots);
	if (options->buffer && !dstor_range_fits(options->buffer_offset, pages * DSTOR_PAGE_BYTES,
						 dstor_buffer_size(options->buffer)))
		return dstor_fail(EINVAL,
				  "%" PRIu64 " pages of 64 KiB do not fit at %" PRIu64
				  " in a buffer of %" PRIu64,
				  pages, options->buffer_offset, dstor_buffer_size(options->buffer));
	residency->loads.need_steering = true;
	return dstor_pool_resize(&residency->pool, slots);
}

int dstor_residency_create(struct dstor *ds, const struct dstor_residency_options *options,
			   struct dstor_residency **out)
{
	DSTOR_CLEANUP(dstor_residency_destroyp)
	struct dstor_residency *residency = calloc(1, sizeof(*residency));

	if (!residency)
		return dstor_fail(ENOMEM, "no memory for a residency");
	dstor_list_init(&residency->live);
	dstor_list_init(&residency->removed);
	dstor_list_init(&residency->gone);
	dstor_list_init(&residency->news);
	for (int rank = 0; rank < DSTOR_RANKS; rank++)
		dstor_list_init(&residency->turns[rank]);

	int r = read_options(&residency->options, options);

	if (r >= 0)
		r = read_carrier(&residency->carrier, DSTOR_TAKE(residency->options.carrier));
	if (r >= 0)
		r = dstor_residency_set_budget(residency, residency->options.slots);
	if (r >= 0)
		r = dstor_loads_init(residency, ds);
	if (r < 0)
		return r;
	*out = DSTOR_TAKE(residency);
	return 0;
}

/* Makes room for the longest list, so that nothing can fail once the update has begun. */
static int begin_changes(struct dstor_residency *residency)
{
	size_t unmaps = residency->options.max_loads + UNMAPS_BEYOND_LOADS;
	size_t room = unmaps + residency->options.max_loads + residency->texture_count;

	if (room > residency->change_room) {
		struct dstor_change *changes = reallocarray(residency->changes, room, sizeof(*changes));

		if (!changes)
			return dstor_fail(ENOMEM, "no memory for a list of %zu changes", room);
		residency->changes = changes;
		residency->change_room = room;
	}
	residency->first_change = residency->change_end = unmaps;
	return 0;
}

int dstor_residency_update(struct dstor_residency *residency, uint64_t frame, uint64_t ended,
			   const struct dstor_change **changes)
{
	if (frame <= residency->frame || ended >= frame)
		return dstor_fail(EINVAL,
				  "frame %" PRIu64 " must come after frame %" PRIu64
				  " of the last update, and after frame %" PRIu64 ", which has ended",
				  frame, residency->frame, ended);

	int r = begin_changes(residency);

	if (r < 0)
		return r;
	free_textures(&residency->gone);
	residency->frame = frame;
	residency->updates++;
	dstor_loads_finish(residency, frame, ended);
	dstor_pool_make_room(residency, ended);
	dstor_min_mips_list_news(residency);
	dstor_streamed_finish_removals(residency, ended);
	dstor_loads_start(residency);
	*changes = residency->changes + residency->first_change;
	return (int)(residency->change_end - residency->first_change);
}

static uint64_t sum_of_ranks(const uint64_t counts[DSTOR_RANKS], uint32_t lowest)
{
	uint64_t sum = 0;

	for (uint32_t rank = lowest; rank < DSTOR_RANKS; rank++)
		sum += counts[rank];
	return sum;
}

enum dstor_residency_state dstor_residency_get_state(const struct dstor_residency *residency)
{
	if (dstor_loads_running(residency) || !dstor_list_is_empty(&residency->removed) ||
	    dstor_pool_is_busy(residency))
		return DSTOR_RESIDENCY_BUSY;
	return residency->counts.failed || sum_of_ranks(residency->waiting, 1) ? DSTOR_RESIDENCY_BLURRED
									       : DSTOR_RESIDENCY_COMPLETE;
}

int dstor_residency_get_stats(const struct dstor_residency *residency, struct dstor_residency_stats *out)
{
	const struct dstor_pool *pool = &residency->pool;
	struct dstor_residency_stats stats = residency->counts;

	stats.slots = pool->budget;
	stats.slots_over_budget = pool->over_budget;
	stats.tail_slots = (uint32_t)pool->tails.used;
	stats.resident_tiles = pool->resident_count;
	stats.retiring_tiles = pool->retiring_count;
	stats.loading = dstor_loads_running(residency);
	stats.waiting = sum_of_ranks(residency->waiting, 1);
	stats.wanted_tiles = sum_of_ranks(residency->wanted, 1);
	stats.virtual_tiles = sum_of_ranks(residency->wanted, 0);
	while (sum_of_ranks(residency->wanted, stats.blur + 1) > stats.slots - stats.tail_slots)
		stats.blur++;
	stats.bookkeeping_bytes = sizeof(*residency) + residency->texture_bytes + residency->grids.bytes +
				  residency->change_room * sizeof(*residency->changes) +
				  dstor_pool_bytes(pool) + dstor_loads_bytes(residency);
	return dstor_versioned_write(out, &stats, sizeof(stats), STATS_FIRST_SIZE);
}
