#include "encode/texture_walk.h"

#include "base/cleanup.h"
#include "base/cli.h"
#include "base/error.h"
#include "base/io.h"
#include "base/walk.h"
#include "texture/file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

struct walk {
	dstor_walked_texture_visitor *visit;
	void *context;
};

static int visit_file(void *context, const char *path, bool is_named)
{
	const struct walk *walk = context;

	if (!is_named && !dstor_container_of_name(path))
		return 0;

	DSTOR_CLEANUP(dstor_closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return dstor_fail_errno("cannot read %s", path);

	DSTOR_CLEANUP(dstor_freep) void *bytes = malloc(status.st_size + 1);
	int r = bytes ? dstor_pread_all(fd, bytes, status.st_size, 0) : -ENOMEM;

	if (r < 0)
		return dstor_fail(-r, "cannot read %s: %s", path, strerror(-r));

	r = walk->visit(walk->context, &(struct dstor_walked_texture){path, is_named, bytes, status.st_size});
	if (r == -ENOTSUP) {
		dstor_cli_message("%s is left out: %s", path, dstor_error_text());
		return 0;
	}
	return r < 0 ? dstor_fail(-r, "%s: %s", path, dstor_error_text()) : 0;
}

int dstor_walk_textures(char **paths, dstor_walked_texture_visitor *visit, void *context)
{
	return dstor_walk_files(paths, visit_file, &(struct walk){visit, context});
}
