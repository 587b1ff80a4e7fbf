/* The layers of all textures lie side by side along x, and a camera flies down their middle. */
#include "bench/stream/stream.h"

#include "archive/archive.h"
#include "base/array.h"
#include "base/cleanup.h"
#include "base/error.h"
#include "bench/clock.h"
#include "bench/run.h"

#include <string.h>

enum {
	POOL_SLOTS = 2048, /* besides the tails */
	TAIL_SLOTS_MAX = 4096,
	/* The regions within this distance want mip 0. Each doubling wants a mip less, up to the horizon. */
	NEAR_X = 16,
	NEAR_Y = 8,
	NEAR_Z = 1,
	HORIZON = 4 * NEAR_X,
	STEP = 2,
};

static const uint32_t peer_depths[] = {64, 256};

struct ground {
	struct dstor_entry entry;
	struct dstor_streamed *texture;
	struct dstor_streamed_info info;
	int64_t start; /* in regions */
};

struct flight {
	struct contender ours, peer;
	struct workload lap; /* the streams of the last lap, in the archive's order */
	struct archive_workload whole;
	const struct host *host;
	struct flight_result *result;

	struct ground *grounds;
	uint32_t tail_slots;
	uint8_t *feedback;
	bool *is_in_lap; /* for each stream of the archive */
	uint64_t *items;
};

struct session {
	struct dstor *ds;
	struct dstor_archive *archive;
	struct dstor_buffer *pool;
	struct dstor_residency *residency;
	struct dstor_change *maps; /* of this lap */
	size_t map_count, map_room;
};

static void flight_deinit(struct flight *flight)
{
	archive_workload_deinit(&flight->whole);
	free(flight->grounds);
	free(flight->feedback);
	free(flight->is_in_lap);
	free(flight->items);
}

static void session_deinit(struct session *session)
{
	dstor_residency_destroy(session->residency);
	dstor_archive_close(session->archive);
	dstor_disconnect(session->ds);
	free(session->maps);
}

/* Takes the first textures that have tiles to stream, until their tails would be too many. */
static int choose_grounds(struct flight *flight)
{
	DSTOR_CLEANUP(session_deinit) struct session session = {0};
	uint32_t *count = &flight->result->textures;
	uint64_t most_regions = 1;
	int r = dstor_archive_open(NULL, flight->whole.base.path, 0, &session.archive);

	for (uint32_t asset = 0; r >= 0 && asset < flight->whole.asset_count && *count < TAIL_SLOTS_MAX;
	     asset++) {
		struct dstor_entry *entry = &flight->grounds[*count].entry;
		const struct dstor_geometry *geometry = &entry->geometry;

		r = dstor_entry_at(session.archive, asset, entry);
		if (r < 0 || entry->record.kind != DSTOR_ASSET_TEXTURE || !geometry->tiled_mips ||
		    geometry->shape.mips == 1)
			continue;

		uint64_t tail =
			dstor_geometry_layer_size(geometry) -
			geometry->mip_positions[dstor_min(geometry->tiled_mips, geometry->shape.mips - 1)];
		/* Each mip of a loaded tail is aligned to 16 bytes. */
		uint64_t slots = ((tail + (uint64_t)16 * geometry->shape.mips) / DSTOR_TILE_SIZE + 1) *
				 geometry->shape.layers;

		if (flight->tail_slots + slots > TAIL_SLOTS_MAX)
			continue;
		flight->tail_slots += (uint32_t)slots;
		most_regions = dstor_max(most_regions, dstor_extent_count(dstor_geometry_tiles(geometry, 0)));
		++*count;
	}
	if (r < 0)
		return r;
	if (!*count)
		return dstor_fail(EINVAL, "%s has no texture with mips and whole tiles to stream",
				  flight->whole.base.path);
	flight->feedback = malloc(most_regions);
	return flight->feedback ? 0 : dstor_fail(ENOMEM, "out of memory");
}

static uint8_t mip_at(int64_t distance, int64_t near)
{
	uint64_t times = (uint64_t)(distance < 0 ? -distance - 1 : distance) / (uint64_t)near;

	return times ? (uint8_t)(64 - __builtin_clzll(times)) : 0;
}

/* @camera counts from the layer's first region. */
static void look(const struct dstor_streamed_info *info, int64_t camera, uint8_t *feedback)
{
	uint32_t width = info->regions_across, height = info->regions_down;

	for (int64_t x = 0; x < width; x++)
		feedback[x] = labs(x - camera) < HORIZON ? mip_at(x - camera, NEAR_X) : DSTOR_MIP_NONE;
	for (size_t row = (size_t)height * info->regions_deep; row--;) {
		uint64_t least = dstor_max(mip_at((int64_t)(row % height) - height / 2, NEAR_Y),
					   mip_at((int64_t)(row / height) - info->regions_deep / 2, NEAR_Z));

		for (uint32_t x = 0; x < width; x++)
			feedback[row * width + x] = (uint8_t)dstor_max(feedback[x], least);
	}
}

