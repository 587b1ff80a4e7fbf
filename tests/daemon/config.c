#include "tests/daemon/admin.h"

#include "base/util.h"
#include "tests/daemon/load.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

static struct test_result check(const char *path)
{
	return test_run(TEST_ARGS("daemon/dstord", "--check", "--config", path));
}

Test(config, every_key_reaches_the_daemon_from_a_file_with_a_bom_and_crlf)
{
	const char *path = config_write(
		"\xef\xbb\xbf{'socket': '@s', 'control': '@c', 'workers': 3, 'staging': '2 MiB', 'io': "
		"'pread',\r\n"
		"'quotas': {'user': {'connections': 7, 'mapped_bytes': '64MiB', 'requests': '5000'},\r\n"
		"'total': {'threads': 1e3, 'staging_bytes': 1048576}}}\r\n");
	struct test_daemon daemon =
		daemon_of(test_start(TEST_ARGS("daemon/dstord", "--config", path)), test_path("s"));

	daemon.control = test_path("c");
	dstor_disconnect(client_of(daemon));

	json_auto_t *stats = stats_of(daemon);

	cr_assert_eq(number_at(stats, "daemon.workers"), 3);
	cr_assert_eq(number_at(stats, "daemon.staging_limit_bytes"), 2 * DSTOR_MIB);
	cr_assert_str_eq(text_at(stats, "daemon.io"), "pread");
	cr_assert_eq(number_at(stats, "daemon.quotas.user.connections"), 7);
	cr_assert_eq(number_at(stats, "daemon.quotas.user.mapped_bytes"), 64 * DSTOR_MIB);
	cr_assert_eq(number_at(stats, "daemon.quotas.user.requests"), 5000);
	cr_assert_eq(number_at(stats, "daemon.quotas.total.threads"), 1000);
	cr_assert_eq(number_at(stats, "daemon.quotas.total.staging_bytes"), DSTOR_MIB);
	test_daemon_stop(daemon);
}

Test(config, an_option_wins_also_after_a_reload)
{
	const char *path = config_write("{'socket': '@other', 'workers': 3, 'staging': '2M', 'io': 'uring'}");
	struct test_daemon daemon = test_daemon_start(
		TEST_ARGS("--workers", "1", "--config", path, "--staging", "1M", "--io", "pread"));

	cr_assert(await_ready(daemon.process));
	cr_assert_str_eq(daemon_reload(daemon, "{'workers': 4, 'staging': '4M'}"),
			 test_format("dstord: reloaded %s\n", path));

	json_auto_t *stats = stats_of(daemon);

	cr_assert_eq(number_at(stats, "daemon.workers"), 1);
	cr_assert_eq(number_at(stats, "daemon.staging_limit_bytes"), DSTOR_MIB);
	cr_assert_str_eq(text_at(stats, "daemon.io"), "pread");
	test_daemon_stop(daemon);
}

