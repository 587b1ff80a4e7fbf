#include "codec/compression.h"

#include <lz4hc.h>
#include <zstd.h>

const struct dstor_compression_info dstor_compressions[] = {
	[DSTOR_COMPRESSION_NONE] = {"none", 0, 0},
	[DSTOR_COMPRESSION_ZLIB] = {"zlib", 6, 12},
	[DSTOR_COMPRESSION_DEFLATE] = {"deflate", 6, 12},
	[DSTOR_COMPRESSION_ZSTD] = {"zstd", ZSTD_CLEVEL_DEFAULT, 22},
	[DSTOR_COMPRESSION_LZ4] = {"lz4", LZ4HC_CLEVEL_DEFAULT, LZ4HC_CLEVEL_MAX},
	[DSTOR_COMPRESSION_GDEFLATE] = {"gdeflate", 6, 12},
};