static int64_t end_of(const struct ground *ground)
{
	return ground->start + (int64_t)ground->info.layers * ground->info.regions_across;
}

/* Gives feedback for the layers in view, and for those that have just left it. */
static void move_camera(struct flight *flight, int64_t camera, uint32_t *first_in_view)
{
	for (uint32_t i = *first_in_view; i < flight->result->textures; i++) {
		const struct ground *ground = &flight->grounds[i];
		int64_t start = ground->start, width = ground->info.regions_across;

		if (start >= camera + HORIZON)
			break;
		if (end_of(ground) < camera - HORIZON - STEP)
			*first_in_view = i + 1;
		for (uint32_t layer = 0; layer < ground->info.layers && start < camera + HORIZON;
		     layer++, start += width) {
			if (start + width < camera - HORIZON - STEP)
				continue;
			look(&ground->info, camera - start, flight->feedback);
			dstor_streamed_feedback(ground->texture, layer, flight->feedback);
		}
	}
}

static int add_grounds(struct flight *flight, struct session *session)
{
	struct dstor_residency_options options = {.struct_size = sizeof(options),
						  .slots = POOL_SLOTS + flight->tail_slots,
						  .buffer = session->pool};
	int r = dstor_residency_create(session->ds, &options, &session->residency);

	for (uint32_t i = 0; r >= 0 && i < flight->result->textures; i++) {
		struct ground *ground = &flight->grounds[i];
		struct dstor_streamed_options texture = {
			.struct_size = sizeof(texture), .asset = ground->entry.index, .user_data = i};

		ground->start = i ? end_of(ground - 1) : 0;
		r = dstor_residency_add(session->residency, session->archive, &texture, &ground->texture);
		if (r >= 0)
			r = dstor_streamed_get_info(ground->texture, &ground->info);
	}
	return r;
}

static int keep_maps(struct session *session, const struct dstor_change *changes, int count)
{
	if (DSTOR_RESERVE(session->maps, session->map_room, session->map_count + count) < 0)
		return dstor_fail(ENOMEM, "out of memory");
	for (int i = 0; i < count; i++)
		if (changes[i].kind == DSTOR_CHANGE_MAP)
			session->maps[session->map_count++] = changes[i];
	return 0;
}

/* The camera moves on whenever all that it wants is on its way, or cannot come. */
static int fly(struct flight *flight, struct session *session)
{
	struct dstor_residency *residency = session->residency;
	int64_t camera = -HORIZON, end = end_of(&flight->grounds[flight->result->textures - 1]);
	uint32_t first_in_view = 0;
	uint64_t frame = 0;

	for (session->map_count = 0;;) {
		const struct dstor_change *changes;
		int r = stream_update(residency, &frame, &changes);

		if (r >= 0)
			r = keep_maps(session, changes, r);
		if (r < 0)
			return r;

		bool rests = dstor_residency_get_state(residency) != DSTOR_RESIDENCY_BUSY;

		if (camera < end && (rests || !stream_stats(residency).waiting))
			move_camera(flight, camera += STEP, &first_in_view);
		else if (rests)
			return stream_check_loads(residency);
		else
			r = dstor_residency_wait(residency, -1);
		if (r < 0)
			return r;
	}
}

/* Puts the streams of a tile or tail into the lap, and counts the tiles of those that are new to it. */
static int note_streams(struct flight *flight, struct dstor_archive *archive, const struct dstor_change *map)
{
	const struct ground *ground = &flight->grounds[map->user_data];
	const struct dstor_geometry *geometry = &ground->entry.geometry;
	struct dstor_extent tiles = dstor_geometry_tiles(geometry, map->mip);
	uint64_t layer_size = dstor_geometry_layer_size(geometry);
	uint64_t position =
		map->layer * layer_size + geometry->mip_positions[map->mip] +
		(((uint64_t)map->z * tiles.rows + map->y) * tiles.columns + map->x) * DSTOR_TILE_SIZE;
	uint64_t end = map->mip < ground->info.tail_mip ? position + 1 : (map->layer + 1) * layer_size;
	uint32_t stream;
	int r = dstor_entry_locate(archive, &ground->entry, position, &stream);

	for (; r >= 0 && position < end; stream++) {
		bool *is_in_lap = &flight->is_in_lap[flight->whole.first_items[ground->entry.index] + stream];
		struct dstor_request request;

		r = dstor_archive_stream(archive, ground->entry.index, stream, &request);
		if (r < 0)
			return r;
		if (!*is_in_lap)
			flight->result->tiles += (request.dest_size + DSTOR_TILE_SIZE - 1) / DSTOR_TILE_SIZE;
		*is_in_lap = true;
		position = request.dest_offset + request.dest_size;
	}
	return r;
}

