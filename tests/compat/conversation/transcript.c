#include "tests/compat/conversation/transcript.h"

#include "codec/pipeline.h"
#include "tests/support/support.h"

#include <dstor/dstor.h>

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum {
	COLUMNS = 120,
	MEMORIES_MAX = 32,
	WATCHES_MAX = 1024,
};

struct watch {
	struct memory *memory;
	size_t offset;
	const struct layout *layout;
};

static FILE *out;
static size_t column;
static struct memory memories[MEMORIES_MAX];
static size_t memory_count;
static struct watch watches[WATCHES_MAX];
static size_t watch_count;

/* ---- Text ---- */

void say(const char *format, ...)
{
	va_list arguments;

	if (ftell(out))
		fputc('\n', out);
	va_start(arguments, format);
	column = (size_t)vfprintf(out, format, arguments);
	va_end(arguments);
}

void say_more(const char *format, ...)
{
	char text[2 * COLUMNS];
	va_list arguments;

	va_start(arguments, format);
	size_t length = (size_t)vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);

	bool fits = column + 1 + length <= COLUMNS;

	fprintf(out, "%s%s", fits ? " " : "\n\t", text);
	column = (fits ? column + 1 : 8) + length;
}

uint64_t field_value(const struct field *field, const void *base)
{
	uint64_t value = 0;

	memcpy(&value, (const char *)base + field->offset, dstor_min(field->size, sizeof(value)));
	return value;
}

void say_field(const struct field *field, const void *base)
{
	uint64_t value = field_value(field, base);

	if (field->style == TEXT)
		say_more("%s=\"%s\"", field->name, (const char *)base + field->offset);
	else if (field->style == OPAQUE)
		say_more("%s=kept", field->name);
	else if (field->style == SIGNED)
		say_more("%s=%d", field->name, (int32_t)value);
	else if (field->style == UNSIGNED)
		say_more("%s=%" PRIu64, field->name, value);
	else
		say_more("%s%s=%#" PRIx64, field->name, field->style == BITS ? "|" : "", value);
}

void transcript_open(const char *path)
{
	const struct layout *layouts[] = {&message_layout,    &header_layout,	&entry_layout,
					  &box_layout,	      &mark_layout,	&outcome_layout,
					  &completion_layout, &timeline_layout, &slot_layout};

	out = fopen(path, "wxe");
	cr_assert(out, "cannot create %s: %s", path, strerror(errno));
	say("# What libdstor %s says to a daemon, and what it relies on. Never edit it: see "
	    "docs/protocol.md.\n",
	    dstor_version());
	for (size_t i = 0; i < DSTOR_COUNT_OF(layouts); i++) {
		say("layout %s %zu", layouts[i]->name, layouts[i]->size);
		for (const struct field *field = layouts[i]->fields; field->name; field++)
			say_more("%s@%zu:%zu", field->name, field->offset, field->size);
	}
}

void transcript_close(void)
{
	fputc('\n', out);
	cr_assert_eq(fclose(out), 0);
}

/* ---- Memory ---- */

void memory_watch(struct memory *memory, size_t offset, const struct layout *layout)
{
	cr_assert_lt(watch_count, WATCHES_MAX);
	watches[watch_count++] = (struct watch){memory, offset, layout};
}

static void watch_array(struct memory *memory, const void *first, size_t count, const struct layout *layout)
{
	for (size_t i = 0; first && i < count; i++)
		memory_watch(memory, (size_t)((const uint8_t *)first - memory->data) + i * layout->size,
			     layout);
}

struct memory *memory_add(uint64_t handle, int fd, uint32_t capacity, uint32_t ring_flags)
{
	cr_assert_lt(memory_count, MEMORIES_MAX);

	struct memory *memory = &memories[memory_count++];
	struct dstor_ring *ring = &memory->ring;

