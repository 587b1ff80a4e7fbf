/* `dsbench gpu`, on the driver that with-driver chooses. */
#include "base/util.h"
#include "encode/writer.h"
#include "tests/bench/run.h"
#include "tests/texture/made.h"

#include <string.h>
#include <sys/stat.h>

#define QUICK_GPU(...) DSBENCH("gpu", "--rounds=1", "--size=100K", __VA_ARGS__)

enum {
	TILE = 64 * 1024,
	TEXT_BYTES = 3001,
};

/* Lavapipe leaks, and dsbench unloads it before a suppression could name it. */
static void overlook_leaks(void)
{
	const char *options = getenv("ASAN_OPTIONS");

	setenv("ASAN_OPTIONS", test_format("%s:detect_leaks=0", options ? options : ""), 1);
}

TestSuite(gpu, .init = overlook_leaks);

/* A short file, and one tile of BC1 that every codec shrinks. */
static char *pack(enum dstor_pack_codec codec, size_t count)
{
	struct made file = made_file(&(struct recipe){.format = "BC1_UNORM", 512, 256, .mips = 1});
	uint8_t *blocks = file.bytes + file.size - TILE, *text = test_alloc(TEXT_BYTES);
	struct dstor_source sources[] = {{.name = "text", .data = text, .size = TEXT_BYTES},
					 {.name = "t.dds", .data = file.bytes, .size = file.size}};

	test_fill_compressible(text, TEXT_BYTES, test_seed());
	for (size_t i = 1024; i < TILE; i++)
		blocks[i] = blocks[i - 1024];
	assert_ok(dstor_archive_write(test_path("a.dspk"), sources, count,
				      &(struct dstor_writer_options){.choice.codec = codec}, NULL));
	return test_path("a.dspk");
}

static json_t *row_named(json_t *report, const char *name)
{
	return item_named(value_at(report, "rows"), name);
}

static json_t *assert_measured(json_t *report, const char *name, uint64_t bytes)
{
	json_t *row = row_named(report, name);

	assert_count(row, "bytes", bytes);
	cr_assert_gt(figure_at(row, "dstor.median"), 0);
	assert_close(figure_at(row, "ratio.median"),
		     figure_at(row, "dstor.median") / figure_at(row, "peer.median"));
	return row;
}

Test(gpu, each_row_repeats_its_streams_up_to_the_size)
{
	/* Compiling takes most of the time, so GDeflate is left to the next test. */
	json_t *report = with_released_keys(
		"gpu", run_json(QUICK_GPU("--json", "--only=bcpack,formats,shuffles,swizzles,upload",
					  pack(DSTOR_CODEC_BCPACK, 2))));
	json_t *bcpack = assert_measured(report, "bcpack", 2 * (uint64_t)TILE);

	cr_assert_eq(figure_at(bcpack, "dstor_target"), 100);
	cr_assert(json_is_null(value_at(bcpack, "target")) && json_is_null(value_at(bcpack, "skipped")));
	cr_assert_str_eq(text_at(bcpack, "unit"), "gb_out_per_second");
	cr_assert_str_eq(text_at(bcpack, "against"), "copy");
	assert_count(report, "settings.size_bytes", 100 << 10);
	cr_assert(json_is_false(value_at(bcpack, "met")));
	cr_assert_lt(figure_at(bcpack, "stored_bytes"), TILE);
	assert_measured(report, "bcpack-bc1", 2 * (uint64_t)TILE);
	assert_measured(report, "unshuffle-xbox", 2 * (uint64_t)TILE);
	assert_measured(report, "swizzle-3d-to-rows", 2 * (uint64_t)TILE);
	assert_mentions(text_at(assert_measured(report, "upload", 2 * (uint64_t)TILE), "note"), "2 images");
	assert_mentions(text_at(row_named(report, "bcpack-bc7"), "skipped"), "no stream");
	assert_mentions(text_at(report, "device.name"), "llvmpipe");
	cr_assert_str_eq(text_at(report, "host.kind"), "daemon");
}

Test(gpu, the_table_names_the_device_and_sets_rows_beside_their_targets)
{
	struct test_result result = test_run(QUICK_GPU("--size=10K", "--host=embedded",
						       "--only=gdeflate,upload", pack(DSTOR_CODEC_ZSTD, 1)));

	cr_assert_eq(result.status, 0, "%s", result.err);
	assert_mentions(result.out, "llvmpipe");
	assert_mentions(result.out, "embedded, cached reads by");
	assert_mentions(result.out, "60 GB/s: missed");
	assert_mentions(result.out, "skipped: the archive has no texture");
	cr_assert_null(strstr(result.out, "bcpack"));
}

Test(gpu, textures_arrive_by_either_side)
{
	json_t *report = run_json(QUICK_GPU("--json", "--only=textures,cap", pack(DSTOR_CODEC_GDEFLATE, 2)));

	cr_assert_eq(figure_at(assert_measured(report, "textures", 2 * (uint64_t)TILE), "target"), 1.3);
	cr_assert_gt(figure_at(row_named(report, "textures-cpu-read"), "peer.median"), 0);
	assert_mentions(text_at(row_named(report, "textures-routed"), "note"), " 0% on the GPU");
	cr_assert_gt(figure_at(row_named(report, "cap"), "dstor.median"), 0);
	cr_assert_str_eq(text_at(row_named(report, "cap"), "unit"), "milliseconds");

	report = run_json(QUICK_GPU("--json", "--only=textures,cap", pack(DSTOR_CODEC_ZSTD, 2)));
	assert_mentions(text_at(row_named(report, "cap"), "skipped"), "has a stage");
	assert_mentions(text_at(row_named(report, "textures"), "skipped"), "no stage");
}

Test(gpu, what_is_wrong_or_missing_is_named)
{
	char *path = pack(DSTOR_CODEC_NONE, 1);
	size_t size;
	void *program = test_read_file(DSBENCH_PATH, &size);
	char *alone = test_write_file("dsbench", program, size);

	assert_refused(test_run(DSBENCH("gpu")), 2, "the archive is missing");
	assert_refused(test_run(DSBENCH("gpu", "--only=bcpack,zstd", path)), 2, "bcpack, formats, gdeflate");
	assert_refused(test_run(DSBENCH("gpu", "--upload=wrap", path)), 2, "needs --host embedded");
	assert_refused(test_run(QUICK_GPU("--host=embedded", write_noise("noise", 9000))), 1, "noise");
	cr_assert_eq(chmod(alone, 0700), 0);
	assert_refused(test_run(TEST_ARGS(alone, "gpu", path)), 1, "built only where Vulkan");
	setenv("VK_ICD_FILENAMES", test_path("none.json"), 1);
	setenv("VK_DRIVER_FILES", test_path("none.json"), 1);
	assert_refused(test_run(QUICK_GPU("--host=embedded", path)), 1, "no Vulkan driver");
}
