#include "proto/message.h"

#include "tests/support/support.h"

#include <string.h>

Test(message, a_long_name_keeps_its_end_in_whole_characters)
{
	struct dstor_message message = {0};
	char name[200 * 3 + 4] = "", *end = name;

	for (int i = 0; i < 200; i++)
		end = stpcpy(end, "数");
	for (size_t letters = 0; letters < 3; letters++, *end++ = 'a') {
		dstor_message_set_name(&message, name);
		cr_assert_str_eq(message.text, end - letters - (447 - letters) / 3 * 3);
	}
}
