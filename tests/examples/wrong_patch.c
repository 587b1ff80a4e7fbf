/* Linked into a build of the flyover. With WRONG_PATCH=N, patch N gets the tiles of the next one. */
#include <dstor/vulkan_streaming.h>

#include <stdlib.h>

__typeof__(dstor_streamer_add) __real_dstor_streamer_add, __wrap_dstor_streamer_add;

int __wrap_dstor_streamer_add(struct dstor_streamer *streamer, struct dstor_archive *archive, uint32_t asset,
			      uint32_t flags, uint32_t *out)
{
	const char *wrong = getenv("WRONG_PATCH");

	return __real_dstor_streamer_add(streamer, archive,
					 asset + (wrong && strtoul(wrong, NULL, 10) == asset), flags, out);
}
