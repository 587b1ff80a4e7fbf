#include "pack/cache.h"

#include "base/cli.h"
#include "base/error.h"
#include "base/io.h"

#include <fcntl.h>
#include <inttypes.h>
#include <lz4.h>
#include <string.h>
#include <sys/stat.h>
#include <zstd.h>

enum {
	STREAM_SIZE_MIN = 1024, /* a smaller one is packed sooner than a file is opened */
	FOLDER_LETTERS = 2,
};

int pack_key_add_file(XXH3_state_t *key, const char *path)
{
	DSTOR_CLEANUP(dstor_closep) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	char bytes[64 << 10];
	uint64_t total = 0;
	ssize_t size = -1;

	for (; fd >= 0 && (size = read(fd, bytes, sizeof(bytes))) > 0; total += size)
		XXH3_128bits_update(key, bytes, size);
	XXH3_128bits_update(key, &total, sizeof(total));
	return size < 0 ? dstor_fail_errno("cannot read %s", path) : 0;
}

int pack_cache_open(struct pack_cache *cache, const char *path)
{
	const unsigned versions[] = {ZSTD_versionNumber(), LZ4_versionNumber()};
	XXH3_state_t hash;

	cache->path = path;
	if ((mkdir(path, 0777) < 0 && errno != EEXIST) ||
	    (cache->fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
		return dstor_fail_errno("cannot use %s as the cache", path);
	XXH3_128bits_reset(&hash);
	XXH3_128bits_update(&hash, versions, sizeof(versions));

	int r = pack_key_add_file(&hash, "/proc/self/exe");

	cache->program = XXH3_128bits_digest(&hash);
	return r;
}

void pack_cache_close(struct pack_cache *cache)
{
	dstor_closep(&cache->fd);
}

void pack_key_begin(XXH3_state_t *key, const struct pack_cache *cache, char kind)
{
	XXH3_128bits_reset(key);
	XXH3_128bits_update(key, &cache->program, sizeof(cache->program));
	XXH3_128bits_update(key, &kind, 1);
}

static void name_entry(char *name, size_t size, XXH128_hash_t key)
{
	snprintf(name, size, "%02x/%016" PRIx64 "%016" PRIx64, (uint8_t)key.low64, key.high64, key.low64);
}

void *pack_cache_get(const struct pack_cache *cache, XXH128_hash_t key, size_t *size)
{
	struct pack_cache_entry entry;
	struct stat status;

	name_entry(entry.name, sizeof(entry.name), key);

	DSTOR_CLEANUP(dstor_closep) int fd = openat(cache->fd, entry.name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0 || fstat(fd, &status) < 0 || (size_t)status.st_size < sizeof(key))
		return NULL;

	DSTOR_CLEANUP(dstor_freep) char *bytes = malloc(status.st_size);

	if (!bytes || dstor_pread_all(fd, bytes, status.st_size, 0) < 0)
		return NULL;
	*size = status.st_size - sizeof(key);

	/* Seeded with the key, so that a file under another's name is not sound either. */
	XXH128_hash_t hash = XXH3_128bits_withSeed(bytes, *size, key.high64);

	return memcmp(&hash, bytes + *size, sizeof(hash)) == 0 ? DSTOR_TAKE(bytes) : NULL;
}

void pack_cache_begin(struct pack_cache_entry *entry, struct pack_cache *cache, XXH128_hash_t key)
{
	*entry = (struct pack_cache_entry){.cache = cache, .output = DSTOR_OUTPUT_NONE};
	XXH3_128bits_reset_withSeed(&entry->hash, key.high64);
	name_entry(entry->name, sizeof(entry->name), key);
	entry->name[FOLDER_LETTERS] = '\0';
	entry->result =
		mkdirat(cache->fd, entry->name, 0777) < 0 && errno != EEXIST ? dstor_negative(errno) : 0;
	entry->name[FOLDER_LETTERS] = '/';
	if (entry->result >= 0)
		entry->result = dstor_output_open(&entry->output, cache->fd, entry->name);
}

int pack_cache_add(void *context, const void *bytes, size_t size)
{
	struct pack_cache_entry *entry = context;

	XXH3_128bits_update(&entry->hash, bytes, size);
	if (entry->result >= 0)
		entry->result = dstor_pwrite_all(entry->output.fd, bytes, size, entry->size);
	entry->size += size;
	return 0;
}

void pack_cache_end(struct pack_cache_entry *entry)
{
	XXH128_hash_t hash = XXH3_128bits_digest(&entry->hash);

	pack_cache_add(entry, &hash, sizeof(hash));
	if (entry->result >= 0)
		entry->result = dstor_output_publish(&entry->output);
	dstor_output_close(&entry->output);
	if (entry->result < 0 && !atomic_exchange(&entry->cache->has_complained, true))
		dstor_cli_message("cannot add to the cache %s: %s", entry->cache->path,
				  strerror(-entry->result));
}

static XXH128_hash_t key_of_stream(const struct pack_cache *cache, const struct dstor_choice_options *options,
				   const struct dstor_choice_input *input)
{
	const uint64_t facts[] = {options->codec,      options->level,	    options->optimize,
				  options->shuffle,    options->zopfli,	    options->for_gpu,
				  input->block_format, input->surface_count};
	XXH3_state_t key;

	pack_key_begin(&key, cache, 's');
	XXH3_128bits_update(&key, facts, sizeof(facts));
	XXH3_128bits_update(&key, input->surfaces, input->surface_count * sizeof(*input->surfaces));
	XXH3_128bits_update(&key, input->bytes, input->size);
	return XXH3_128bits_digest(&key);
}

int pack_cache_choose(struct dstor_chooser *chooser, const struct dstor_choice_input *input, void *dest,
		      struct dstor_choice *choice, void *cache)
{
	const struct dstor_choice_options *options = dstor_chooser_options(chooser);

	if (input->size < STREAM_SIZE_MIN || options->codec == DSTOR_CODEC_NONE)
		return dstor_chooser_run(chooser, input, dest, choice);

	XXH128_hash_t key = key_of_stream(cache, options, input);
	size_t size = 0;
	DSTOR_CLEANUP(dstor_freep) struct dstor_choice *kept = pack_cache_get(cache, key, &size);
	struct pack_cache_entry entry;

	if (kept && size > sizeof(*kept) && size - sizeof(*kept) == kept->stored_size &&
	    kept->stored_size <= input->size) {
		*choice = *kept;
		memcpy(dest, kept + 1, kept->stored_size);
		return 0;
	}

	int r = dstor_chooser_run(chooser, input, dest, choice);

	if (r < 0)
		return r;
	pack_cache_begin(&entry, cache, key);
	pack_cache_add(&entry, choice, sizeof(*choice));
	pack_cache_add(&entry, dest, choice->stored_size);
	pack_cache_end(&entry);
	return 0;
}
