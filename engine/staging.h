/*
 * The private memory that bytes pass through: one pool, and one mapping at a time for a stream too large for
 * it.
 *
 * The pool has three parts: the main one, an eighth for realtime work, and each worker's scratch. A lease
 * that does not fit closes a gate behind it until something is returned, so that small ones cannot starve it.
 * Each connection has such a gate for its own limit too.
 */
#pragma once

#include "base/bitmap.h"

enum dstor_lease_kind {
	DSTOR_LEASE_NONE,
	DSTOR_LEASE_MAIN,
	DSTOR_LEASE_REALTIME,
	DSTOR_LEASE_OVERSIZE,
};

struct dstor_lease {
	enum dstor_lease_kind kind;
	uint8_t *data; /* page-aligned; for an oversize lease, NULL until it is mapped */
	uint64_t size;
};

/* One connection's share. */
struct dstor_staging_account {
	uint64_t limit;
	uint64_t pooled;
	uint64_t gate_closed_in;
};

struct dstor_staging {
	uint8_t *memory;
	uint64_t size;
	uint64_t scratch_size; /* for each worker */
	struct dstor_bitmap main;
	struct dstor_bitmap realtime;
	bool oversize_leased;
	uint64_t round; /* counts returns; a gate is closed for the rest of one round */
	uint64_t gate_closed_in;
	uint64_t in_use;
	uint64_t peak;
	uint64_t oversize_streams;
};

int dstor_staging_init(struct dstor_staging *staging, uint64_t size, unsigned workers);
void dstor_staging_deinit(struct dstor_staging *staging);

uint8_t *dstor_staging_scratch(const struct dstor_staging *staging, unsigned worker);

/* The largest lease that the pool serves for @account. */
uint64_t dstor_staging_largest(const struct dstor_staging *staging,
			       const struct dstor_staging_account *account);

/* False if it has to wait, which is only ever for another lease to be returned. */
bool dstor_staging_lease(struct dstor_staging *staging, struct dstor_staging_account *account, uint64_t size,
			 bool realtime, struct dstor_lease *lease);
void dstor_staging_return(struct dstor_staging *staging, struct dstor_staging_account *account,
			  const struct dstor_lease *lease);

/* These are slow for an oversize lease, and so are called without the lock. They do nothing for the others.
 */
int dstor_lease_map(struct dstor_lease *lease);
void dstor_lease_unmap(struct dstor_lease *lease);
