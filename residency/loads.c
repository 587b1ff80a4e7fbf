/* Tiles and tails on their way: starting them in order of rank, steering them, and taking their ends. */
#include "residency/state.h"

#include "archive/loader.h"
#include "base/error.h"
#include "base/versioned.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	/* From here on, a region that lacks the tile is three mips or more too blurry. */
	URGENT_RANK = 3,
	/* A texture's tiles in one turn. Neighbours in the file merge into one read. */
	TURN_TILES = 8,
	REAP_BATCH = 64,
	RETRY_DOUBLINGS_MAX = 6,
};

int dstor_loads_init(struct dstor_residency *residency, struct dstor *ds)
{
	const struct dstor_residency_options *options = &residency->options;
	struct dstor_loads *loads = &residency->loads;
	struct dstor_queue_options queue = {
		.struct_size = sizeof(queue),
		.capacity = DSTOR_RESIDENCY_QUEUE_CAPACITY,
		.priority = options->priority,
		.flags = DSTOR_QUEUE_MANUAL_SUBMIT | DSTOR_QUEUE_NONBLOCK | DSTOR_QUEUE_COMPLETIONS,
		.name = options->name ? options->name : "residency",
	};

	dstor_list_init(&loads->failing);
	loads->retry_at_ns = UINT64_MAX;
	loads->all = calloc(options->max_loads, sizeof(*loads->all));
	loads->unused = calloc(options->max_loads, sizeof(*loads->unused));
	loads->ended = calloc(options->max_loads, sizeof(*loads->ended));
	loads->lent = calloc((size_t)options->staging_pages + 1, sizeof(*loads->lent));
	if (!loads->all || !loads->unused || !loads->ended || !loads->lent ||
	    dstor_bitmap_init(&loads->staging, options->staging_pages) < 0)
		return dstor_fail(ENOMEM, "no memory for a residency's loads");
	for (; loads->unused_count < options->max_loads; loads->unused_count++)
		loads->unused[loads->unused_count] = (uint16_t)loads->unused_count;
	return residency->carrier.start ? 0 : dstor_queue_create(ds, &queue, &loads->queue);
}

void dstor_loads_deinit(struct dstor_loads *loads)
{
	dstor_queue_destroy(loads->queue);
	dstor_bitmap_deinit(&loads->staging);
	free(loads->all);
	free(loads->unused);
	free(loads->ended);
	free(loads->lent);
}

size_t dstor_loads_bytes(const struct dstor_residency *residency)
{
	return residency->options.max_loads * (sizeof(struct dstor_tile_load) + 2 * sizeof(uint16_t)) +
	       residency->options.staging_pages * sizeof(struct dstor_lent_pages) +
	       residency->options.staging_pages / 8;
}

static uint32_t size_of(const struct dstor_streamed *texture, uint32_t tile)
{
	return dstor_tile_is_tail(texture, tile) ? texture->tail_size : DSTOR_TILE_SIZE;
}

static uint32_t pages_of(const struct dstor_streamed *texture, uint32_t tile)
{
	return (size_of(texture, tile) + DSTOR_PAGE_BYTES - 1) / DSTOR_PAGE_BYTES;
}

static uint64_t offset_of(const struct dstor_residency *residency, const struct dstor_tile_load *load)
{
	return residency->options.buffer_offset + (uint64_t)load->page * DSTOR_PAGE_BYTES;
}

static bool is_displaced(const struct dstor_residency *residency, const struct dstor_tile_load *load)
{
	return load->texture->is_removed || (!dstor_tile_is_tail(load->texture, load->tile) &&
					     dstor_pool_is_displaced(&residency->pool, load->slot));
}

/* ---- Failures ---- */

