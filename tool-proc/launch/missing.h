/* Commands that are on the user's PATH but not in the sandbox. */
#ifndef TOOL_LAUNCH_MISSING_H
#define TOOL_LAUNCH_MISSING_H

#include "tool-proc/launch/layout.h"

#define MISSING_MAX 4096

struct missing {
	struct missing_command {
		char *name;
		char *statements; /* that would bring it, in backquotes */
		bool told;        /* the user has been */
	} * list;
	size_t count;
};

/* List them.  This needs the finished layout, and comes before confinement. */
void missing_init(struct missing *, const struct layout *);
/*
 * If a command's output says that one was not found: tell the user, append a
 * line for the model and then the output to the buf, and return true.
 */
bool missing_explain(
    struct missing *, struct hub *, struct str output, struct buf *);

#endif
