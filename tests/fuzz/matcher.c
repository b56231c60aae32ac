/*
 * The first line is a pattern for grep, and the rest a file.  No short cut may
 * lose a line, so the same pattern is also run in a form that allows none.
 */
#include <stdlib.h>

#include "tool-proc/runner/matcher.h"
#include "tool-proc/runner/needles.h"

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

static void
compare(
    const struct matcher *quick, const struct matcher *plain, struct str text)
{
	struct matching *ours = matching_new(quick),
			*theirs = matching_new(plain);
	enum matching_result a, b;
	struct str line, expected;
	size_t column;

	matching_start(ours, text);
	matching_start(theirs, text);
	do {
		a = matching_next(ours, &line, &column);
		b = matching_next(theirs, &expected, &column);
		if (a == MATCHING_TOO_SLOW || b == MATCHING_TOO_SLOW)
			break;
		if (a != b || (a == MATCHING_LINE && line.ptr != expected.ptr))
			abort();
	} while (a == MATCHING_LINE);
	matching_free(ours);
	matching_free(theirs);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct str text = { (const char *)data, size }, pattern = { 0 };
	struct buf error = { 0 }, opaque = { 0 };
	struct matcher *quick, *plain;
	struct needles needles;

	str_split(&text, '\n', &pattern);
	pattern = str_slice(pattern, 0, 64);
	text = str_slice(text, 0, 256);
	needles_find(&needles, pattern);
	buf_add_text(&opaque, "(?#)");
	buf_add_str(&opaque, pattern);
	quick = matcher_compile(pattern, &error);
	plain = matcher_compile(buf_str(&opaque), &error);
	if (quick != NULL && plain != NULL &&
	    (needles.count > 0 || needles.row_length > 0 ||
		needles.context_free))
		compare(quick, plain, text);
	needles_free(&needles);
	matcher_free(quick);
	matcher_free(plain);
	buf_free(&error);
	buf_free(&opaque);
	return 0;
}