static void note_failure(struct dstor_streamed *texture, uint32_t tile, uint8_t rank)
{
	struct dstor_residency *residency = texture->residency;
	struct dstor_loads *loads = &residency->loads;

	texture->states[tile] = DSTOR_TILE_FAILED;
	residency->counts.failed += rank != 0;
	residency->counts.failures++;
	if (!dstor_list_is_empty(&texture->failing_link))
		return;

	uint64_t now = dstor_now_ns(), longest = residency->options.retry_ns << RETRY_DOUBLINGS_MAX;

	/* After a long time without one, a failure has a new cause. */
	if (now - texture->retry_at_ns > longest)
		texture->retries = 0;
	texture->retry_at_ns = now + (residency->options.retry_ns << texture->retries);
	texture->retries += texture->retries < RETRY_DOUBLINGS_MAX;
	loads->retry_at_ns = dstor_min(loads->retry_at_ns, texture->retry_at_ns);
	dstor_list_append(&loads->failing, &texture->failing_link);
}

static void retry_texture(struct dstor_streamed *texture)
{
	const uint8_t *end = texture->states + texture->tile_count + texture->layers;

	dstor_list_remove(&texture->failing_link);
	for (const uint8_t *at = texture->states; (at = memchr(at, DSTOR_TILE_FAILED, (size_t)(end - at)));) {
		uint32_t tile = (uint32_t)(at - texture->states);
		uint8_t rank = dstor_tile_rank(texture, tile);

		texture->residency->counts.failed -= rank != 0;
		dstor_backlog_add(texture, tile, rank);
	}
}

static void retry_failures(struct dstor_loads *loads)
{
	uint64_t now = dstor_now_ns();

	if (now < loads->retry_at_ns)
		return;
	loads->retry_at_ns = UINT64_MAX;
	DSTOR_LIST_FOR_EACH(struct dstor_streamed, texture, &loads->failing, failing_link) {
		if (texture->retry_at_ns <= now)
			retry_texture(texture);
		else
			loads->retry_at_ns = dstor_min(loads->retry_at_ns, texture->retry_at_ns);
	}
}

static void note_error(const struct dstor_tile_load *load, int code, const char *cause)
{
	struct dstor_error *error = &load->texture->residency->loads.error;

	if (error->failures++)
		return;
	error->code = code;
	error->user_data = load->texture->user_data;
	snprintf(error->message, sizeof(error->message), "%s", cause);
}

int dstor_residency_take_error(struct dstor_residency *residency, struct dstor_error *out)
{
	struct dstor_error *own = &residency->loads.error, error = {.struct_size = sizeof(error)};
	int r = dstor_versioned_write(out, &error, sizeof(error), DSTOR_ERROR_FIRST_SIZE);

	if (r >= 0 && residency->loads.queue)
		r = dstor_queue_take_error(residency->loads.queue, &error);
	if (r < 0)
		return r;
	if (!error.failures)
		error = *own;
	else
		error.failures += own->failures;
	error.tag = 0;
	*own = (struct dstor_error){0};
	return dstor_versioned_write(out, &error, sizeof(error), DSTOR_ERROR_FIRST_SIZE);
}

/* ---- Ends ---- */

static void note_end(struct dstor_loads *loads, uint64_t number, int32_t result)
{
	struct dstor_tile_load *load = &loads->all[number];

	if (result < 0 && (!load->result || load->result == -ECANCELED))
		load->result = result;
	if (!--load->requests_left)
		loads->ended[loads->ended_count++] = (uint16_t)number;
}

int dstor_residency_end_load(struct dstor_residency *residency, uint32_t number, int result,
			     const char *cause)
{
	struct dstor_loads *loads = &residency->loads;

	if (loads->queue || number >= residency->options.max_loads || !loads->all[number].requests_left)
		return dstor_fail(EINVAL, "no carrier has a load %u", number);
	if (result > 0)
		return dstor_fail(EINVAL, "a load's result is 0 or a negative errno, not %d", result);

	struct dstor_tile_load *load = &loads->all[number];

	if (result && result != -ECANCELED)
		note_error(load, result, cause ? cause : "the carrier gave no cause");
	note_end(loads, number, result);
	return 0;
}

