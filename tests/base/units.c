#include "base/units.h"

#include "base/util.h"
#include "tests/support/support.h"

Test(units, sizes_parse_as_people_type_them)
{
	static const struct {
		const char *text;
		uint64_t size;
	} cases[] = {
		{"0", 0},
		{"4097", 4097},
		{"17B", 17},
		{"64K", 64 << 10},
		{"64kb", 64 << 10},
		{"32MiB", 32 << 20},
		{"32 MiB", 32 << 20},
		{"1.5g", 3 << 29},
		{"2T", 2ULL << 40},
		{"18446744073709551615", UINT64_MAX},
	};
	uint64_t size;

	for (size_t i = 0; i < DSTOR_COUNT_OF(cases); i++) {
		assert_ok(dstor_parse_size(cases[i].text, 0, UINT64_MAX, &size));
		cr_assert_eq(size, cases[i].size, "%s", cases[i].text);
	}
}

Test(units, other_text_is_refused)
{
	static const char *const cases[] = {"",	     "K",  "-1",  "1e3",  "0x10",
					    "1.2.3", "4X", "4KK", "1,5M", "0.5"};
	uint64_t value;

	for (size_t i = 0; i < DSTOR_COUNT_OF(cases); i++) {
		assert_fails(dstor_parse_size(cases[i], 0, UINT64_MAX, &value), EINVAL, cases[i]);
		assert_fails(dstor_parse_count(cases[i], 0, UINT64_MAX, &value), EINVAL, cases[i]);
	}
	assert_fails(dstor_parse_size("2G", 4096, DSTOR_GIB, &value), ERANGE, "between 4 KiB and 1 GiB");
	assert_fails(dstor_parse_size("99999999999T", 0, UINT64_MAX, &value), ERANGE, "between");
	assert_fails(dstor_parse_count("18446744073709551616", 0, UINT64_MAX, &value), ERANGE, "between");
}

Test(units, sizes_print_in_the_largest_unit)
{
	cr_assert_str_eq(dstor_format_size(1023).text, "1023 B");
	cr_assert_str_eq(dstor_format_size(65536).text, "64 KiB");
	cr_assert_str_eq(dstor_format_size(3 << 19).text, "1.5 MiB");
}
