#include "pack/bake.h"

#include "base/cli.h"
#include "base/cpu.h"
#include "base/io.h"
#include "base/parallel.h"
#include "base/util.h"
#include "encode/texture_bytes.h"

#include <string.h>

enum {
	/* Each takes all cores for its blocks, but reads its image on one. More would only cost memory. */
	TEXTURES_AT_ONCE = 4
};

struct oven {
	const struct pack_plan *plan;
	struct dstor_source *sources;
	struct pack_cache *cache;
	int spool_fd;
	_Atomic uint64_t spool_size;
	atomic_size_t done;
};

struct cursor {
	int fd; /* -1 to count only */
	uint64_t offset;
};

static int spool(void *context, const void *bytes, size_t size)
{
	struct cursor *cursor = context;
	int r = cursor->fd < 0 ? 0 : dstor_pwrite_all(cursor->fd, bytes, size, cursor->offset);

	cursor->offset += size;
	return r;
}

static int check_spooled(const struct dstor_source *source, int result)
{
	if (result >= 0)
		return 0;
	return dstor_fail(-result, "cannot keep the encoded %s in the archive's folder: %s", source->name,
			  strerror(-result));
}

static int read_spool(const struct dstor_source *source, uint64_t offset, void *data, size_t size)
{
	const struct pack_item *item = source->data;
	int r = dstor_pread_all(item->spool_fd, data, size, item->spool_offset + offset);

	return r < 0 ? dstor_fail(-r, "cannot read the encoded %s again: %s", source->name, strerror(-r)) : 0;
}

static struct cursor reserve(struct oven *oven, struct dstor_source *source, uint64_t size)
{
	struct pack_item *item = pack_item_of(oven->plan, source);

	item->spool_fd = oven->spool_fd;
	item->spool_offset = atomic_fetch_add(&oven->spool_size, size);
	source->size = size;
	source->read = read_spool;
	return (struct cursor){item->spool_fd, item->spool_offset};
}

static bool wants_ktx2(const struct dstor_source *source)
{
	return dstor_container_of_name(source->name) == DSTOR_CONTAINER_KTX2;
}

static int write_texture(const struct dstor_source *source, const struct dstor_texture_data *data,
			 dstor_write_fn *write, void *context)
{
	return wants_ktx2(source) ? dstor_texture_data_write(data, DSTOR_TEXTURE_FILE_KTX2, write, context)
				  : dstor_texture_write_any(data, write, context);
}

static int key_of(const struct oven *oven, const struct dstor_source *source, XXH128_hash_t *out)
{
	const struct pack_item *item = source->data;
	const struct dstor_encode_options *options = &item->options->encode;
	const double facts[] = {options->flags,		options->effort,	 options->bc7_modes,
				options->mips,		options->alpha_coverage, options->rdo,
				options->max_psnr_loss, options->min_psnr,	 wants_ktx2(source)};
	XXH3_state_t key;
	int r = 0;

	pack_key_begin(&key, oven->cache, 't');
	XXH3_128bits_update(&key, facts, sizeof(facts));
	XXH3_128bits_update(&key, options->format, strlen(options->format) + 1);
	for (size_t i = 0; r >= 0 && i < item->image_count; i++)
		r = pack_key_add_file(&key, item->images[i]);
	*out = XXH3_128bits_digest(&key);
	return r;
}

/* Returns whether the cache had it. */
static int recall(struct oven *oven, struct dstor_source *source, XXH128_hash_t key)
{
	struct pack_item *item = pack_item_of(oven->plan, source);
	size_t size = 0;
	DSTOR_CLEANUP(dstor_freep) struct pack_outcome *kept = pack_cache_get(oven->cache, key, &size);

	if (!kept || size <= sizeof(*kept))
		return false;

	struct cursor cursor = reserve(oven, source, size - sizeof(*kept));

	item->outcome = *kept;
	item->outcome.format[sizeof(kept->format) - 1] = '\0';
	item->was_cached = true;
	return check_spooled(source, spool(&cursor, kept + 1, source->size)) ?: true;
}

static int remember(struct oven *oven, const struct dstor_source *source, XXH128_hash_t key,
		    const struct dstor_texture_data *data)
{
	const struct pack_item *item = source->data;
	struct pack_cache_entry entry;
	XXH128_hash_t now;
	int r = key_of(oven, source, &now);

	if (r < 0)
		return r;
	if (!XXH128_isEqual(key, now))
		return dstor_fail(ESTALE, "%s changed while it was being encoded", source->name);
	pack_cache_begin(&entry, oven->cache, key);
	pack_cache_add(&entry, &item->outcome, sizeof(item->outcome));
	entry.result = write_texture(source, data, pack_cache_add, &entry) ?: entry.result;
	pack_cache_end(&entry);
	return 0;
}

static int encode(struct oven *oven, struct dstor_source *source, XXH128_hash_t key)
{
	struct pack_item *item = pack_item_of(oven->plan, source);
	DSTOR_CLEANUP(dstor_texture_data_freep) struct dstor_texture_data *data = NULL;
	struct cursor cursor = {.fd = -1};
	int r = pack_recipe_run(item->images, item->image_count, DSTOR_HOST_AUTO, &item->options->encode,
				&data, &item->outcome);

	if (r < 0)
		return r;
	r = write_texture(source, data, spool, &cursor);
	if (r < 0)
		return dstor_fail(-r, "cannot store %s: %s", source->name, dstor_error_text());
	cursor = reserve(oven, source, cursor.offset);
	r = check_spooled(source, write_texture(source, data, spool, &cursor));
	return r >= 0 && oven->cache->fd >= 0 ? remember(oven, source, key, data) : r;
}

static int bake_source(void *context, size_t index)
{
	struct oven *oven = context;
	struct dstor_source *source = &oven->sources[index];
	XXH128_hash_t key = {0};
	int r = 0;

	if (!source->is_texture)
		return 0;
	dstor_cli_progress("Encoding: %zu of %zu, %s", atomic_load(&oven->done), oven->plan->textures,
			   source->name);
	if (oven->cache->fd >= 0)
		r = key_of(oven, source, &key) ?: recall(oven, source, key);
	if (r == 0)
		r = encode(oven, source, key);
	atomic_fetch_add(&oven->done, 1);
	return r;
}

/* A file that is never published. */
static int open_spool(const char *output)
{
	DSTOR_CLEANUP(dstor_output_close) struct dstor_output file = DSTOR_OUTPUT_NONE;
	int r = dstor_output_open_path(&file, output);

	return r < 0 ? r : dstor_take_fd(&file.fd);
}

int pack_bake(const struct pack_plan *plan, struct pack_sources *sources, struct pack_cache *cache,
	      const char *output, unsigned threads, int *spool_fd)
{
	struct oven oven = {.plan = plan, .sources = sources->items, .cache = cache};

	if (!plan->textures)
		return 0;
	*spool_fd = oven.spool_fd = open_spool(output);
	if (oven.spool_fd < 0)
		return oven.spool_fd;
	return dstor_parallel((unsigned)dstor_min(threads ? threads : dstor_cpu_count(), TEXTURES_AT_ONCE),
			      sources->count, bake_source, &oven);
}