static int reap(struct dstor_loads *loads, int64_t timeout_ns)
{
	struct dstor_completion ends[REAP_BATCH];
	int count = dstor_queue_reap(loads->queue, ends, REAP_BATCH, timeout_ns);

	for (int i = 0; i < count; i++)
		note_end(loads, ends[i].tag, ends[i].result);
	return count;
}

int dstor_residency_wait(struct dstor_residency *residency, int64_t timeout_ns)
{
	uint64_t start = dstor_now_ns();

	if (!residency->loads.queue)
		return dstor_fail(EINVAL, "this residency has a carrier: wait for that");
	while (dstor_loads_running(residency) && !residency->loads.ended_count) {
		int64_t spent = (int64_t)dstor_min(dstor_now_ns() - start, (uint64_t)timeout_ns);
		int r = reap(&residency->loads, timeout_ns < 0 ? timeout_ns : timeout_ns - spent);

		if (r < 0)
			return r;
	}
	return 0;
}

static void deliver(struct dstor_residency *residency, const struct dstor_tile_load *load, uint64_t frame)
{
	struct dstor_loads *loads = &residency->loads;
	struct dstor_streamed *texture = load->texture;
	struct dstor_change *change = dstor_change_append(residency);
	uint32_t staging_pages = residency->options.staging_pages;

	*change = dstor_tile_change(texture, load->tile, load->slot, DSTOR_CHANGE_MAP);
	change->offset = offset_of(residency, load);
	change->size = size_of(texture, load->tile);
	residency->counts.loads++;
	residency->counts.loaded_bytes += change->size;
	if (staging_pages)
		loads->lent[(loads->lent_first + loads->lent_count++) % staging_pages] =
			(struct dstor_lent_pages){frame, load->page, pages_of(texture, load->tile)};
	if (dstor_tile_is_tail(texture, load->tile)) {
		texture->held--;
		texture->states[load->tile] = DSTOR_TILE_RESIDENT;
		dstor_min_mips_name(texture, load->tile);
	} else {
		dstor_pool_settle(residency, load->slot);
	}
}

static void discard(struct dstor_residency *residency, const struct dstor_tile_load *load)
{
	struct dstor_streamed *texture = load->texture;
	uint8_t rank = DSTOR_RANK_TAIL;

	if (residency->options.staging_pages)
		dstor_bitmap_give_back(&residency->loads.staging, load->page, pages_of(texture, load->tile));
	if (dstor_tile_is_tail(texture, load->tile))
		texture->held--;
	else
		rank = dstor_pool_release(&residency->pool, load->slot);
	residency->counts.cancellations += load->result == -ECANCELED;
	if (load->result && load->result != -ECANCELED && !texture->is_removed)
		note_failure(texture, load->tile, rank);
	else
		dstor_backlog_add(texture, load->tile, rank);
}

void dstor_loads_finish(struct dstor_residency *residency, uint64_t frame, uint64_t ended)
{
	struct dstor_loads *loads = &residency->loads;

	for (; loads->lent_count && loads->lent[loads->lent_first].frame <= ended; loads->lent_count--) {
		const struct dstor_lent_pages *lent = &loads->lent[loads->lent_first];

		dstor_bitmap_give_back(&loads->staging, lent->first, lent->count);
		loads->lent_first = (loads->lent_first + 1) % residency->options.staging_pages;
	}
	if (!dstor_list_is_empty(&loads->failing))
		retry_failures(loads);
	while (loads->queue && dstor_loads_running(residency) > loads->ended_count &&
	       reap(loads, 0) == REAP_BATCH)
		continue;
	for (uint32_t i = 0; i < loads->ended_count; i++) {
		const struct dstor_tile_load *load = &loads->all[loads->ended[i]];

		__builtin_prefetch(&residency->pool.slots[load->slot]);
		dstor_min_mips_prefetch(load->texture, load->tile);
	}
	for (uint32_t i = 0; i < loads->ended_count; i++) {
		struct dstor_tile_load *load = &loads->all[loads->ended[i]];

		if (load->result || is_displaced(residency, load))
			discard(residency, load);
		else
			deliver(residency, load, frame);
		load->texture = NULL;
		loads->unused[loads->unused_count++] = loads->ended[i];
	}
	loads->ended_count = 0;
}

