#include "tests/residency/carrier.h"

#include "base/util.h"

#include <string.h>

struct carrier carrier;

static const void *copy_of(const void *bytes, size_t size)
{
	return size ? memcpy(test_alloc(size), bytes, size) : NULL;
}

static uint32_t room(void *context)
{
	const struct carrier *self = context;

	return self->requests ? CARRIER_BUSY_ROOM - (uint32_t)dstor_min(self->requests, CARRIER_BUSY_ROOM)
			      : 4096;
}

static void start(void *context, const struct dstor_carried_load *load)
{
	struct carried *carried = &carrier.loads[load->number];

	cr_assert_eq(load->struct_size, sizeof(*load));
	cr_assert(context == &carrier && load->number < CARRIER_LOADS_MAX && !carried->requests);
	memset((char *)dstor_buffer_data(program.options.buffer) + load->offset, 0xee, load->size);
	if (carrier.refusal) {
		assert_ok(dstor_residency_end_load(program.residency, load->number, carrier.refusal,
						   "refused"));
		return;
	}
	cr_assert_leq(load->request_count, room(context));
	carrier.requests += load->request_count;
	*carried = (struct carried){test_alloc(load->request_count * sizeof(*load->requests)),
				    load->request_count, false};
	for (uint32_t i = 0; i < load->request_count; i++) {
		struct dstor_request *request = &carried->requests[i];

		*request = load->requests[i];
		request->dest_boxes =
			copy_of(request->dest_boxes, request->dest_box_count * sizeof(struct dstor_box));
		request->dest_buffer = program.options.buffer;
		request->dest_offset += load->offset;
	}
}

static void cancel(void *context, uint32_t number)
{
	struct carried *carried = &((struct carrier *)context)->loads[number];

	cr_assert(carried->requests && !carried->is_cancelled);
	carried->is_cancelled = true;
}

static void promote(void *context, uint32_t number)
{
	cr_assert_not_null(((struct carrier *)context)->loads[number].requests);
	carrier.promotions++;
}

const struct dstor_carrier *carrier_new(uint64_t seed)
{
	static const struct dstor_carrier functions = {sizeof(functions), 0,	   room, start, cancel,
						       promote,		  &carrier};

	carrier = (struct carrier){.random = seed};
	return &functions;
}

static int bring(const struct carried *carried, struct dstor_error *error)
{
	struct dstor_fence *done;

	assert_ok(dstor_fence_create(client.ds, 0, &done));
	assert_ok(dstor_enqueue_reads(client.queue, carried->requests, carried->count, done, 1));
	assert_ok(dstor_submit(client.queue));
	assert_ok(dstor_fence_wait(done, 1, -1));
	assert_ok(dstor_queue_take_error(client.queue, error));
	dstor_fence_destroy(done);
	return error->code;
}

void carrier_end_some(void)
{
	bool has_ended_one = false;

	for (uint32_t i = 0, first = (uint32_t)test_random_below(&carrier.random, 64); i < CARRIER_LOADS_MAX;
	     i++) {
		uint32_t number = (first + i) % CARRIER_LOADS_MAX;
		struct carried *carried = &carrier.loads[number];
		struct dstor_error error = {0};

		if (!carried->requests || (has_ended_one && test_random_below(&carrier.random, 2)))
			continue;

		int result = carried->is_cancelled && test_random_below(&carrier.random, 2)
				     ? -ECANCELED
				     : bring(carried, &error);

		assert_ok(dstor_residency_end_load(program.residency, number, result, error.message));
		carrier.requests -= carried->count;
		carried->requests = NULL;
		has_ended_one = true;
	}
}

uint32_t carrier_count_wanted(uint64_t user_data)
{
	uint32_t count = 0;

	for (const struct carried *carried = carrier.loads; carried < carrier.loads + CARRIER_LOADS_MAX;
	     carried++)
		count += carried->requests && !carried->is_cancelled &&
			 carried->requests->user_data == user_data;
	return count;
}
