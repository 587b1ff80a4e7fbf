/*
 * Linked into tests under ThreadSanitizer only. Criterion maps its shared arenas at 0x200000000000 plus
 * rand_r() times 16 MiB, which is nearly always in the sanitizer's shadow. This steers them to
 * 0x550000000000, where a program may map.
 */
#include <stdlib.h>

int rand_r(unsigned *seed)
{
	return 0x350000 + (int)(++*seed % 0x4000);
}
