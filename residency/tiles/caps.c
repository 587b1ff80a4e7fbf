#include "residency/tiles/caps.h"

#include "base/error.h"
#include "base/versioned.h"

enum {
	CAPS_FIRST_SIZE = DSTOR_SIZE_UP_TO(struct dstor_tile_caps, reserved),
	TIER_MAX = 4,

	TIER_1 = DSTOR_TILE_CAP_MSAA_4,
	TIER_2 = TIER_1 | DSTOR_TILE_CAP_NULL_TILES | DSTOR_TILE_CAP_EDGE_TILES | DSTOR_TILE_CAP_MIXED_USE |
		 DSTOR_TILE_CAP_MIN_MAX_FILTER | DSTOR_TILE_CAP_LOD_CLAMP | DSTOR_TILE_CAP_RESIDENCY_STATUS,
	TIER_3 = TIER_2 | DSTOR_TILE_CAP_3D,
	TIER_4 = TIER_3 | DSTOR_TILE_CAP_ARRAY_TAILS,
};

uint32_t dstor_tile_tier_flags(uint32_t tier)
{
	static const uint32_t promised[TIER_MAX + 1] = {0, TIER_1, TIER_2, TIER_3, TIER_4};

	return tier <= TIER_MAX ? promised[tier] : 0;
}

int dstor_tier_init(struct dstor_tier *tier, const struct dstor_tile_caps *caps)
{
	struct dstor_tile_caps ours;
	int r = dstor_versioned_read(&ours, sizeof(ours), CAPS_FIRST_SIZE, caps);

	if (r < 0)
		return r;
	if ((ours.flags & ~(uint32_t)DSTOR_TILE_CAP_ALL) || ours.reserved)
		return dstor_fail(EINVAL, "the caps set an unknown flag or a reserved field");
	if (ours.tier > TIER_MAX || (!ours.tier && ours.flags))
		return dstor_fail(EINVAL, "the tier is %u, but must be 1 to %d", ours.tier, TIER_MAX);
	*tier = ours.tier ? (struct dstor_tier){ours.tier, dstor_tile_tier_flags(ours.tier) | ours.flags}
			  : (struct dstor_tier){TIER_MAX, DSTOR_TILE_CAP_ALL};
	return 0;
}

int dstor_tier_require_flag(const struct dstor_tier *tier, uint32_t flag, const char *name, const char *lack)
{
	if (tier->flags & flag)
		return 0;
	return dstor_fail(ENOTSUP, "tier %u has %s, without DSTOR_TILE_CAP_%s", tier->number, lack, name);
}
