/* Any two texts: the hunks, applied strictly to the first, give the second. */
#include <stdlib.h>

#include "lib/text/diff.h"
#include "tests/unit/apply.h"

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct str new = { (const char *)data, size }, old = { 0 };
	struct buf hunks = { 0 };

	str_split(&new, '|', &old);
	diff_hunks(&hunks, old, new);
	if (!apply_gives(old, buf_str(&hunks), new))
		abort();
	diff_header(&hunks, old, true, false);
	buf_free(&hunks);
	return 0;
}
