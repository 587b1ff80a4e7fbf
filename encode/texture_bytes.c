#include "encode/texture_bytes.h"

#include "base/error.h"

#include <stdio.h>

int dstor_texture_write_any(const struct dstor_texture_data *data, dstor_write_fn *write, void *context)
{
	int r = dstor_texture_data_write(data, DSTOR_TEXTURE_FILE_DDS, write, context);

	return r == -ENOTSUP ? dstor_texture_data_write(data, DSTOR_TEXTURE_FILE_KTX2, write, context) : r;
}

static int append(void *stream, const void *bytes, size_t size)
{
	return fwrite(bytes, 1, size, stream) == size ? 0 : -ENOMEM;
}

int dstor_texture_bytes(const struct dstor_texture_data *data, char **bytes, size_t *size)
{
	FILE *stream = open_memstream(bytes, size);
	int r = stream ? dstor_texture_write_any(data, append, stream) : -ENOMEM;

	if ((stream && fclose(stream) != 0) || r == -ENOMEM)
		return dstor_fail(ENOMEM, "no memory for a texture's file");
	return r;
}
