#include "base/error.h"

#include "tests/support/support.h"

Test(error, a_caller_can_wrap_its_callees_cause)
{
	errno = ENOENT;
	cr_assert_eq(dstor_fail_errno("cannot open %s", "100%d"), -ENOENT);
	cr_assert_eq(dstor_fail(EINVAL, "level 1: %s", dstor_error_text()), -EINVAL);
	cr_assert_str_eq(dstor_error_text(), "level 1: cannot open 100%d: No such file or directory");
}