/* A tile that was loaded twice counts once. */
static int note_lap(struct flight *flight, const struct session *session)
{
	int r = 0;

	memset(flight->is_in_lap, 0, flight->whole.base.count);
	flight->result->tiles = flight->lap.count = 0;
	for (size_t i = 0; r >= 0 && i < session->map_count; i++)
		r = note_streams(flight, session->archive, &session->maps[i]);
	for (uint64_t item = 0; item < flight->whole.base.count; item++)
		if (flight->is_in_lap[item])
			flight->items[flight->lap.count++] = item;
	return r;
}

static int measure_ours(struct contender *contender, unsigned variant, uint64_t duration_ns, double *value)
{
	struct flight *flight = DSTOR_CONTAINER_OF(contender, struct flight, ours);
	DSTOR_CLEANUP(session_deinit) struct session session = {0};
	uint64_t tiles = 0, elapsed_ns = 0;
	int r = host_connect(flight->host, &session.ds);

	(void)variant;
	if (r >= 0)
		r = dstor_archive_open(session.ds, flight->whole.base.path, 0, &session.archive);
	if (r >= 0)
		r = dstor_archive_read_index(session.archive);
	if (r >= 0)
		r = dstor_buffer_create(session.ds,
					(uint64_t)(POOL_SLOTS + flight->tail_slots) * DSTOR_TILE_SIZE,
					&session.pool);
	/* The names that choose_grounds() saw went with its archive. */
	for (uint32_t i = 0; r >= 0 && i < flight->result->textures; i++)
		r = dstor_entry_at(session.archive, flight->grounds[i].entry.index,
				   &flight->grounds[i].entry);
	while (r >= 0 && elapsed_ns <= duration_ns) {
		r = add_grounds(flight, &session);

		uint64_t start_ns = dstor_now_ns();

		if (r >= 0)
			r = fly(flight, &session);
		elapsed_ns += dstor_now_ns() - start_ns;
		dstor_residency_destroy(DSTOR_TAKE(session.residency));
		if (r >= 0)
			r = note_lap(flight, &session);
		tiles += flight->result->tiles;
	}
	*value = (double)tiles * NS_PER_SECOND / (double)dstor_max(elapsed_ns, 1);
	return r;
}

static int open_lap(struct workload *lap, struct dstor *ds)
{
	struct workload *whole = &DSTOR_CONTAINER_OF(lap, struct flight, lap)->whole.base;
	int r = whole->open(whole, ds);

	lap->file = whole->file;
	return r;
}

static int describe_lap(const struct workload *lap, uint64_t item, struct dstor_request *request)
{
	const struct flight *flight = (const void *)((const char *)lap - offsetof(struct flight, lap));

	return flight->whole.base.describe(&flight->whole.base, flight->items[item], request);
}

static int measure_peer(struct contender *contender, unsigned variant, uint64_t duration_ns, double *value)
{
	struct flight *flight = DSTOR_CONTAINER_OF(contender, struct flight, peer);
	struct plan plan = {.clients = 1, .queues = 1, .batch = 1, .duration_ns = duration_ns};
	struct run_result run;

	plan.depth = (uint32_t)dstor_min(peer_depths[variant], DSTOR_GIB / flight->lap.largest_output);

	int r = run_clients(flight->host, &plan, &flight->lap, &run);

	if (r < 0)
		return r;
	snprintf(contender->method, sizeof(contender->method), "dsbench load --depth %u", plan.depth);
	flight->result->engine = run.engine;
	flight->result->direct = run.direct;
	*value = (double)run.total.latency_ns.count * (double)flight->result->tiles /
		 (double)flight->lap.count * NS_PER_SECOND / (double)run.elapsed_ns;
	return 0;
}

int flight_measure(const struct stream_settings *settings, const struct host *host,
		   struct flight_result *result)
{
	DSTOR_CLEANUP(flight_deinit)
	struct flight flight = {
		.ours = {.variant_count = 1, .measure = measure_ours},
		.peer = {.variant_count = DSTOR_COUNT_OF(peer_depths), .measure = measure_peer},
		.host = host,
		.result = result,
	};
	struct duel_rules rules = {"tiles a second", settings->rounds, settings->duration_ns, false};
	double unused;
	int r = archive_workload_init(&flight.whole, NULL, settings->path, 0, true);

	if (r < 0)
		return r;
	flight.lap = flight.whole.base;
	flight.lap.open = open_lap;
	flight.lap.describe = describe_lap;
	flight.grounds = calloc(dstor_min(flight.whole.asset_count, TAIL_SLOTS_MAX), sizeof(*flight.grounds));
	flight.is_in_lap = calloc(flight.lap.count, sizeof(*flight.is_in_lap));
	flight.items = calloc(flight.lap.count, sizeof(*flight.items));
	if (!flight.grounds || !flight.is_in_lap || !flight.items)
		return dstor_fail(ENOMEM, "out of memory");
	r = choose_grounds(&flight);
	/* The peer goes first, and needs a lap's tiles. */
	if (r >= 0)
		r = measure_ours(&flight.ours, 0, 0, &unused);
	return r < 0 ? r : duel_run(&rules, &flight.ours, &flight.peer, &result->duel);
}
