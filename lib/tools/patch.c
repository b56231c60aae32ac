/* Listing the files that a patch names, from its header lines alone. */
#include <string.h>

#include "lib/tools/patch.h"

static const char *const headers[] = {
	[PATCH_ADD] = "*** Add File:",
	[PATCH_DELETE] = "*** Delete File:",
	[PATCH_UPDATE] = "*** Update File:",
	[PATCH_MOVE] = "*** Move to:",
};

enum patch_header
patch_header(struct str line, struct str *path)
{
	for (size_t i = PATCH_ADD; i < NITEMS(headers); i++) {
		if (str_starts(line, headers[i])) {
			*path = str_trim(
			    str_slice(line, strlen(headers[i]), line.len));
			return (enum patch_header)i;
		}
	}
	return PATCH_NO_HEADER;
}

size_t
patch_targets(struct str input, struct tool_target *targets, struct buf *error)
{
	enum patch_header header = PATCH_NO_HEADER;
	struct str line, path;
	size_t count = 0;

	for (size_t number = 1; str_split(&input, '\n', &line); number++) {
		bool after_update = header == PATCH_UPDATE;

		if ((header = patch_header(line, &path)) == PATCH_NO_HEADER)
			continue;
		if (path.len == 0 || path.len > TOOL_PATH_MAX ||
		    str_has_byte(path, '\0')) {
			buf_printf(error,
			    "line %zu of the patch needs a path of 1 to %d bytes, without NUL",
			    number, TOOL_PATH_MAX);
			return 0;
		}
		if (header == PATCH_MOVE && !after_update) {
			buf_printf(error,
			    "line %zu of the patch: \"%s\" must come right after \"%s\"",
			    number, headers[PATCH_MOVE], headers[PATCH_UPDATE]);
			return 0;
		}
		if (header == PATCH_MOVE &&
		    str_equal(path, targets[count - 1].path))
			continue;
		if (count == TOOL_TARGETS_MAX) {
			buf_printf(error,
			    "the patch names more than %d files; split it",
			    TOOL_TARGETS_MAX);
			return 0;
		}
		if (header == PATCH_MOVE)
			targets[count - 1].removes = true;
		targets[count] = (struct tool_target){
			.path = path,
			.source = header == PATCH_MOVE ? count - 1 : count,
			.quotes =
			    header == PATCH_UPDATE || header == PATCH_MOVE,
			.removes = header == PATCH_DELETE,
		};
		count++;
	}
	if (count == 0)
		buf_printf(error,
		    "the patch names no file; after \"*** Begin Patch\", start a line "
		    "with \"%s\", \"%s\" or \"%s\", and then the path",
		    headers[PATCH_ADD], headers[PATCH_UPDATE],
		    headers[PATCH_DELETE]);
	return count;
}
