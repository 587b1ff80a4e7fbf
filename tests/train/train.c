#include "base/util.h"
#include "tests/bcpack/paint.h"
#include "tests/support/process.h"
#include "tests/support/support.h"
#include "tests/texture/made.h"
#include "train/cluster.h"

#include <string.h>

#define TRAIN(...) test_run(TEST_ARGS("train/train-bcpack", __VA_ARGS__))

/* Its one mip is a tail. */
static const char *write_texture(const char *name, uint64_t seed)
{
	struct dstor_bcpack_surface surface = {24, 24, 1};
	struct made file = made_file(&(struct recipe){"BC7_UNORM", 96, 96, .mips = 1});

	paint_surfaces((struct paint){DSTOR_BLOCK_BC7, seed, .eventful = true}, &surface, 1,
		       file.bytes + file.size - paint_size(DSTOR_BLOCK_BC7, &surface, 1));
	return test_write_file(name, file.bytes, file.size);
}

static size_t count_of(const char *text, const char *words)
{
	size_t count = 0;

	for (; (text = strstr(text, words)); text++)
		count++;
	return count;
}

static const char *books_from(struct test_result result)
{
	cr_assert_eq(result.status, 0, "%s", result.err);
	return test_read_file(test_path("books.c"), NULL);
}

Test(train, the_same_streams_give_the_same_full_books)
{
	const char *out = test_path("books.c"), *first = write_texture("in/a.dds", 1);

	write_texture("in/b.dds", 2);
	test_write_file("in/notes.txt", "text", 4);

	const char *both = books_from(TRAIN("-o", out, test_path("in")));
	const char *one = books_from(TRAIN("-o", out, first));

	cr_assert(strstr(both, "from 2 tiles") && strstr(one, "from 1 tiles"));
	cr_assert_str_neq(strchr(both, '\n'), strchr(one, '\n'));
	cr_assert_str_eq(books_from(TRAIN("--stride=2", "-o", out, test_path("in"))), one);
	cr_assert_eq(count_of(strstr(one, "BCPACK_SPELLED"), "),"), (size_t)BCPACK_BOOKS * BCPACK_SPELLED);
}

Test(train, a_failure_names_its_cause_and_keeps_the_old_books)
{
	const char *out = test_write_file("books.c", "old", 3);
	struct test_result empty = TRAIN("-o", out, test_path(""));
	struct test_result damaged = TRAIN("-o", out, test_write_file("cut.dds", "DDS |", 5));

	cr_assert(empty.status == 1 && strstr(empty.err, "no DDS or KTX2 file"), "%s", empty.err);
	cr_assert(damaged.status == 1 && strstr(damaged.err, "cut.dds"), "%s", damaged.err);
	cr_assert_str_eq(test_read_file(out, NULL), "old");
}

/* There are fewer kinds of histogram than entries, so each must get an entry that fits it. */
Test(train, a_book_codes_its_histograms_near_their_entropy)
{
	static struct bcpack_histogram histograms[400];
	static struct bcpack_distribution books[BCPACK_BOOKS][BCPACK_SPELLED];
	static struct bcpack_prices prices;
	uint64_t random = test_seed();

	for (size_t i = 0; i < DSTOR_COUNT_OF(histograms); i++)
		for (unsigned symbol = 0; symbol < 4; symbol++)
			histograms[i].counts[symbol] = i < 40 ? 20 + (uint32_t)test_random_below(&random, 400)
							      : histograms[i % 40].counts[symbol];
	assert_ok(dstor_train_book(histograms, DSTOR_COUNT_OF(histograms), books[BCPACK_BOOK_4]));
	dstor_bcpack_prices_init(&prices, books);

	for (size_t i = 0; i < 40; i++) {
		float bits[BCPACK_SPELLED + 1];
		unsigned best = 0;

		dstor_bcpack_price(&prices, BCPACK_BOOK_4, &histograms[i], bits);
		for (unsigned entry = 0; entry < BCPACK_SPELLED; entry++)
			best = bits[entry] < bits[best] ? entry : best;
		cr_assert_leq(bits[best], 1.002F * dstor_bcpack_entropy(&histograms[i]), "histogram %zu", i);
	}
}
