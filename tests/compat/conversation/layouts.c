#include "tests/compat/conversation/layouts.h"

#include "proto/message.h"
#include "proto/ring.h"

#include <dstor/dstor.h>

/* clang-format off */
#define PLACE_OF(type, member) offsetof(struct type, member), sizeof(((struct type *)0)->member)
#define FIELD(type, member, style, writer) {#member, PLACE_OF(type, member), style, writer, 0}
#define LAYOUT(name, size, ...) \
	const struct layout name##_layout = {#name, size, (const struct field[]){__VA_ARGS__, {0}}}

#define HEAD(member, style) FIELD(dstor_message, member, style, CLIENT)
#define BODY(member, style, type) \
	{#member, PLACE_OF(dstor_message, body.member), style, CLIENT, DSTOR_MESSAGE_##type}
#define COUNTER(member) \
	{"counters." #member, offsetof(struct dstor_message, text) + PLACE_OF(dstor_counters, member), \
	 UNSIGNED, ENGINE, DSTOR_MESSAGE_GET_COUNTERS}
#define ENTRY(member, style) FIELD(dstor_ring_entry, member, style, CLIENT)
#define STAGE(member) \
	{#member, offsetof(struct dstor_ring_entry, stages) + PLACE_OF(dstor_stages, member), UNSIGNED, CLIENT, 0}
#define BOX(member) FIELD(dstor_box, member, UNSIGNED, CLIENT)
#define VERDICT(member, style) {#member, PLACE_OF(dstor_ring_outcome, verdict.member), style, ENGINE, 0}

LAYOUT(message, sizeof(struct dstor_message),
	HEAD(type, UNSIGNED), HEAD(result, SIGNED), HEAD(handle, HEX),
	BODY(hello.magic, HEX, HELLO), BODY(hello.oldest_version, UNSIGNED, HELLO),
	BODY(hello.newest_version, UNSIGNED, HELLO), BODY(hello.staging_bytes, UNSIGNED, HELLO),
	BODY(memory.size, UNSIGNED, ADD_MEMORY),
	BODY(queue.capacity, UNSIGNED, ADD_QUEUE), BODY(queue.priority, SIGNED, ADD_QUEUE),
	BODY(queue.flags, UNSIGNED, ADD_QUEUE),
	BODY(staging.bytes, UNSIGNED, SET_STAGING),
	BODY(wrapped.size, UNSIGNED, ADD_WRAPPED),
	BODY(exported.flags, UNSIGNED, ADD_EXPORT), BODY(exported.again, UNSIGNED, ADD_EXPORT),
	BODY(exported.size, UNSIGNED, ADD_EXPORT), BODY(exported.identity, OPAQUE, ADD_EXPORT),
	HEAD(text, TEXT),
	/* The others depend on time, or on how the daemon chooses to read. */
	COUNTER(struct_size), COUNTER(requests), COUNTER(failures), COUNTER(cancelled), COUNTER(bytes_written),
	COUNTER(depth));

LAYOUT(header, sizeof(struct dstor_ring_header),
	FIELD(dstor_ring_header, status, SIGNED, CLIENT),
	FIELD(dstor_ring_header, closing, UNSIGNED, CLIENT),
	FIELD(dstor_ring_header, notice_wanted, UNSIGNED, BOTH),
	FIELD(dstor_ring_header, submitted, UNSIGNED, CLIENT),
	{"marked", PLACE_OF(dstor_ring_header, marked[0]), BITS, BOTH, 0},
	FIELD(dstor_ring_header, nudged, UNSIGNED, BOTH),
	FIELD(dstor_ring_header, doorbell_wanted, UNSIGNED, UNWATCHED),
	FIELD(dstor_ring_header, retiring, UNSIGNED, ENGINE),
	FIELD(dstor_ring_header, failures, UNSIGNED, ENGINE));

LAYOUT(entry, sizeof(struct dstor_ring_entry),
	ENTRY(op, UNSIGNED), ENTRY(flags, UNSIGNED), ENTRY(source, HEX), ENTRY(source_offset, UNSIGNED),
	ENTRY(source_size, UNSIGNED), ENTRY(intermediate_size, UNSIGNED), ENTRY(output_size, UNSIGNED),
	ENTRY(output_offset, UNSIGNED), ENTRY(dest, HEX), ENTRY(dest_offset, UNSIGNED), ENTRY(dest_size, UNSIGNED),
	ENTRY(dest_row_bytes, UNSIGNED), ENTRY(dest_row_pitch, UNSIGNED), ENTRY(dest_slice_rows, UNSIGNED),
	ENTRY(dest_slice_pitch, UNSIGNED), ENTRY(list, HEX), ENTRY(list_count, UNSIGNED), ENTRY(value, UNSIGNED),
	STAGE(compression), STAGE(bcpack), STAGE(shuffle), STAGE(swizzle), STAGE(block_format),
	STAGE(element_bytes), ENTRY(swizzle_tiles, UNSIGNED), ENTRY(crc32, HEX), ENTRY(tag, HEX),
	ENTRY(user_data, HEX), ENTRY(submitted_ns, UNSIGNED));

LAYOUT(box, sizeof(struct dstor_box),
	BOX(row_bytes), BOX(rows), BOX(slices), BOX(output_offset), BOX(output_row_pitch), BOX(output_slice_pitch),
	BOX(dest_offset), BOX(dest_row_pitch), BOX(dest_slice_pitch));

LAYOUT(mark, 1, {"level", 0, 1, UNSIGNED, CLIENT, 0});

LAYOUT(outcome, sizeof(struct dstor_ring_outcome),
	FIELD(dstor_ring_outcome, stamp, UNSIGNED, ENGINE),
	VERDICT(result, SIGNED), VERDICT(step, UNSIGNED), VERDICT(flaw, UNSIGNED), VERDICT(detail, UNSIGNED));

LAYOUT(completion, sizeof(struct dstor_ring_completion),
	FIELD(dstor_ring_completion, position, UNSIGNED, ENGINE),
	FIELD(dstor_ring_completion, tag, HEX, ENGINE),
	FIELD(dstor_ring_completion, user_data, HEX, ENGINE),
	FIELD(dstor_ring_completion, result, SIGNED, ENGINE));

LAYOUT(timeline, sizeof(struct dstor_timeline),
	FIELD(dstor_timeline, engine_value, UNSIGNED, ENGINE),
	FIELD(dstor_timeline, client_value, UNSIGNED, CLIENT),
	FIELD(dstor_timeline, notice_wanted, UNSIGNED, BOTH),
	FIELD(dstor_timeline, wake_at, HEX, BOTH),
	FIELD(dstor_timeline, epoch, UNSIGNED, UNWATCHED));

LAYOUT(slot, sizeof(uint64_t), {"ticket", 4, 4, UNSIGNED, ENGINE, 0}, {"result", 0, 4, SIGNED, ENGINE, 0});
/* clang-format on */