	memory->name = test_format("%s%zu", capacity ? "queue" : "memory", memory_count);
	memory->handle = handle;
	memory->size = (size_t)lseek(fd, 0, SEEK_END);
	memory->data = mmap(NULL, memory->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	memory->known = test_alloc(memory->size);
	cr_assert_neq(memory->data, MAP_FAILED);
	say("memory %s %zu", memory->name, memory->size);
	if (!capacity)
		return memory;

	dstor_ring_init(ring, memory->data, capacity, ring_flags);
	watch_array(memory, ring->entries, ring->mask + 1, &entry_layout);
	for (size_t slot = 0; slot <= ring->mask; slot++)
		memory_watch(memory, (uintptr_t)&ring->marks[slot] - (uintptr_t)memory->data, &mark_layout);
	watch_array(memory, &ring->header->completed, 1, &timeline_layout);
	watch_array(memory, &ring->header->retired, 1, &timeline_layout);
	watch_array(memory, ring->outcomes, ring->mask + 1, &outcome_layout);
	watch_array(memory, ring->completions, ring->mask + 1, &completion_layout);
	watch_array(memory, ring->header, 1, &header_layout);
	return memory;
}

struct memory *memory_find(uint64_t handle)
{
	for (struct memory *memory = memories; memory < memories + memory_count; memory++)
		if (handle && memory->handle == handle)
			return memory;
	return NULL;
}

/* The first from @watch on whose memory is not released, or NULL. */
static const struct watch *live(const struct watch *watch)
{
	while (watch < watches + watch_count && !watch->memory->handle)
		watch++;
	return watch < watches + watch_count ? watch : NULL;
}

static uint8_t *data_of(const struct watch *watch)
{
	return watch->memory->data + watch->offset;
}

static uint8_t *known_of(const struct watch *watch)
{
	return watch->memory->known + watch->offset;
}

/* Whether a field of @writers has changed. Afterwards it is known. */
static bool learn(const struct watch *watch, const struct field *field, unsigned writers)
{
	if (!(writers & 1 << field->writer) ||
	    field_value(field, data_of(watch)) == field_value(field, known_of(watch)))
		return false;
	memcpy(known_of(watch) + field->offset, data_of(watch) + field->offset, field->size);
	return true;
}

static bool learn_any(const struct watch *watch, enum writer writer)
{
	bool any = false;

	for (const struct field *field = watch->layout->fields; field->name; field++)
		any |= learn(watch, field, 1 << writer);
	return any;
}

static void begin(const char *verb, const struct watch *watch)
{
	say("%s %s %zu %s", verb, watch->memory->name, watch->offset, watch->layout->name);
}

static void say_whole(const struct watch *watch)
{
	begin("write", watch);
	for (const struct field *field = watch->layout->fields; field->name; field++)
		if (field_value(field, data_of(watch)))
			say_field(field, data_of(watch));
}

static void say_entry(const struct watch *watch)
{
	const struct dstor_ring_entry *entry = (void *)data_of(watch);
	struct memory *list = memory_find(entry->list);

	for (size_t i = 0; list && i < entry->list_count; i++)
		say_whole(&(struct watch){list, entry->value + i * box_layout.size, &box_layout});
	say_whole(watch);
}

static void say_changes(const struct watch *watch, unsigned writers)
{
	bool begun = false;

	for (const struct field *field = watch->layout->fields; field->name; field++) {
		if (!learn(watch, field, writers))
			continue;
		if (!begun)
			begin("store", watch);
		begun = true;
		say_field(field, data_of(watch));
	}
}

void say_client_stores(void)
{
	for (const struct watch *watch = live(watches); watch; watch = live(watch + 1)) {
		if (watch->layout == &entry_layout && learn_any(watch, CLIENT))
			say_entry(watch);
		else if (watch->layout != &header_layout)
			say_changes(watch, 1 << CLIENT | 1 << BOTH);
	}
	/* Last, since they tell the daemon of the rest. */
	for (const struct watch *watch = live(watches); watch; watch = live(watch + 1)) {
		if (watch->layout != &header_layout)
			continue;

		bool submits = watch->memory->ring.header->submitted !=
			       ((struct dstor_ring_header *)known_of(watch))->submitted;

		say_changes(watch, 1 << CLIENT | 1 << BOTH);
		if (submits) {
			begin("ring", watch);
			say_more("%s.doorbell", watch->memory->name);
		}
	}
}

void forget_shared_words(void)
{
	for (const struct watch *watch = live(watches); watch; watch = live(watch + 1))
		learn_any(watch, BOTH);
}

/* A later daemon may know more of a corrupt stream, and may say anything of a request that did not fail. */
static bool is_promised(const struct watch *watch, const struct field *field)
{
	const struct dstor_verdict *verdict = &((struct dstor_ring_outcome *)data_of(watch))->verdict;

	if (watch->layout != &outcome_layout ||
	    field->offset < offsetof(struct dstor_ring_outcome, verdict.step))
		return field->writer == ENGINE;
	return field->offset == offsetof(struct dstor_ring_outcome, verdict.step)
		       ? dstor_result_is_failure(verdict->result)
		       : verdict->flaw > DSTOR_FLAW_CORRUPT;
}

static void say_promised(const struct watch *watch)
{
	for (const struct field *field = watch->layout->fields; field->name; field++)
		if (is_promised(watch, field))
			say_field(field, data_of(watch));
}

/* Requests end in any order, so each new completion may be in any of the slots that are new. */
static void say_completions(const struct watch *first)
{
	const struct watch *changed[WATCHES_MAX];
	size_t count = 0;

	for (size_t slot = 0; slot <= first->memory->ring.mask; slot++)
		if (learn_any(first + slot, ENGINE))
			changed[count++] = first + slot;
	for (size_t i = 0; i < count; i++) {
		begin(test_format("find %td", changed[count - 1] - changed[0] + 1), changed[0]);
		say_promised(changed[i]);
	}
}

void say_daemon_stores(void)
{
	/* First, since they tell the client of the rest. */
	for (const struct watch *watch = live(watches); watch; watch = live(watch + 1)) {
		if (watch->layout == &timeline_layout && learn_any(watch, ENGINE)) {
			begin("await", watch);
			say_more("%" PRIu64,
				 (uint64_t)((struct dstor_timeline *)data_of(watch))->engine_value);
		}
	}
	for (const struct watch *watch = live(watches); watch; watch = live(watch + 1)) {
		if ((void *)data_of(watch) == watch->memory->ring.completions) {
			say_completions(watch);
		} else if (learn_any(watch, ENGINE)) {
			begin("expect", watch);
			say_promised(watch);
		}
	}
}

void say_rings(void)
{
	for (struct memory *memory = memories; memory < memories + memory_count; memory++) {
		if (memory->handle && memory->ring.header) {
			say("fill %s 0", memory->name);
			memset(memory->known, 0, memory->size);
		}
	}
	for (const struct watch *watch = live(watches); watch; watch = live(watch + 1))
		if (watch->memory->ring.header)
			say_changes(watch, UINT32_MAX);
}
