#include "encode/writer.h"
#include "tests/bench/run.h"
#include "tests/texture/made.h"

#define QUICK_STREAM(...) DSBENCH("stream", "--rounds=1", "--duration=0.01", "--textures=20", __VA_ARGS__)

static char *pack(const char *name, struct recipe recipe)
{
	struct made file = made_file(&recipe);
	struct dstor_source source = {.name = "t.dds", .data = file.bytes, .size = file.size};
	struct dstor_writer_options options = {.choice.codec = DSTOR_CODEC_NONE};

	assert_ok(dstor_archive_write(test_path(name), &source, 1, &options, NULL));
	return test_path(name);
}

Test(stream, it_flies_over_every_tile_and_times_frames_with_news)
{
	char *path = pack("a.dspk", (struct recipe){.format = "BC7_UNORM", 1024, 512, .layers = 2});
	json_t *report = with_released_keys("stream", run_json(QUICK_STREAM("--json", path))), *crowd;
	size_t i;

	assert_count(report, "flight.tiles", (uint64_t)2 * (8 + 2 + 1));
	assert_close(figure_at(report, "flight.ratio.median"),
		     figure_at(report, "flight.dstor.median") / figure_at(report, "flight.peer.median"));
	cr_assert_str_eq(text_at(report, "flight.unit"), "tiles_per_second");
	assert_count(report, "settings.textures", 20);
	cr_assert_eq(json_array_size(value_at(report, "frames")), 2);
	json_array_foreach(value_at(report, "frames"), i, crowd) {
		assert_count(crowd, "textures", i ? 200 : 20);
		assert_count(crowd, "moving_textures", 2);
		cr_assert(figure_at(crowd, "call_ns.median") > 0 && figure_at(crowd, "changed_regions") > 0);
	}
	/* A sanitizer's heap reads as empty. */
	cr_assert_leq(figure_at(json_array_get(value_at(report, "frames"), 1), "bytes_per_virtual_tile"), 8);
}

Test(stream, it_needs_tiles_to_stream)
{
	char *path = pack("a.dspk", (struct recipe){.format = "BC7_UNORM", 64, 64});

	assert_refused(test_run(QUICK_STREAM("--host=embedded", path)), 1,
		       "no texture with mips and whole tiles");
	assert_refused(test_run(DSBENCH("stream")), 2, "the archive is missing");
}