Test(config, an_error_names_its_place)
{
	static const char *const cases[][2] = {
		{"", " is empty: JSON needs at least {}"},
		{"{\n'workers': 2,\n}", ":3:1: string or '}' expected near '}': JSON allows no comma after"},
		{"{'a': [1,]}", ":1:10: unexpected token near ']': JSON allows no comma after"},
		{"// ours\n{}", ":1:1: '[' or '{' expected near '/': JSON has no comments"},
		{"{'workers': 2 # two\n}", ":1:15: '}' expected near '#': JSON has no comments"},
		{"{'io': 'uring',\n 'io': 'pread'}", ":2:5: duplicate object key"},
		{"{'socket': '/caf\xe9'}", ":1:16: unable to decode byte 0xe9"},
		{"[]", ": expected an object in { }, but found a list"},
		{"{'worker': 2}", ": the key 'worker' is not one of socket, control, workers,"},
		{"{'\\u001b': 2}", ": the key '\\x1b' is not"},
		{"{'workers': 0}", ": workers: '0' is not between 1 and 256"},
		{"{'workers': -1}", ": workers: '-1' is not a whole number"},
		{"{'workers': 1.5}", ": workers: '1.5' is not a whole number"},
		{"{'workers': null}", ": workers: expected a number, but found null"},
		{"{'staging': 32}", ": staging: '32' is not between 64 KiB and 64 GiB"},
		{"{'io': 'aio'}", ": io: the value 'aio' is not one of uring, pread"},
		{"{'socket': '~/s'}", ": socket: '~/s' is not an absolute path"},
		{"{'socket': '/s', 'control': '/s'}", ": control: /s cannot be both"},
		{"{'quotas': {'users': {}}}", ": quotas: the key 'users' is not one of user, total"},
		{"{'quotas': {'user': {'files': 1}}}",
		 ": quotas.user: the key 'files' is not one of connections,"},
		{"{'quotas': {'user': {'threads': 0}}}", ": quotas.user.threads: '0' is not between 1 and"},
		{"{'quotas': {'total': {'mapped_bytes': 'lots'}}}",
		 ": quotas.total.mapped_bytes: 'lots' is not a size"},
		{"{'exports': []}", ": exports: expected an object"},
		{"{'exports': {'a': '/srv'}}", ": exports.a: expected an object in { }, but found a string"},
		{"{'exports': {'a/b': {}}}", ": exports.a/b: an export's name has 1 to 64 bytes, and no '/'"},
		{"{'exports': {'a': {'users': [0]}}}", ": exports.a: the key 'path' is missing"},
		{"{'exports': {'a': {'path': 'srv'}}}", ": exports.a.path: 'srv' is not an absolute path"},
		{"{'exports': {'a': {'path': '/srv'}}}", ": exports.a: say who may read it"},
		{"{'exports': {'a': {'path': '/srv', 'user': [0]}}}", ": exports.a: the key 'user' is not"},
		{"{'exports': {'a': {'path': '/srv', 'users': 'root'}}}",
		 ": exports.a.users: expected a list"},
		{"{'exports': {'a': {'path': '/srv', 'users': [0, 'no one']}}}",
		 ": exports.a.users[1]: no user is named 'no one'"},
		{"{'exports': {'a': {'path': '/srv', 'groups': ['no one']}}}",
		 ": exports.a.groups[0]: no group is named"},
		{"{'exports': {'a': {'path': '/srv', 'users': [4294967296]}}}",
		 ": exports.a.users[0]: '4294967296' is not between"},
		{"{'exports': {'a': {'path': '/srv', 'everyone': 'no'}}}",
		 ": exports.a.everyone: expected true or false"},
		{"{'exports': {'a': {'path': '/dev/a', 'everyone': true, 'io': 'spdk'}}}",
		 ": exports.a.io: "},
		{"{'exports': {'a': {'path': '/dev/a', 'everyone': true, 'poll': true}}}",
		 ": exports.a.poll: polling needs"},
	};

	for (size_t i = 0; i < DSTOR_COUNT_OF(cases); i++) {
		const char *path = config_write(cases[i][0]);

		assert_refused(check(path), 1, test_format("dstord: %s%s", path, cases[i][1]));
	}
	assert_refused(test_run(TEST_ARGS("daemon/dstord", "--socket", test_path("s"), "--config",
					  config_write("{'x': 1}"))),
		       1, "the key 'x'");
	cr_assert_lt(access(test_path("s"), F_OK), 0);
}

Test(config, a_check_starts_nothing_and_knows_what_is_no_configuration)
{
	struct test_result result =
		check(config_write("{'socket': '@s', 'exports': {'a': {'path': '@', 'users': []}}}"));

	cr_assert(result.status == 0 && !*result.err && !*result.out, "%s", result.err);
	cr_assert_lt(access(test_path("s"), F_OK), 0);
	assert_refused(check(config_write("{'exports': {'a': {'path': '@late', 'users': [0]}}}")), 0,
		       "exports.a.path: cannot read");

	assert_refused(check(config_write(test_format("{'socket': '/%0100d'}", 0))), 1,
		       "0.control: a socket's path has at most 107 bytes");

	cr_assert_eq(mkfifo(test_path("fifo"), 0600), 0);
	assert_refused(check(test_path("fifo")), 1, "is not a regular file");
	assert_refused(check(test_path("missing")), 1, "No such file");
	assert_refused(
		test_run(TEST_ARGS("daemon/dstord", "--config-if-exists", test_path("fifo"), "--check")), 1,
		"is not a regular file");
	output_of(TEST_ARGS("daemon/dstord", "--config-if-exists", test_path("missing"), "--check"));
	assert_refused(check(test_write_file("wide", "\xff\xfe{\0}\0", 6)), 1, "UTF-16");
	assert_refused(test_run(TEST_ARGS("daemon/dstord", "--check")), 2, "--check needs --config");
}

Test(config, a_reload_applies_under_load_and_a_failed_one_changes_nothing)
{
	struct test_daemon daemon = daemon_with_config("{'workers': 1}");
	struct load load = load_new(daemon, NULL, DSTOR_COMPRESSION_ZLIB, 256 * DSTOR_KIB, 16);
	struct dstor_buffer *buffer;

	load_enqueue(&load);
	assert_ok(dstor_submit(load.queue));

	const char *log = daemon_reload(
		daemon, "{'workers': 2, 'staging': '1M', 'quotas': {'user': {'mapped_bytes': '8M'}}}");

	assert_mentions(log, "workers has changed, which takes a restart\ndstord: reloaded ");
	load_finish(&load);

	log = daemon_reload(daemon,
			    "{'staging': '2M', 'quotas': {'user': {'mapped_bytes': '1G'}}, 'exports': 1}");
	assert_mentions(log, "the reload failed, and all old settings stay: ");
	assert_mentions(log, "dstord.json: exports: expected an object");
	cr_assert_eq(stat_of(daemon, "daemon.workers"), 1);
	cr_assert_eq(stat_of(daemon, "daemon.staging_limit_bytes"), DSTOR_MIB);
	assert_fails(dstor_buffer_create(load.ds, 8 * DSTOR_MIB, &buffer), EDQUOT, "user.mapped_bytes");

	cr_assert(!strstr(daemon_reload(daemon, "{'workers': 1}"), "restart"));
	cr_assert_eq(stat_of(daemon, "daemon.staging_limit_bytes"), 32 * DSTOR_MIB);
	assert_ok(dstor_buffer_create(load.ds, 8 * DSTOR_MIB, &buffer));
	dstor_disconnect(load.ds);
	test_daemon_stop(daemon);
}

