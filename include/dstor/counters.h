/* What a connection or a queue has done since it was created. <dstor/dstor.h> includes this. */
#ifndef DSTOR_COUNTERS_H
#define DSTOR_COUNTERS_H

#include <stdint.h>

struct dstor_counters {
	uint32_t struct_size; /* set by the caller; 0 counts as the size in release 1.0 */
	uint32_t reserved;
	uint64_t requests; /* that have ended, however they ended */
	uint64_t failures; /* cancelling is none */
	uint64_t cancelled;
	uint64_t bytes_read;	     /* from files, with what widening to the device's alignment adds */
	uint64_t bytes_written;	     /* by requests that succeeded */
	uint64_t depth;		     /* entries that are submitted and have not ended, now */
	uint64_t staging_used_bytes; /* now */

	uint64_t direct_reads;
	uint64_t cached_reads;
	uint64_t in_place_reads; /* those of both kinds that went straight into a buffer */
	uint64_t retries;	 /* after a short read, EAGAIN or EINTR */

	/* From submit to end, within 3.2%. */
	uint64_t latency_p50_ns;
	uint64_t latency_p90_ns;
	uint64_t latency_p99_ns;
	uint64_t latency_p999_ns;
	uint64_t latency_max_ns;

	uint64_t read_ns; /* time waited, and reads overlap; the others are workers' time */
	uint64_t source_crc_ns;
	uint64_t decompress_ns;
	uint64_t bcpack_ns;
	uint64_t unshuffle_ns;
	uint64_t swizzle_ns;
	uint64_t output_crc_ns;
	uint64_t copy_ns;
};

#endif
