/* The structs of the wire, field by field, as the recorder writes them down. */
#pragma once

#include <stddef.h>

enum writer {
	CLIENT = 1,
	ENGINE = 2,
	BOTH = CLIENT | ENGINE,
	UNWATCHED = 4, /* the replayer uses it by the protocol's rule, whatever it held when recorded */
};

enum style {
	UNSIGNED,
	SIGNED,
	HEX,
	BITS, /* that the client sets, one by one */
	TEXT,
	OPAQUE, /* the client hands it back as it came */
};

struct field {
	const char *name;
	size_t offset, size;
	enum style style;
	enum writer writer;
	unsigned type; /* of the messages that have it; 0 for all */
};

struct layout {
	const char *name;
	size_t size;
	const struct field *fields; /* in the order in which the client stores them; the last has no name */
};

extern const struct layout message_layout, header_layout, entry_layout, box_layout, mark_layout,
	outcome_layout, completion_layout, timeline_layout, slot_layout;
