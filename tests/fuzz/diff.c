/*
 * Any two texts, with the real ranges and with any others: the hunks, applied
 * strictly to the first text, give the second.
 */
#include <stdlib.h>

#include "parse-proc/diff/compare.h"
#include "tests/unit/apply.h"
#include "tree-proc/diff.h"

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

static void
check(const struct diff *diff)
{
	struct buf hunks = { 0 };

	diff_hunks(&hunks, diff);
	if (!apply_gives(diff->old, buf_str(&hunks), diff->new))
		abort();
	diff_header(&hunks, diff->old, diff->new);
	buf_free(&hunks);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct str rest = { (const char *)data, size }, old = { 0 },
		   new = { 0 };
	struct buf ranges = { 0 };
	struct diff diff;

	str_split(&rest, '|', &old);
	str_split(&rest, '|', &new);
	diff_init(&diff, old, new);
	diff_narrow(&diff, rest);
	check(&diff);
	compare_lines(&ranges, diff.old_middle, diff.new_middle);
	if (!diff_narrow(&diff, buf_str(&ranges)))
		abort();
	check(&diff);
	diff_free(&diff);
	buf_free(&ranges);
	return 0;
}
