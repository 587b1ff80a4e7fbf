/* A run of `dsbench encode`. Each part adds its rows, and prints them as it goes unless JSON is wanted. */
#pragma once

#include "bench/encode/peer.h"
#include "bench/encode/subject.h"

#include <jansson.h>

struct session {
	struct peer peer;
	unsigned rounds;
	const char *plots; /* a folder, or NULL */
	bool json;
	unsigned targets, missed;
};

/* Unless JSON is wanted. */
void session_print(const struct session *session, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Counts a target, prints its verdict, and puts that in *@row. */
void session_judge(struct session *session, json_t **row, bool met);

const char *effort_name(enum dstor_effort effort);

/* Each adds its key to *@result, as output_put() does. */
int measure_plain(struct session *session, const struct subject *subject, json_t **result);
int measure_rdo(struct session *session, const struct subject *subject, json_t **result);

/* @rival is BC6H of the same size, or NULL. */
int measure_bc6h(struct session *session, const struct dstor_image *image,
		 const struct dstor_texture_data *rival, json_t **result);
