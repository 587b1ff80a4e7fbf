#include "base/io.h"

#include "base/cleanup.h"
#include "base/error.h"

#include <string.h>

int dstor_pread_all(int fd, void *data, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t n = pread(fd, (char *)data + done, size - done, (off_t)(offset + done));

		if (n == 0)
			return -ENODATA;
		if (n > 0)
			done += (size_t)n;
		else if (errno != EINTR)
			return dstor_negative(errno);
	}
	return 0;
}

int dstor_pwrite_all(int fd, const void *data, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t n = pwrite(fd, (const char *)data + done, size - done, (off_t)(offset + done));

		if (n >= 0)
			done += (size_t)n;
		else if (errno != EINTR)
			return dstor_negative(errno);
	}
	return 0;
}

int dstor_read_line(const char *path, char *line, size_t size)
{
	DSTOR_CLEANUP(dstor_fclosep) FILE *file = fopen(path, "re");

	if (!file)
		return dstor_negative(errno);
	if (!fgets(line, (int)size, file))
		return -ENODATA;
	line[strcspn(line, "\n")] = '\0';
	return 0;
}
