/* Carries a residency's loads on an offload queue, so that the CPU or the GPU decodes each. */
#include "base/error.h"
#include "vulkan/offload/dispatcher.h"
#include "vulkan/stream/streamer.h"

enum {
	REQUESTS_MAX = 4096
};

static uint32_t room(void *context)
{
	const struct dstor_streamer *streamer = context;

	return dstor_offload_room(streamer->carrier.offload);
}

static void start(void *context, const struct dstor_carried_load *load)
{
	struct dstor_streamer *streamer = context;
	struct dstor_offload_order order = {
		.requests = load->requests,
		.count = load->request_count,
		.decode = streamer->carrier.decode,
		.staging = &streamer->staging,
		.offset = load->offset,
		.size = load->size,
		.tag = load->number,
		.user_data = load->size / STREAM_TILE_BYTES << 32 | load->offset / STREAM_TILE_BYTES,
	};
	int r = dstor_offload_enqueue(streamer->carrier.offload, &order);

	if (r < 0)
		dstor_residency_end_load(streamer->residency, load->number, r, dstor_error_text());
}

/* These two and the submission fail only once the daemon is lost, and then the orders end by themselves. */
static void cancel(void *context, uint32_t number)
{
	const struct dstor_streamer *streamer = context;

	dstor_offload_cancel(streamer->carrier.offload, UINT64_MAX, number);
}

static void promote(void *context, uint32_t number)
{
	const struct dstor_streamer *streamer = context;

	dstor_offload_promote(streamer->carrier.offload, UINT64_MAX, number, DSTOR_PRIORITY_HIGH);
}

int dstor_stream_carrier_init(struct dstor_streamer *streamer, uint32_t decode, struct dstor_carrier *out)
{
	struct stream_carrier *carrier = &streamer->carrier;
	struct dstor_queue_options queue = {.capacity = REQUESTS_MAX, .name = "streamer"};
	int r = dstor_dispatcher_check_side(streamer->context->dispatcher, decode);

	if (r < 0)
		return r;
	carrier->decode = decode;
	carrier->is_on_device = calloc(streamer->staging.size / STREAM_TILE_BYTES, sizeof(bool));
	if (!carrier->is_on_device)
		return dstor_fail(ENOMEM, "out of memory");
	*out = (struct dstor_carrier){sizeof(*out), 0, room, start, cancel, promote, streamer};
	return dstor_offload_new(streamer->context, &queue, &carrier->offload);
}

void dstor_stream_carrier_deinit(struct dstor_streamer *streamer)
{
	dstor_offload_free(streamer->carrier.offload);
	free(streamer->carrier.is_on_device);
}

/* The residency maps all that it hears of, so the rest stays in the queue for a later frame. */
static void end_loads(struct dstor_streamer *streamer)
{
	struct dstor_offload_end end;

	while (dstor_offload_reap(streamer->carrier.offload, &end)) {
		uint64_t page = (uint32_t)end.user_data, pages = end.user_data >> 32;

		dstor_residency_end_load(streamer->residency, (uint32_t)end.tag, end.result, end.cause);
		if (end.result < 0)
			continue;
		streamer->carrier.is_on_device[page] = end.is_on_device;
		dstor_vulkan_staging_publish(&streamer->staging, page * STREAM_TILE_BYTES,
					     pages * STREAM_TILE_BYTES, end.is_on_device);
		if (!dstor_dispatcher_may_upload(streamer->batch, STREAM_TILE_BYTES, end.is_on_device))
			break;
	}
}

int dstor_stream_update(struct dstor_streamer *streamer, uint64_t ended, const struct dstor_change **changes)
{
	int r = dstor_offload_poll(streamer->carrier.offload);

	if (r < 0)
		return r;
	end_loads(streamer);
	r = dstor_vulkan_relay(
		dstor_residency_update(streamer->residency, streamer->batch->frame, ended, changes));
	if (r >= 0)
		dstor_offload_submit(streamer->carrier.offload);
	return r;
}
