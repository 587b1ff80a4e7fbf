#include "daemon/ctl/findings.h"

#include "base/cleanup.h"
#include "base/cpu.h"
#include "base/simd.h"
#include "base/units.h"
#include "client/inspect.h"
#include "daemon/ctl/link.h"
#include "daemon/ctl/refusal.h"
#include "daemon/report.h"
#include "engine/engine.h"
#include "engine/object.h"
#include "proto/address.h"

#include <fcntl.h>
#include <fts.h>
#include <linux/magic.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>

/* All is well; it works, but could be faster; programs would fail. */
#define OK "ok"
#define NOTE "note"
#define ERROR "error"

enum {
	DESCRIPTORS_AMPLE = 4096
};

DSTOR_DEFINE_CLEANUP(FTS *, fts_close)
DSTOR_DEFINE_CLEANUP(struct dstor_source_file *, dstor_source_free)

/* Takes over @facts, an object. */
__attribute__((format(printf, 4, 5))) static json_t *finding(const char *status, json_t *facts,
							     const char *remedy, const char *format, ...)
{
	char text[2 * DSTOR_ADDRESS_PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);

	json_t *object =
		json_pack("{s:s,s:o,s:s?}", "status", status, "text", report_text(text), "remedy", remedy);

	json_object_update_new(object, facts);
	return object;
}

static json_t *limit_of(rlim_t limit)
{
	return limit > INT64_MAX ? json_null() : json_integer((json_int_t)limit);
}

json_t *find_io_uring(const struct probe *engine)
{
	bool killed = engine->signal == SIGSYS;

	if (engine->result < 0 && !killed)
		return finding(ERROR, json_pack("{s:n,s:n}", "io", "cause"), NULL,
			       "The engine cannot start: %s.", engine->error);
	if (!engine->uring_error && !killed)
		return finding(OK, json_pack("{s:s,s:n}", "io", "uring", "cause"), NULL, "It is allowed.");

	struct refusal_facts facts = refusal_gather(engine->uring_error, killed);
	struct refusal refusal = refusal_explain(&facts);
	json_t *known = json_pack("{s:s?,s:s}", "io", killed ? NULL : "pread", "cause", refusal.cause);

	if (killed)
		return finding(ERROR, known, refusal.remedy,
			       "It is refused: %s. So dstord and embedded programs die as they start.",
			       refusal.why);
	return finding(NOTE, known, refusal.remedy,
		       "It is refused (%s): %s. dstor reads with pread instead, on %u threads. Every request "
		       "works, but fewer reads are in flight.",
		       strerror(engine->uring_error), refusal.why, engine->workers);
}

json_t *find_memlock(const struct probe *engine)
{
	unsigned rings = engine->workers + 1;
	bool uring = engine->result == 0 && !engine->uring_error;
	bool registers = uring && probe_pinning(rings, DSTOR_STAGING_DEFAULT).result == 0;
	struct rlimit limit = {0};
	char remedy[256];

	getrlimit(RLIMIT_MEMLOCK, &limit);

	struct dstor_size_text size = limit.rlim_cur == RLIM_INFINITY ? (struct dstor_size_text){"unlimited"}
								      : dstor_format_size(limit.rlim_cur);
	json_t *facts = json_pack("{s:o,s:b}", "limit_bytes", limit_of(limit.rlim_cur), "staging_registered",
				  registers);

	if (!uring)
		return finding(OK, facts, NULL, "Locked memory is %s. pread needs none.", size.text);
	if (registers)
		return finding(OK, facts, NULL,
			       "Locked memory is %s, and staging can be registered with io_uring.",
			       size.text);
	snprintf(remedy, sizeof(remedy),
		 "Raise `ulimit -l` to %s for each engine: --ulimit memlock=-1 for a container, "
		 "LimitMEMLOCK= in a systemd unit.",
		 dstor_format_size(rings * (DSTOR_STAGING_DEFAULT + DSTOR_MIB)).text);
	return finding(NOTE, facts, remedy,
		       "Locked memory is %s, and staging cannot be registered with io_uring. Each read into "
		       "it pins its pages anew.",
		       size.text);
}

