/* git's files, and the paths that agentd-tool will mount. */
#include <stdlib.h>
#include <string.h>

#include "parse-proc/git/git.h"
#include "tool-proc/launch/path.h"

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct str input = { (const char *)data, size };
	struct buf names = { 0 };
	bool plain;

	/* agentd-tree would drop a helper that said more than it was given. */
	git_config(&names, &plain, input);
	if (names.len > (plain ? 0 : size))
		abort();
	git_index(&names, input);
	git_file(&names, input);
	git_head(&names, input);
	buf_free(&names);
	if (path_is_normal(input)) {
		char *path = xasprintf("/%.*s/", STR_ARG(input));

		if (strlen(path) != size + 2 || strstr(path, "/../") != NULL ||
		    strstr(path, "//") != NULL)
			abort();
		free(path);
	}
	return 0;
}