static const char *next_notice(int manager)
{
	char *notice = test_alloc(256);

	cr_assert_gt(recv(manager, notice, 255, 0), 0);
	return notice;
}

Test(config, the_service_manager_hears_of_each_reload)
{
	int manager = bind_socket(test_path("notify"), SOCK_DGRAM);

	setenv("NOTIFY_SOCKET", test_path("notify"), 1);

	struct test_daemon daemon = daemon_with_config("{}");

	cr_assert_str_eq(next_notice(manager), "READY=1");
	daemon_reload(daemon, "{");
	assert_mentions(next_notice(manager), "RELOADING=1\nMONOTONIC_USEC=");
	assert_mentions(next_notice(manager), "READY=1\nSTATUS=The last reload failed");
	daemon_reload(daemon, "{}");
	assert_mentions(next_notice(manager), "RELOADING=1\n");
	cr_assert_str_eq(next_notice(manager), "READY=1\nSTATUS=");
	test_daemon_stop(daemon);
}

Test(config, an_optional_file_may_come_and_go_but_must_be_valid)
{
	const char *path = test_path("dstord.json");
	struct test_daemon daemon = test_daemon_start(TEST_ARGS("--config-if-exists", path));

	daemon_reload(daemon, "{'staging': '8M'}");
	assert_mentions(daemon_reload(daemon, "{"), "the reload failed");
	cr_assert_eq(stat_of(daemon, "daemon.staging_limit_bytes"), 8 << 20);
	cr_assert_eq(unlink(path), 0);
	assert_mentions(daemon_reload(daemon, NULL), "which does not exist");
	cr_assert_eq(stat_of(daemon, "daemon.staging_limit_bytes"), 32 << 20);
	test_daemon_stop(daemon);
}

Test(config, sighup_without_a_file_is_harmless)
{
	struct test_daemon daemon = test_daemon_start(NULL);

	assert_mentions(daemon_reload(daemon, NULL), "nothing to reload");
	dstor_disconnect(client_of(daemon));
	test_daemon_stop(daemon);
}

Test(config, the_fixed_defaults_of_the_quotas_are_those_in_the_manual)
{
	struct test_daemon daemon = test_daemon_start(NULL);
	json_auto_t *stats = stats_of(daemon);

	for (const char *const *name = TEST_ARGS("connections", "threads", "mappings", "requests"); *name;
	     name++)
		assert_mentions(test_read_file(TEST_SERVICE_MANUAL, NULL),
				test_format("| `%s` | %" PRIu64 " | %" PRIu64 " |", *name,
					    number_at(value_at(stats, "daemon.quotas.user"), *name),
					    number_at(value_at(stats, "daemon.quotas.total"), *name)));
	test_daemon_stop(daemon);
}

Test(config, a_user_sees_what_it_holds_and_root_what_all_do)
{
	require_root();

	struct test_daemon daemon = daemon_with_config("{}");
	struct dstor *roots = client_of(daemon);
	struct dstor_buffer *buffer;

	become(ANN, ANN, 0);

	struct dstor *first = client_of(daemon), *second = client_of(daemon);

	assert_ok(dstor_buffer_create(first, DSTOR_MIB, &buffer));

	json_auto_t *own = stats_of(daemon);

	become(0, 0, 0);

	json_auto_t *all = stats_of(daemon);

	cr_assert_eq(json_array_size(value_at(own, "users")), 1);
	cr_assert_eq(number_at(own, "users.0.uid"), ANN);
	cr_assert_eq(number_at(own, "users.0.held.connections"), 2);
	cr_assert_eq(number_at(own, "users.0.held.mapped_bytes"), DSTOR_MIB);
	cr_assert_eq(json_array_size(value_at(all, "users")), 2);
	cr_assert(json_equal(value_at(all, "users.1"), value_at(own, "users.0")));
	dstor_disconnect(first);
	dstor_disconnect(second);
	dstor_disconnect(roots);
	test_daemon_stop(daemon);
}