/* ---- Steering. It fails only once the daemon is lost, and then the requests end by themselves. ---- */

static void promote(struct dstor_residency *residency, uint32_t number)
{
	const struct dstor_carrier *carrier = &residency->carrier;

	residency->loads.all[number].is_promoted = true;
	residency->counts.promotions++;
	if (carrier->start)
		carrier->promote(carrier->context, number);
	else
		dstor_promote(residency->loads.queue, UINT64_MAX, number, residency->options.priority + 1);
}

static void cancel(struct dstor_residency *residency, uint32_t number)
{
	const struct dstor_carrier *carrier = &residency->carrier;

	residency->loads.all[number].is_cancelled = true;
	if (carrier->start)
		carrier->cancel(carrier->context, number);
	else
		dstor_cancel(residency->loads.queue, UINT64_MAX, number);
}

static void steer(struct dstor_residency *residency, uint32_t number)
{
	struct dstor_tile_load *load = &residency->loads.all[number];

	if (!load->requests_left || load->is_cancelled)
		return;

	const struct dstor_pool_slot *slot =
		dstor_tile_is_tail(load->texture, load->tile) ? NULL : &residency->pool.slots[load->slot];

	if (is_displaced(residency, load) || (slot && !slot->rank)) {
		cancel(residency, number);
	} else if (slot && !load->is_promoted && slot->rank >= URGENT_RANK &&
		   slot->rank > slot->former_rank) {
		promote(residency, number);
	}
}

void dstor_loads_cancel(struct dstor_streamed *texture)
{
	struct dstor_residency *residency = texture->residency;

	for (uint32_t number = 0; texture->held && number < residency->options.max_loads; number++)
		if (residency->loads.all[number].texture == texture)
			steer(residency, number);
}

/* ---- Starts ---- */

struct round {
	struct dstor_residency *residency;
	bool has_earlier_loads; /* which an urgent one should overtake */
};

/* As a rule each tile has a stream of its own, and that guess spares a search through the index. */
static uint32_t likely_stream(const struct dstor_streamed *texture, uint32_t tile)
{
	uint32_t layer_tiles = texture->grid->layer_tiles;
	uint32_t layer_streams = texture->entry.record.stream_count / texture->layers;

	return tile / layer_tiles * layer_streams +
	       (uint32_t)dstor_min(tile % layer_tiles, layer_streams - 1);
}

/* The stream with @tile, which lies at @position. */
static int find_stream(const struct dstor_streamed *texture, uint32_t tile, uint64_t position,
		       struct dstor_request *request)
{
	const struct dstor_entry *entry = &texture->entry;
	uint32_t flags = texture->residency->options.load_flags, stream = likely_stream(texture, tile);

	if (dstor_entry_request(texture->archive, entry, stream, flags, request) >= 0 &&
	    request->dest_offset == position)
		return 0;

	int r = dstor_entry_locate(texture->archive, entry, position, &stream);

	return r < 0 ? r : dstor_entry_request(texture->archive, entry, stream, flags, request);
}

/* A sink for the requests of the load @context. */
static int hand_over(void *context, const struct dstor_request *requests, size_t count)
{
	struct dstor_tile_load *load = context;
	struct dstor_residency *residency = load->texture->residency;
	const struct dstor_carrier *carrier = &residency->carrier;
	struct dstor_carried_load carried = {
		.struct_size = sizeof(carried),
		.number = (uint32_t)(load - residency->loads.all),
		.request_count = (uint32_t)count,
		.requests = requests,
		.offset = offset_of(residency, load),
		.size = (uint64_t)pages_of(load->texture, load->tile) * DSTOR_PAGE_BYTES,
	};

	load->requests_left = 1; /* they end together */
	carrier->start(carrier->context, &carried);
	return 0;
}

