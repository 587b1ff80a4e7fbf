/* An input that another program changes while dspack has it open. */
#include "pack/picture.h"

#include "base/io.h"
#include "base/util.h"
#include "tests/pack/run.h"

#include <fcntl.h>
#include <sys/stat.h>

static const char *path;
static void (*before_read)(void);
static unsigned reads_to_spare;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
__typeof__(dstor_pread_all) __real_dstor_pread_all, __wrap_dstor_pread_all;

int __wrap_dstor_pread_all(int fd, void *data, size_t size, uint64_t offset)
{
	if (before_read && !reads_to_spare--)
		DSTOR_TAKE(before_read)();
	return __real_dstor_pread_all(fd, data, size, offset);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void shrink(void)
{
	cr_assert_eq(truncate(path, 0), 0);
}

/* The time is set, since a write within the same tick of the clock would leave it. */
static void rewrite(void)
{
	cr_assert_eq(utimensat(AT_FDCWD, path, (struct timespec[2]){0}, 0), 0);
}

Test(picture, keeps_its_pixels_when_its_file_shrinks)
{
	DSTOR_CLEANUP(pack_picture_deinit) struct pack_picture picture = {0};
	DSTOR_CLEANUP(dstor_image_release) struct dstor_image image = {0};

	assert_ok(pack_picture_init(&picture, path = run_write_texture("a.dds")));
	shrink();
	assert_ok(pack_picture_decode(&picture, 0, 0, 0, &image));
	cr_assert_arr_eq(image.pixels, "\x99\x66\x33\xff", 4);
}

Test(picture, a_change_before_any_read_is_named)
{
	for (unsigned i = 0; i < 2 * 3; i++) {
		DSTOR_CLEANUP(pack_picture_deinit) struct pack_picture picture = {0};

		path = run_write_texture("a.dds");
		before_read = i % 2 ? shrink : rewrite;
		reads_to_spare = i / 2;
		assert_fails(pack_picture_init(&picture, path), ESTALE,
			     "a.dds: it changed while it was being read");
	}
}

Test(picture, a_vast_file_of_another_kind_is_refused_unread)
{
	DSTOR_CLEANUP(pack_picture_deinit) struct pack_picture picture = {0};

	cr_assert_eq(truncate(path = run_write_text("film", "RIFF"), 256 * DSTOR_GIB), 0);
	assert_fails(pack_picture_init(&picture, path), ENOTSUP, "not a PNG");
}
