#include "engine/staging.h"

#include "base/cleanup.h"
#include "base/error.h"
#include "base/units.h"
#include "base/util.h"

#include <sys/mman.h>

enum {
	UNIT = 4096,
	REALTIME_SHARE = 8,
	SCRATCH_SHARE = 4,
	/* Enough for any stages on a stream of the packer's default size. */
	SCRATCH_MAX = 2 * 256 * 1024 + UNIT,
};

static uint8_t *map_private(uint64_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		return NULL;
	/* Huge pages make faults and pinning cheap. An embedding program's children need none of this. */
	madvise(memory, size, MADV_HUGEPAGE);
	madvise(memory, size, MADV_DONTFORK);
	return memory;
}

int dstor_staging_init(struct dstor_staging *staging, uint64_t size, unsigned workers)
{
	size = dstor_align_down(size, UNIT);
	*staging = (struct dstor_staging){
		.memory = map_private(size),
		.size = size,
		.scratch_size =
			dstor_min(SCRATCH_MAX, dstor_align_down(size / SCRATCH_SHARE / workers, UNIT)),
		.round = 1,
	};
	if (!staging->memory)
		return dstor_fail_errno("cannot map %s of staging", dstor_format_size(size).text);

	size_t units = (size - workers * staging->scratch_size) / UNIT;
	int r = dstor_bitmap_init(&staging->realtime, units / REALTIME_SHARE);

	return r < 0 ? r : dstor_bitmap_init(&staging->main, units - staging->realtime.units);
}

void dstor_staging_deinit(struct dstor_staging *staging)
{
	dstor_bitmap_deinit(&staging->main);
	dstor_bitmap_deinit(&staging->realtime);
	if (staging->memory)
		munmap(DSTOR_TAKE(staging->memory), staging->size);
}

uint8_t *dstor_staging_scratch(const struct dstor_staging *staging, unsigned worker)
{
	return staging->memory + staging->size - (worker + 1) * staging->scratch_size;
}

static uint64_t ordinary_limit(const struct dstor_staging_account *account)
{
	return dstor_align_down(account->limit - account->limit / REALTIME_SHARE, UNIT);
}

uint64_t dstor_staging_largest(const struct dstor_staging *staging,
			       const struct dstor_staging_account *account)
{
	return dstor_min(staging->main.units * UNIT, ordinary_limit(account));
}

static struct dstor_bitmap *part_for(struct dstor_staging *staging, enum dstor_lease_kind kind,
				     uint8_t **start)
{
	*start = staging->memory + (kind == DSTOR_LEASE_MAIN ? 0 : staging->main.units * UNIT);
	return kind == DSTOR_LEASE_MAIN ? &staging->main : &staging->realtime;
}

static bool take_from(struct dstor_staging *staging, enum dstor_lease_kind kind, uint64_t size,
		      struct dstor_lease *lease)
{
	uint8_t *start;
	size_t first;

	if (!dstor_bitmap_take(part_for(staging, kind, &start), size / UNIT, &first))
		return false;
	*lease = (struct dstor_lease){kind, start + first * UNIT, size};
	return true;
}

static bool take_pooled(struct dstor_staging *staging, struct dstor_staging_account *account, uint64_t size,
			bool realtime, struct dstor_lease *lease)
{
	if (account->pooled + size > (realtime ? account->limit : ordinary_limit(account)) ||
	    (!realtime && account->gate_closed_in == staging->round)) {
		account->gate_closed_in = staging->round;
		return false;
	}
	if (!(realtime && take_from(staging, DSTOR_LEASE_REALTIME, size, lease)) &&
	    (staging->gate_closed_in == staging->round ||
	     !take_from(staging, DSTOR_LEASE_MAIN, size, lease))) {
		staging->gate_closed_in = staging->round;
		return false;
	}
	account->pooled += size;
	return true;
}

bool dstor_staging_lease(struct dstor_staging *staging, struct dstor_staging_account *account, uint64_t size,
			 bool realtime, struct dstor_lease *lease)
{
	size = dstor_align_up(size, UNIT);

	if (size <= dstor_staging_largest(staging, account)) {
		if (!take_pooled(staging, account, size, realtime, lease))
			return false;
	} else {
		if (staging->oversize_leased)
			return false;
		staging->oversize_leased = true;
		staging->oversize_streams++;
		*lease = (struct dstor_lease){DSTOR_LEASE_OVERSIZE, NULL, size};
	}
	staging->in_use += size;
	staging->peak = dstor_max(staging->peak, staging->in_use);
	return true;
}

void dstor_staging_return(struct dstor_staging *staging, struct dstor_staging_account *account,
			  const struct dstor_lease *lease)
{
	if (lease->kind == DSTOR_LEASE_OVERSIZE) {
		staging->oversize_leased = false;
	} else {
		uint8_t *start;
		struct dstor_bitmap *part = part_for(staging, lease->kind, &start);

		dstor_bitmap_give_back(part, (size_t)(lease->data - start) / UNIT, lease->size / UNIT);
		account->pooled -= lease->size;
	}
	staging->in_use -= lease->size;
	staging->round++;
}

int dstor_lease_map(struct dstor_lease *lease)
{
	if (lease->kind != DSTOR_LEASE_OVERSIZE)
		return 0;
	lease->data = map_private(lease->size);
	return lease->data ? 0 : -ENOMEM;
}

void dstor_lease_unmap(struct dstor_lease *lease)
{
	if (lease->kind == DSTOR_LEASE_OVERSIZE && lease->data)
		munmap(DSTOR_TAKE(lease->data), lease->size);
}
