#include "base/util.h"
#include "bench/codec/targets.h"
#include "tests/bench/run.h"
#include "tests/texture/made.h"

#include <stdlib.h>
#include <zstd.h>

enum {
	TILE = 64 * 1024
};

/* Two tiles, one of them at the edge, and a tail. */
static const struct recipe flat = {"BC7_UNORM", 300, 256, .mips = 3};
static const struct recipe volume = {"BC1_UNORM", 32, 32, 8, .mips = 1, .kind = MADE_KTX2_ZSTD};

/* Its pixels compress. */
static char *write_texture(const char *name, const struct recipe *recipe)
{
	struct made file = made_file(recipe);
	size_t header = DDS_WORDS * sizeof(uint32_t);

	if (recipe->kind == MADE_DX10)
		test_fill_compressible(file.bytes + header, file.size - header, test_seed());
	return test_write_file(name, file.bytes, file.size);
}

static json_t *row_named(json_t *root, const char *name)
{
	return item_named(value_at(root, "comparisons"), name);
}

Test(codec, counts_edge_tiles_and_tails_for_each_format)
{
	const uint64_t flat_bytes = 2 * TILE + made_mip(&flat, 1).size + made_mip(&flat, 2).size;

	write_texture("in/flat.dds", &flat);
	write_texture("in/more/volume.KTX2", &volume);
	test_write_file("in/notes.txt", "no texture", 10);
	setenv("DSTOR_SIMD", "scalar", 1);

	json_t *root = with_released_keys(
		"codec", run_json(DSBENCH("codec", "--json", "--rounds", "2", test_path("in"))));

	cr_assert_str_eq(text_at(root, "host.simd"), "scalar");
	assert_count(root, "tiles.BC7.streams", 3);
	assert_count(root, "mips.BC7.streams", 2);
	assert_count(root, "tiles.BC7.bytes", flat_bytes);
	assert_count(root, "tiles.all.bytes", flat_bytes + made_mip(&volume, 0).size);
	assert_count(root, "tiles.all.files", 2);
	assert_count(root, "volumes.all.bytes", made_mip(&volume, 0).size);
	cr_assert_null(json_object_get(value_at(root, "tiles"), "BC3"));

	assert_close(figure_at(row_named(root, "size"), "ratio.BC7"),
		     figure_at(root, "tiles.BC7.ways.auto-size.stored_bytes") /
			     figure_at(root, "tiles.BC7.ways.zstd-19.stored_bytes"));
	assert_close(figure_at(row_named(root, "gdeflate-size"), "ratio.BC7"),
		     figure_at(root, "tiles.BC7.ways.gdeflate-12.stored_bytes") /
			     figure_at(root, "tiles.BC7.ways.zlib-12.stored_bytes"));
	assert_close(figure_at(row_named(root, "speed-decoding"), "ratio.all"),
		     figure_at(root, "tiles.all.ways.auto-speed.decode_gb_per_second") /
			     figure_at(root, "tiles.all.ways.zlib-12.decode_gb_per_second"));
	cr_assert(json_is_null(value_at(row_named(root, "size-volumes"), "skipped")));
	cr_assert_str_eq(text_at(row_named(root, "bcpack-avx2"), "skipped"), "the vector level is lower");
}

Test(codec, the_peer_is_zstd_19)
{
	const struct recipe tail = {"BC5_UNORM", 128, 128, .mips = 1};
	const char *path = write_texture("tail.dds", &tail);
	size_t size = made_mip(&tail, 0).size, file_size;
	const uint8_t *file = test_read_file(path, &file_size);

	assert_count(run_json(DSBENCH("codec", "--json", path)), "tiles.BC5.ways.zstd-19.stored_bytes",
		     ZSTD_compress(test_alloc(TILE), TILE, file + file_size - size, size, 19));
}