/* Each of these two gives the number of requests. */
static int enqueue_tile(struct dstor_residency *residency, struct dstor_tile_load *load, uint32_t tag)
{
	const struct dstor_streamed *texture = load->texture;
	uint32_t layer = load->tile / texture->grid->layer_tiles,
		 in_layer = load->tile % texture->grid->layer_tiles;
	uint64_t position = layer * dstor_geometry_layer_size(&texture->entry.geometry) +
			    (uint64_t)in_layer * DSTOR_TILE_SIZE;
	struct dstor_request request;
	int r = find_stream(texture, load->tile, position, &request);

	if (r < 0)
		return r;
	dstor_request_keep_part(&request, (uint32_t)(position - request.dest_offset), DSTOR_TILE_SIZE);
	request.dest_offset = 0;
	request.tag = tag;
	request.user_data = texture->user_data;
	if (residency->loads.queue) {
		request.dest_buffer = residency->options.buffer;
		request.dest_offset = offset_of(residency, load);
		r = dstor_enqueue_read(residency->loads.queue, &request);
	} else {
		r = hand_over(load, &request, 1);
	}
	return r < 0 ? r : 1;
}

static int enqueue_tail(struct dstor_residency *residency, struct dstor_tile_load *load, uint32_t tag)
{
	const struct dstor_streamed *texture = load->texture;
	struct dstor_texture_region region = texture->tail_region;
	struct dstor_load destination = {
		.struct_size = sizeof(destination),
		.flags = residency->options.load_flags,
		.asset = texture->entry.index,
		.tag = tag,
		.user_data = texture->user_data,
	};

	if (residency->loads.queue) {
		destination.dest_buffer = residency->options.buffer;
		destination.dest_offset = offset_of(residency, load);
	} else {
		destination.sink = hand_over;
		destination.sink_context = load;
	}
	region.first_layer = load->tile - texture->tile_count;
	return dstor_archive_load_texture(texture->archive, residency->loads.queue, &destination, &region);
}

static uint32_t request_room(const struct dstor_residency *residency)
{
	const struct dstor_carrier *carrier = &residency->carrier;

	return carrier->room ? carrier->room(carrier->context) : dstor_queue_room(residency->loads.queue);
}

/* False if it must wait for a slot, staging or room in the queue. All that is less urgent then waits too. */
static bool start(const struct round *round, struct dstor_streamed *texture, uint32_t tile, uint8_t rank)
{
	struct dstor_residency *residency = round->residency;
	struct dstor_loads *loads = &residency->loads;
	bool is_tail = rank == DSTOR_RANK_TAIL;
	size_t page = 0;

	if (!loads->unused_count || (!is_tail && !residency->pool.free_count) ||
	    request_room(residency) < (is_tail ? texture->tail_requests : 1) ||
	    (residency->options.staging_pages &&
	     !dstor_bitmap_take(&loads->staging, pages_of(texture, tile), &page)))
		return false;

	uint32_t number = loads->unused[--loads->unused_count];
	struct dstor_tile_load *load = &loads->all[number];
	uint32_t slot = is_tail ? texture->tail_places[tile - texture->tile_count]
				: dstor_pool_take(&residency->pool, texture, tile, rank);

	*load = (struct dstor_tile_load){.texture = texture, .tile = tile, .slot = slot};
	load->page = residency->options.staging_pages ? (uint32_t)page : slot;
	texture->held += is_tail;
	dstor_backlog_remove(texture, tile);
	texture->states[tile] = DSTOR_TILE_HELD;

	int r = is_tail ? enqueue_tail(residency, load, number) : enqueue_tile(residency, load, number);

	if (r < 0) {
		load->requests_left = 1;
		note_error(load, r, dstor_error_text());
		note_end(loads, number, r);
	} else if (loads->queue) {
		load->requests_left = (uint32_t)r;
	}
	if (load->requests_left && rank >= URGENT_RANK && round->has_earlier_loads)
		promote(residency, number);
	return true;
}