/* A folder is judged by a file in it, on the same file system. Without one, by a file that has no name. */
static int open_sample(const char *path)
{
	const int flags = O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
	char *roots[] = {strdupa(path), NULL};
	struct stat status;

	if (stat(path, &status) < 0 || !S_ISDIR(status.st_mode))
		return open(path, flags);

	DSTOR_CLEANUP(fts_closep)
	FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_XDEV, NULL);

	for (FTSENT *entry; walk && (entry = fts_read(walk));) {
		int fd = entry->fts_info == FTS_F ? open(entry->fts_accpath, flags) : -1;

		if (fd >= 0)
			return fd;
	}
	return open(path, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
}

/* Some file systems take the flag, and refuse the read. */
static int read_first_block(const struct dstor_source_file *source)
{
	DSTOR_CLEANUP(dstor_freep) void *block = aligned_alloc(source->alignment, source->alignment);

	return block && pread(source->fd, block, source->alignment, 0) >= 0
		       ? 0
		       : dstor_fail_errno("a direct read fails");
}

static json_t *find_export(const char *path, json_t *facts)
{
	struct dstor_file *file = NULL;
	struct dstor *ds = NULL;
	int r = dstor_connect(&(struct dstor_options){.host = DSTOR_HOST_DAEMON}, &ds);

	if (r == 0)
		r = dstor_file_open(ds, path, 0, &file);

	bool direct = r == 0 && dstor_file_is_direct(file);

	dstor_disconnect(ds);
	if (r < 0)
		return finding(ERROR, facts, NULL, "%s.", dstor_error_text());
	json_object_set_new(facts, "direct", json_boolean(direct));
	return finding(direct ? OK : NOTE, facts, NULL, "%s has %sdirect reads.", path, direct ? "" : "no ");
}

json_t *find_direct_io(const char *path, bool named)
{
	json_t *facts =
		json_pack("{s:o,s:b,s:n}", "path", report_text(path), "direct", false, "alignment_bytes");

	if (dstor_path_is_export(path))
		return find_export(path, facts);

	DSTOR_CLEANUP(dstor_source_freep) struct dstor_source_file *source = NULL;
	DSTOR_CLEANUP(dstor_closep) int fd = open_sample(path);
	struct statfs system = {0};

	if (fd < 0)
		return finding(named ? ERROR : NOTE, facts, "Name a file that programs will load.",
			       "%s: cannot open a file there: %s.", path, strerror(errno));
	fstatfs(fd, &system);
	fcntl(fd, F_SETFL, O_DIRECT);
	if (dstor_source_new(&fd, path, true, &source) < 0)
		return finding(ERROR, facts, NULL, "%s: %s.", path, dstor_error_text());
	if (source->direct && read_first_block(source) < 0)
		return finding(ERROR, facts, "Open its files with DSTOR_FILE_CACHED.", "%s: %s.", path,
			       dstor_error_text());

	json_object_set_new(facts, "direct", json_boolean(source->direct));
	json_object_set_new(facts, "alignment_bytes", json_integer(source->alignment));
	if (system.f_type == TMPFS_MAGIC)
		return finding(OK, facts, NULL, "%s is in memory (tmpfs), so its reads are copies.", path);
	if (source->remote)
		return finding(NOTE, facts, "Keep the files on a local file system, such as ext4 or XFS.",
			       "%s is not on a local file system. dstor reads it with pread, on 8 threads "
			       "for each connection.",
			       path);
	if (!source->direct)
		return finding(NOTE, facts,
			       "Keep the files on a file system with O_DIRECT, such as ext4 or XFS; in a "
			       "container, on a volume.",
			       "%s has no direct reads. dstor reads through the page cache instead, which "
			       "costs a copy.",
			       path);
	return finding(OK, facts, NULL, "%s has direct reads, aligned to %u bytes.", path, source->alignment);
}

