/* git's configuration, and the paths that agentd-tool will mount. */
#include <stdlib.h>
#include <string.h>

#include "tool-proc/launch/gitdir.h"
#include "tool-proc/launch/path.h"
#include "tree-proc/repository.h"

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct str input = { (const char *)data, size };
	struct buf value = { 0 };

	if (gitdir_core_worktree(input, &value) && value.len >= size)
		abort();
	buf_free(&value);
	repository_config_paths(&value, input);
	if (repository_config_is_plain(input) && value.len > 0)
		abort();
	buf_free(&value);
	if (path_is_plain(input)) {
		char *path = xasprintf("/%.*s/", STR_ARG(input));

		if (strlen(path) != size + 2 || strstr(path, "/../") != NULL ||
		    strstr(path, "//") != NULL)
			abort();
		free(path);
	}
	return 0;
}
