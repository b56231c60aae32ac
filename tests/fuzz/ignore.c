/* The first line is a path, and the rest an ignore file. */
#include <stdlib.h>

#include "lib/path/ignore.h"
#include "lib/path/pathclass.h"
#include "lib/text/wild.h"

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

static void
try_pattern(struct str pattern, struct str path)
{
	const char *error;
	struct wild *wild = wild_compile(pattern, &error);

	if ((wild == NULL) != (error != NULL))
		abort();
	if (wild != NULL)
		wild_test(wild, path);
	wild_free(wild);
	if (wild_match(pattern, path) && wild_error(pattern) != NULL &&
	    pattern.len <= WILD_PATTERN_MAX && !str_has_byte(pattern, '*'))
		abort();
	/* A pattern that covers a file covers a folder of that name. */
	if (ignore_pattern_covers(pattern, path, false) &&
	    !ignore_pattern_covers(pattern, path, true))
		abort();
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct str text = { (const char *)data, size }, path = { 0 }, pattern;
	struct ignore *outer, *inner;

	str_split(&text, '\n', &path);
	path = str_slice(path, 0, 256);
	outer = ignore_push(NULL, STR(""), text);
	inner = ignore_push(outer, STR("a"), text);
	ignore_release(outer);
	ignore_entry(inner, path, false);
	ignore_entry(inner, path, true);
	ignore_release(inner);
	pathclass_secret(path, false);
	if (pathclass_host_run_entry(path) && !pathclass_host_run(path))
		abort();
	if (str_split(&text, '\n', &pattern))
		try_pattern(pattern, path);
	return 0;
}
