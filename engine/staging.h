/*
 * The private memory that bytes pass through: one pool, and for each user one mapping at a time for a stream
 * too large for it. A read that may never end has a mapping of its own too.
 *
 * The pool has three parts: the main one, an eighth for realtime work, and each worker's scratch. A lease
 * that does not fit closes a gate behind it until something is returned, so that small ones cannot starve it.
 * Each connection has such a gate for its own limit too.
 *
 * To change its size, a new pool takes over. The old one goes once its last lease is returned.
 */
#pragma once

#include "base/bitmap.h"
#include "engine/quota.h"

enum {
	DSTOR_STAGING_UNIT = 4096 /* a lease is a multiple of it */
};

struct dstor_pool {
	struct dstor_list link;
	uint64_t generation; /* from 1; a later pool may have an earlier one's addresses */
	uint8_t *memory;
	uint64_t size;
	uint64_t scratch_size; /* for each worker */
	struct dstor_bitmap main;
	struct dstor_bitmap realtime;
	size_t leases;
};

enum dstor_lease_kind {
	DSTOR_LEASE_NONE,
	DSTOR_LEASE_MAIN,
	DSTOR_LEASE_REALTIME,
	DSTOR_LEASE_APART, /* mapped for itself, but within its connection's limit */
	DSTOR_LEASE_OVERSIZE,
};

struct dstor_lease {
	enum dstor_lease_kind kind;
	struct dstor_pool *pool; /* whose scratch goes with it, also with a mapping of its own */
	uint8_t *data;		 /* page-aligned; if it is not in the pool, NULL until it is mapped */
	uint64_t size;
};

/* One connection's share. */
struct dstor_staging_account {
	struct dstor_account *user;
	uint64_t limit;
	uint64_t pooled;
	uint64_t apart;
	uint64_t gate_closed_in;
};

struct dstor_staging {
	struct dstor_pool *pool;
	struct dstor_list old_pools;
	uint64_t round; /* counts returns; a gate is closed for the rest of one round */
	uint64_t gate_closed_in;
	uint64_t in_use;
	uint64_t peak;
	uint64_t oversize_streams;
};

/* For a size as options give it, where 0 is the default. */
int dstor_staging_check_size(uint64_t wanted);
uint64_t dstor_staging_size_for(uint64_t wanted);

/* These two are slow, and so are called without the lock. */
int dstor_pool_new(uint64_t size, unsigned workers, struct dstor_pool **out);
void dstor_pool_free(struct dstor_pool *pool);

uint8_t *dstor_pool_scratch(const struct dstor_pool *pool, unsigned worker);

void dstor_staging_init(struct dstor_staging *staging);
void dstor_staging_deinit(struct dstor_staging *staging);

/* Takes over @pool, and leases from it from now on. */
void dstor_staging_use(struct dstor_staging *staging, struct dstor_pool *pool);

/* Moves the old pools that have no lease to @unused. */
void dstor_staging_gather_unused(struct dstor_staging *staging, struct dstor_list *unused);

void dstor_staging_set_limit(struct dstor_staging *staging, struct dstor_staging_account *account,
			     uint64_t limit);

/* The largest lease that the pool serves for @account. */
uint64_t dstor_staging_largest(const struct dstor_staging *staging,
			       const struct dstor_staging_account *account);

/*
 * @kind is MAIN, REALTIME or APART, and the lease may get another. -EAGAIN if it has to wait for another
 * lease to be returned, or -EBUSY if only one of its own user's will do. -EDQUOT if it can never fit its
 * user's quota.
 */
int dstor_staging_lease(struct dstor_staging *staging, struct dstor_staging_account *account, uint64_t size,
			enum dstor_lease_kind kind, struct dstor_lease *lease);
void dstor_staging_return(struct dstor_staging *staging, struct dstor_staging_account *account,
			  const struct dstor_lease *lease);

/* These are slow, and so are called without the lock. They do nothing for a lease in the pool. */
int dstor_lease_map(struct dstor_lease *lease);
void dstor_lease_unmap(struct dstor_lease *lease);