static bool has_its_slots(const struct dstor_streamed *texture, uint32_t tail)
{
	const struct dstor_pool_slot *slots =
		&texture->residency->pool.slots[texture->tail_places[tail - texture->tile_count]];

	for (uint32_t i = 0; i < texture->tail_slots; i++)
		if (slots[i].state != DSTOR_SLOT_EMPTY)
			return false;
	return true;
}

/* A tail whose slots still hold tiles is passed over, so that adding a texture does not stall the others. */
static bool start_tails(const struct round *round)
{
	DSTOR_LIST_FOR_EACH(struct dstor_backlog, backlog, &round->residency->turns[DSTOR_RANK_TAIL], link) {
		struct dstor_streamed *texture = backlog->texture;
		uint32_t tail = backlog->first = dstor_backlog_find(texture, DSTOR_RANK_TAIL, backlog->first);

		for (uint32_t left = backlog->count; left; left--, tail++) {
			tail = dstor_backlog_find(texture, DSTOR_RANK_TAIL, tail);
			if (has_its_slots(texture, tail) && !start(round, texture, tail, DSTOR_RANK_TAIL))
				return false;
		}
	}
	return true;
}

/* Gives their number. What their starts will read is fetched now, so that the cache misses overlap. */
static uint32_t find_turn_tiles(const struct dstor_backlog *backlog, uint8_t rank, uint32_t tiles[TURN_TILES])
{
	const struct dstor_streamed *texture = backlog->texture;
	uint32_t count = (uint32_t)dstor_min(backlog->count, TURN_TILES);

	for (uint32_t i = 0; i < count; i++) {
		tiles[i] = dstor_backlog_find(texture, rank, i ? tiles[i - 1] + 1 : backlog->first);
		__builtin_prefetch(dstor_pool_bucket(&texture->residency->pool, texture, tiles[i]));
		dstor_entry_prefetch_stream(texture->archive, &texture->entry,
					    likely_stream(texture, tiles[i]));
	}
	return count;
}

/* The textures take turns, so that they share a rank that does not fit. */
static bool start_tiles(const struct round *round, uint8_t rank)
{
	struct dstor_list *turns = &round->residency->turns[rank];

	for (struct dstor_backlog *backlog;
	     (backlog = DSTOR_LIST_FIRST(turns, struct dstor_backlog, link));) {
		uint32_t tiles[TURN_TILES], count = find_turn_tiles(backlog, rank, tiles);

		for (uint32_t taken = 0; taken < count; taken++) {
			backlog->first = tiles[taken];
			if (!start(round, backlog->texture, tiles[taken], rank)) {
				if (taken)
					dstor_list_move(turns, &backlog->link);
				return false;
			}
		}
		if (backlog->count)
			dstor_list_move(turns, &backlog->link);
	}
	return true;
}

void dstor_loads_start(struct dstor_residency *residency)
{
	struct dstor_loads *loads = &residency->loads;
	uint32_t earlier = dstor_loads_running(residency);
	struct round round = {residency, earlier > 0};

	if (loads->need_steering && earlier)
		for (uint32_t number = 0; number < residency->options.max_loads; number++)
			steer(residency, number);
	loads->need_steering = false;

	bool has_room = start_tails(&round);

	for (uint8_t rank = DSTOR_RANK_TAIL - 1; rank && has_room; rank--)
		has_room = start_tiles(&round, rank);
	if (loads->queue && dstor_loads_running(residency) > earlier)
		dstor_submit(loads->queue);
}
