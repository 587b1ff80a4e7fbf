#include "daemon/config.h"

#include "daemon/config_exports.h"
#include "daemon/listener.h"
#include "proto/address.h"

static int read_socket(const struct setting *setting, const char **out)
{
	struct sockaddr_un address;
	int r = setting_path(setting, out);

	if (r == 0 && *out && dstor_address_init(&address, *out) < 0)
		return setting_fail(setting, "%s", dstor_error_text());
	return r;
}

static int read_io(const struct setting *setting, const struct dstor_io_backend **out)
{
	const char *name = NULL;
	int r = setting_word(setting, &name);

	if (name && dstor_io_find(name, out) < 0)
		return setting_fail(setting, "the value %s", dstor_error_text());
	return r;
}

static int read_quota(const struct setting *setting, enum dstor_quota quota, uint64_t *out)
{
	if (quota == DSTOR_QUOTA_STAGING_BYTES)
		return setting_size(setting, DSTOR_STAGING_MIN, (uint64_t)1 << 60, out);
	if (quota == DSTOR_QUOTA_MAPPED_BYTES)
		return setting_size(setting, 1, (uint64_t)1 << 60, out);
	return setting_count(setting, 1, UINT32_MAX, out);
}

static int read_amounts(const struct setting *object, struct dstor_amounts *amounts)
{
	int r = setting_object(object, dstor_quota_names, DSTOR_QUOTA_COUNT);

	for (enum dstor_quota quota = 0; r == 0 && quota < DSTOR_QUOTA_COUNT; quota++)
		r = read_quota(SETTING_MEMBER(object, dstor_quota_names[quota]), quota, &amounts->of[quota]);
	return r;
}

static int read_quotas(const struct setting *object, struct dstor_quotas *quotas)
{
	static const char *const keys[] = {"user", "total"};
	int r = setting_object(object, keys, DSTOR_COUNT_OF(keys));

	if (r == 0)
		r = read_amounts(SETTING_MEMBER(object, "user"), &quotas->user);
	return r < 0 ? r : read_amounts(SETTING_MEMBER(object, "total"), &quotas->total);
}

static int read_document(struct config *config)
{
	static const char *const keys[] = {"socket", "control", "workers", "staging",
					   "io",     "quotas",	"exports"};
	const struct setting top = {.value = config->document};
	struct dstor_engine_config *engine = &config->engine;
	uint64_t workers = 0;
	int r = setting_object(&top, keys, DSTOR_COUNT_OF(keys));

	if (r == 0)
		r = read_socket(SETTING_MEMBER(&top, "socket"), &config->socket_path);
	if (r == 0)
		r = read_socket(SETTING_MEMBER(&top, "control"), &config->control_path);
	if (r == 0)
		r = setting_count(SETTING_MEMBER(&top, "workers"), 1, DSTOR_WORKERS_MAX, &workers);
	if (r == 0)
		r = setting_size(SETTING_MEMBER(&top, "staging"), DSTOR_STAGING_MIN, DSTOR_STAGING_MAX,
				 &engine->staging_bytes);
	if (r == 0)
		r = read_io(SETTING_MEMBER(&top, "io"), &engine->io);
	if (r == 0)
		r = read_quotas(SETTING_MEMBER(&top, "quotas"), &engine->quotas);
	if (r == 0)
		r = config_read_exports(SETTING_MEMBER(&top, "exports"), &engine->exports);
	engine->workers = (uint32_t)workers;
	return r;
}

static void apply_options(struct config *config, const struct config *options)
{
	if (options->socket_path)
		config->socket_path = options->socket_path;
	if (options->control_path)
		config->control_path = options->control_path;
	if (options->engine.workers)
		config->engine.workers = options->engine.workers;
	if (options->engine.staging_bytes)
		config->engine.staging_bytes = options->engine.staging_bytes;
	if (options->engine.io)
		config->engine.io = options->engine.io;
}

int config_init(struct config *config, const char *path, const struct config *options)
{
	*config = (struct config){0};

	int r = path ? setting_load_document(path, &config->document) : 0;

	if (r < 0 && !(r == -ENOENT && options->file_is_optional))
		return r;
	if (config->document && (r = read_document(config)) < 0)
		return dstor_fail(-r, "%s: %s", path, dstor_error_text());
	apply_options(config, options);
	/* Here too, so that neither a check nor a reload accepts a file that the next start would refuse. */
	if (path && config->socket_path &&
	    (r = listeners_check(config->socket_path, config->control_path)) < 0)
		return dstor_fail(-r, "%s: control: %s", path, dstor_error_text());
	return 0;
}

void config_deinit(struct config *config)
{
	dstor_exports_unref(config->engine.exports);
	json_decref(config->document);
}
