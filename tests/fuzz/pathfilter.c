/* A serialised filter. */
#include <stdlib.h>

#include "lib/path/pathfilter.h"

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const paths[] = { "", "a", "a/b.c", ".env",
		".git/config" };
	struct pathfilter *filter =
	    pathfilter_load((struct str){ (const char *)data, size });

	for (size_t i = 0; filter != NULL && i < NITEMS(paths); i++) {
		struct str path = str_from(paths[i]);
		enum verdict verdict = pathfilter_decide(filter, path, false);

		if (verdict > VERDICT_DENY ||
		    verdict < pathfilter_by_rule(filter, path, false))
			abort();
	}
	pathfilter_free(filter);
	return 0;
}
