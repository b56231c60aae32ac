/*
 * The files that an apply_patch call names.  agentd-policy runs this, so it
 * reads header lines only; edit_patch.c reads the hunks.
 */
#ifndef LIB_TOOLS_PATCH_H
#define LIB_TOOLS_PATCH_H

#include "lib/tools/tools.h"

enum patch_header {
	PATCH_NO_HEADER,
	PATCH_ADD,
	PATCH_DELETE,
	PATCH_UPDATE,
	PATCH_MOVE
};

/* Which header a line is, and its path, which is not followed by a NUL. */
enum patch_header patch_header(struct str line, struct str *path);

/*
 * Fill in at most TOOL_TARGETS_MAX targets, in the patch's order, and return
 * how many; 0 with an error appended.  A move gives two: the old path, and
 * then the new one, whose source is the old one.
 */
size_t patch_targets(struct str input, struct tool_target *, struct buf *error);

#endif
