/* The rows, as a table and as JSON. */
#include "base/cli.h"
#include "base/util.h"
#include "bench/gpu/session.h"
#include "bench/output.h"

#include <assert.h>
#include <stdarg.h>

const char *const upload_paths[] = {[DSTOR_VULKAN_PATH_WRAP] = "wrap",
				    [DSTOR_VULKAN_PATH_IMPORT] = "import",
				    [DSTOR_VULKAN_PATH_COPY] = "copy"};

static const struct {
	const char *symbol, *key;
} units[] = {
	[UNIT_GB_PER_SECOND] = {"GB/s", "gb_out_per_second"},
	[UNIT_CPU_MS_PER_GB] = {"ms/GB", "cpu_ms_per_gb_out"},
	[UNIT_MS] = {"ms", "milliseconds"},
};

struct row *session_add_row(struct session *session, const char *format, ...)
{
	assert(session->row_count < ROWS_MAX);

	struct row *row = &session->rows[session->row_count++];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(row->name, sizeof(row->name), format, arguments);
	va_end(arguments);
	dstor_cli_progress("%s", row->name);
	return row;
}

/* Gives the ratios, which are taken round by round. */
static struct series summarise(struct row *row, unsigned rounds)
{
	struct series ratio = {0};

	for (unsigned i = 0; i < rounds; i++)
		ratio.values[i] = row->unit == UNIT_GB_PER_SECOND ? row->ours.values[i] / row->peer.values[i]
								  : row->peer.values[i] / row->ours.values[i];
	series_summarise(&row->ours, rounds);
	series_summarise(&row->peer, rounds);
	series_summarise(&ratio, rounds);
	return ratio;
}

static bool has_target(const struct row *row)
{
	return row->target > 0 || row->ratio_target > 0;
}

static bool is_met(const struct row *row, const struct series *ratio)
{
	return row->ours.median >= row->target && ratio->median >= row->ratio_target;
}

static VkPhysicalDeviceDriverProperties driver_of(const struct dstor_gpu *gpu)
{
	VkPhysicalDeviceDriverProperties driver = {
		.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
	VkPhysicalDeviceProperties2 properties = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
						  .pNext = &driver};

	vkGetPhysicalDeviceProperties2(gpu->physical, &properties);
	return driver;
}

static const char *queue_name(const struct session *session)
{
	return session->on_compute_queue ? "compute" : "graphics";
}

static void print_row(struct row *row, unsigned rounds)
{
	struct series ratio = summarise(row, rounds);
	char range[32];

	snprintf(range, sizeof(range), "%.4g to %.4g", row->ours.min, row->ours.max);
	printf("%-20s %6.0f %5.1f%% %8.4g %-5s %-16s %-12s %8.4g %6.2f", row->name,
	       (double)row->size / DSTOR_MIB, 100 * (double)row->stored_size / (double)row->size,
	       row->ours.median, units[row->unit].symbol, range, row->peer_name, row->peer.median,
	       ratio.median);
	if (row->target > 0)
		printf("  %g %s%s", row->target, units[row->unit].symbol,
		       row->ratio_target > 0 ? " and" : ":");
	if (row->ratio_target > 0)
		printf(" %s%gx:", row->target > 0 ? "" : " ", row->ratio_target);
	puts(!has_target(row) ? "" : is_met(row, &ratio) ? " met" : " missed");
	if (*row->note)
		printf("  %s\n", row->note);
}

void session_print(struct session *session)
{
	VkPhysicalDeviceDriverProperties driver = driver_of(session->gpu);

	printf("%s, driver %s %s, %s queue%s\n", session->gpu->properties.deviceName, driver.driverName,
	       driver.driverInfo, queue_name(session), session->portable ? ", portable shaders" : "");
	host_print(&session->host, &session->engine, false);
	printf("Medians of %u round%s, with every byte checked in each\n\n", session->rounds,
	       session->rounds == 1 ? "" : "s");
	printf("%-20s %6s %6s %8s %-5s %-16s %-12s %8s %6s  %s\n", "row", "MiB", "stored", "dstor", "",
	       "range", "peer", "peer's", "ratio", "target");
	for (struct row *row = session->rows; row < session->rows + session->row_count; row++)
		if (row->skipped)
			printf("%-20s skipped: %s\n", row->name, row->skipped);
		else
			print_row(row, session->rounds);
}

static json_t *target_to_json(double target)
{
	return target > 0 ? json_real(target) : json_null();
}

static json_t *row_to_json(struct row *row, unsigned rounds)
{
	json_t *object = json_pack("{ss ss?}", "name", row->name, "skipped", row->skipped);

	if (row->skipped)
		return object;

	struct series ratio = summarise(row, rounds);

	output_put(&object, "against", json_string(row->peer_name));
	output_put(&object, "unit", json_string(units[row->unit].key));
	output_put(&object, "bytes", json_integer((json_int_t)row->size));
	output_put(&object, "stored_bytes", json_integer((json_int_t)row->stored_size));
	output_put(&object, "dstor", series_to_json(&row->ours, rounds));
	output_put(&object, "peer", series_to_json(&row->peer, rounds));
	output_put(&object, "ratio", series_to_json(&ratio, rounds));
	output_put(&object, "target", target_to_json(row->ratio_target));
	output_put(&object, "dstor_target", target_to_json(row->target));
	output_put(&object, "met", has_target(row) ? json_boolean(is_met(row, &ratio)) : json_null());
	output_put(&object, "note", json_string(row->note));
	return object;
}

json_t *session_to_json(struct session *session)
{
	VkPhysicalDeviceDriverProperties driver = driver_of(session->gpu);
	json_t *rows = json_array();

	for (unsigned i = 0; i < session->row_count; i++)
		output_append(&rows, row_to_json(&session->rows[i], session->rounds));
	return json_pack("{ss s{so sI si sb ss ss?} so s{so so so} so}", "command", "gpu", "settings", "path",
			 output_text(session->path), "size_bytes", (json_int_t)session->size, "rounds",
			 session->rounds, "portable", session->portable, "queue", queue_name(session),
			 "upload", upload_paths[session->upload_path], "host",
			 host_to_json(&session->host, &session->engine, false), "device", "name",
			 output_text(session->gpu->properties.deviceName), "driver",
			 output_text(driver.driverName), "driver_version", output_text(driver.driverInfo),
			 "rows", rows);
}