Test(codec, each_gdeflate_row_decodes_the_same_streams_on_both_sides)
{
	const char *path = write_texture("wide.dds", &(struct recipe){"BC7_UNORM", 1024, 128, .mips = 2});
	json_t *root = run_json(DSBENCH("codec", "--json", "--rounds", "1", "--peer", REFERENCE_PATH, path));
	json_t *by_way = value_at(root, "tiles.all.ways");

	assert_count(by_way, "ours-to-ref.stored_bytes", number_at(by_way, "gdeflate-12.stored_bytes"));
	assert_count(by_way, "ref-to-ours.stored_bytes", number_at(by_way, "ref-to-ref.stored_bytes"));
	cr_assert_gt(figure_at(by_way, "ref-to-ref.stored_bytes"),
		     figure_at(by_way, "gdeflate-12.stored_bytes"));
	assert_close(figure_at(row_named(root, "gdeflate"), "ratio.all"),
		     figure_at(by_way, "gdeflate-12.decode_gb_per_second") /
			     figure_at(by_way, "ours-to-ref.decode_gb_per_second"));
	assert_close(figure_at(row_named(root, "gdeflate-ref"), "ratio.all"),
		     figure_at(by_way, "ref-to-ours.decode_gb_per_second") /
			     figure_at(by_way, "ref-to-ref.decode_gb_per_second"));
}

Test(codec, checks_what_the_reference_gives)
{
	const char *path = write_texture("tail.dds", &(struct recipe){"BC5_UNORM", 128, 128, .mips = 1});

	assert_refused(test_run(DSBENCH("codec", "--peer", test_path("missing.so"), path)), 1, "cannot load");
	setenv("PEER_FAULT", "decode", 1);
	assert_refused(test_run(DSBENCH("codec", "--peer", REFERENCE_PATH, path)), 1,
		       "does not come back as it was from 'ours-to-ref'");
	setenv("PEER_FAULT", "encode", 1);
	assert_refused(test_run(DSBENCH("codec", "--peer", REFERENCE_PATH, path)), 1,
		       "does not come back as it was from 'ref-to-ours'");
}

Test(codec, says_what_it_leaves_out)
{
	struct test_result result = test_run(
		DSBENCH("codec", write_texture("flat.dds", &flat),
			write_texture("plain.dds", &(struct recipe){"R8G8B8A8_UNORM", 8, 8, .mips = 1})));

	cr_assert_eq(result.status, 0, "%s", result.err);
	assert_mentions(result.err, "plain.dds is left out: its format, R8G8B8A8_UNORM, is not BC");
	assert_mentions(result.out, "1 file, ");
	assert_mentions(result.out, "size-volumes     skipped: no volume is among the inputs\n");
	assert_mentions(result.out, "gdeflate-ref     skipped: there is no --peer\n");
	assert_mentions(result.out, "at most 0.83, each 0.92\n");
}

Test(codec, refuses_inputs_without_a_good_texture)
{
	test_write_file("empty/notes.txt", "", 0);
	assert_refused(test_run(DSBENCH("codec")), 2, "texture files are missing");
	assert_refused(test_run(DSBENCH("codec", "--rounds", "0", "a")), 2, "--rounds");
	assert_refused(test_run(DSBENCH("codec", test_path("missing"))), 1, "No such file");
	assert_refused(test_run(DSBENCH("codec", test_path("empty"))), 1, "no DDS or KTX2 file");
	assert_refused(test_run(DSBENCH("codec", test_write_file("cut.dds", made_file(&flat).bytes, 1000))),
		       1, "cut.dds: ");
}

Test(codec, a_target_holds_for_all_files_and_where_it_says_so_for_each_format)
{
	struct target size = {.ours = WAY_SIZE, .peer = WAY_ZSTD, .limit = 0.8}, speed = size;
	struct tally tally = {0};
	struct sums *all = &tally.sums[SET_TILES][GROUP_ALL], *bc5 = &tally.sums[SET_TILES][DSTOR_BLOCK_BC5];

	all->files = bc5->files = 1;
	all->measures[WAY_ZSTD][MEASURE_STORED_BYTES] = bc5->measures[WAY_ZSTD][MEASURE_STORED_BYTES] = 100;
	all->measures[WAY_SIZE][MEASURE_STORED_BYTES] = 79;
	bc5->measures[WAY_SIZE][MEASURE_STORED_BYTES] = 95;
	cr_assert(target_is_met(&size, &tally));
	size.format_limit = 0.9;
	cr_assert_not(target_is_met(&size, &tally));

	speed.measure = MEASURE_DECODE_NS;
	speed.limit = 5;
	all->measures[WAY_SIZE][MEASURE_DECODE_NS] = 10;
	all->measures[WAY_ZSTD][MEASURE_DECODE_NS] = 49;
	cr_assert_not(target_is_met(&speed, &tally));
	all->measures[WAY_ZSTD][MEASURE_DECODE_NS] = 51;
	cr_assert(target_is_met(&speed, &tally));
}
