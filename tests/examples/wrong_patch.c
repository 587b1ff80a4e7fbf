/* Linked into a build of the flyover. With WRONG_PATCH=N, patch N gets the tiles of the next one. */
#include <dstor/vulkan_streaming.h>

#include <stdlib.h>

__typeof__(dstor_streamer_add) __real_dstor_streamer_add, __wrap_dstor_streamer_add;

int __wrap_dstor_streamer_add(struct dstor_streamer *streamer, struct dstor_archive *archive,
			      const struct dstor_streamer_texture_options *options, uint32_t *out)
{
	const char *wrong = getenv("WRONG_PATCH");
	struct dstor_streamer_texture_options changed = *options;

	changed.asset += wrong && strtoul(wrong, NULL, 10) == changed.asset;
	return __real_dstor_streamer_add(streamer, archive, &changed, out);
}