json_t *find_descriptors(void)
{
	struct rlimit limit = {0};

	getrlimit(RLIMIT_NOFILE, &limit);

	bool ample = limit.rlim_cur >= DESCRIPTORS_AMPLE;

	return finding(
		ample ? OK : NOTE,
		json_pack("{s:o,s:o}", "limit", limit_of(limit.rlim_cur), "hard_limit",
			  limit_of(limit.rlim_max)),
		ample ? NULL : "For many files, raise `ulimit -n`, or pack them into an archive.",
		"A program may hold %ju, and dstord %ju. An open file takes one in each, or two if embedded.",
		(uintmax_t)limit.rlim_cur, (uintmax_t)limit.rlim_max);
}

json_t *find_cpus(void)
{
	int online = (int)sysconf(_SC_NPROCESSORS_ONLN);
	int usable = (int)dstor_cpu_count();
	cpu_set_t mask;
	int allowed = sched_getaffinity(0, sizeof(mask), &mask) == 0 ? CPU_COUNT(&mask) : online;
	json_t *facts = json_pack("{s:i,s:i,s:i}", "usable", usable, "allowed", allowed, "online", online);

	if (usable < allowed)
		return finding(NOTE, facts,
			       "Raise the quota (--cpus for a container, CPUQuota= in a systemd unit), or "
			       "confine by cpuset in its place.",
			       "The cgroup's CPU quota allows %d of %d. Once it is spent, every request "
			       "waits for the next period.",
			       usable, allowed);
	if (allowed < online)
		return finding(NOTE, facts,
			       "If decoding is the limit, widen the mask (taskset, or --cpuset-cpus for a "
			       "container).",
			       "The affinity mask allows %d of %d.", allowed, online);
	return finding(OK, facts, NULL, "%d of %d can be used, and no quota is tighter.", usable, online);
}

json_t *find_huge_pages(void)
{
	struct probe probe = probe_huge_page();
	json_t *facts = json_pack("{s:b}", "available", probe.result == 0);

	if (probe.result == 0)
		return finding(OK, facts, NULL, "Large buffers get them.");
	if (probe.result != -ENOTSUP)
		return finding(ERROR, facts, NULL, "No buffer can be made: %s.", probe.error);
	return finding(NOTE, facts,
		       "They take Linux 6.1, free memory in one piece, and a "
		       "/sys/kernel/mm/transparent_hugepage/shmem_enabled other than deny.",
		       "Large buffers get small pages, so a direct read gives the device many segments.");
}

json_t *find_simd(void)
{
	enum dstor_simd best = DSTOR_SIMD_COUNT - 1;
	enum dstor_simd level;

	while (!dstor_simd_supported(best))
		best--;

	bool chosen = dstor_simd_choose(&level) == 0;
	json_t *facts = json_pack("{s:s?,s:s}", "level", chosen ? dstor_simd_name(level) : NULL, "best",
				  dstor_simd_name(best));

	if (!chosen)
		return finding(ERROR, facts, "Unset DSTOR_SIMD.", "%s.", dstor_error_text());
	if (level != best)
		return finding(NOTE, facts, "Unset DSTOR_SIMD.",
			       "DSTOR_SIMD caps the vector level at %s, and this CPU has %s.",
			       dstor_simd_name(level), dstor_simd_name(best));
	if (level == DSTOR_SIMD_SCALAR)
		return finding(
			NOTE, facts, "In a virtual machine, pass the host's CPU model through.",
			"This CPU has neither AVX2 nor NEON, so bcpack and the shuffles run as scalar code.");
	return finding(OK, facts, NULL, "The vector level is %s.", dstor_simd_name(level));
}

static json_t *describe_daemon(const char *socket, const char *control)
{
	char usual[DSTOR_ADDRESS_PATH_MAX + sizeof(DSTOR_CONTROL_SUFFIX)];
	json_t *facts = json_pack("{s:s,s:o}", "host", "daemon", "socket", report_text(socket));
	const char *version, *io, *simd;
	json_auto_t *stats = NULL;
	json_t *refused;
	int pid, workers;

	snprintf(usual, sizeof(usual), "%s" DSTOR_CONTROL_SUFFIX, socket);
	if (link_ask_once(control ? control : usual, LINK_STATS, &stats) < 0 ||
	    json_unpack(stats, "{s:{s:s,s:i,s:s,s:o,s:i,s:s}}", "daemon", "version", &version, "pid", &pid,
			"io", &io, "uring_error", &refused, "workers", &workers, "simd", &simd) < 0)
		return finding(NOTE, facts, "Name its control socket with --control.",
			       "Programs reach the daemon at %s, but dsctl gets no statistics from it: %s.",
			       socket, dstor_error_text());

	bool fell_back = json_is_string(refused);

	return finding(fell_back ? NOTE : OK, facts,
		       fell_back ? "Run `dsctl doctor` where the daemon runs, to learn why." : NULL,
		       "Programs reach dstord %s (pid %d) at %s: workers %d, vector level %s, I/O %s%s%s. "
		       "Its own limits count for io_uring, locked memory and CPUs, not those above.",
		       version, pid, socket, workers, simd, io,
		       fell_back ? ", since io_uring was refused to it: " : "",
		       fell_back ? json_string_value(refused) : "");
}

/* What to do about a daemon that answers a connection with @result; NULL if that is no refusal. */
static const char *remedy_for_refusal(int result)
{
	if (result == -EDQUOT)
		return "Raise that quota, or see in `dsctl stats` who holds it.";
	if (result == -EPERM)
		return "If you trust that user, set DSTOR_DAEMON_UID.";
	return result == -EPROTONOSUPPORT ? "Update dstord or libdstor, whichever is older." : NULL;
}

json_t *find_daemon(const char *control)
{
	struct dstor_address_candidates candidates;
	char failures[DSTOR_ADDRESS_CANDIDATES_MAX * (DSTOR_ERROR_TEXT_MAX + 2)] = "";
	const char *refusal_remedy = NULL;
	bool broken = false;

	dstor_address_candidates(NULL, &candidates);
	for (size_t i = 0; i < candidates.count; i++) {
		struct probe probe = probe_daemon(candidates.paths[i]);
		size_t used = strlen(failures);

		if (probe.result == 0)
			return describe_daemon(candidates.paths[i], control);
		if (probe.signal)
			return finding(ERROR, json_pack("{s:n,s:n}", "host", "socket"),
				       "Restart that daemon.", "Programs are stuck at %s: %s.",
				       candidates.paths[i], probe.error);
		broken |= probe.result != -ENOENT;
		if (!refusal_remedy)
			refusal_remedy = remedy_for_refusal(probe.result);
		snprintf(failures + used, sizeof(failures) - used, "%s%s", i ? "; " : "", probe.error);
	}
	if (refusal_remedy)
		return finding(
			candidates.named ? ERROR : NOTE,
			json_pack("{s:s?,s:n}", "host", candidates.named ? NULL : "embedded", "socket"),
			refusal_remedy, "A daemon runs, but the connection is refused, so programs %s: %s.",
			candidates.named ? "fail" : "run the engine on threads of their own", failures);
	if (candidates.named)
		return finding(
			ERROR, json_pack("{s:n,s:n}", "host", "socket"),
			"Start dstord there, or unset DSTOR_SOCKET.",
			"DSTOR_SOCKET names a daemon that does not answer, so programs fail to connect: %s.",
			failures);
	return finding(broken ? NOTE : OK, json_pack("{s:s,s:n}", "host", "embedded", "socket"),
		       broken ? "Restart that daemon, or mend the rights to its socket." : NULL,
		       "None answers, so each program runs the engine on threads of its own (%s).", failures);
}
