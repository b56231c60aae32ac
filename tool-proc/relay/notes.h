/* The tools that need no sandbox: the to-do list and the scratchpad. */
#ifndef TOOL_RELAY_NOTES_H
#define TOOL_RELAY_NOTES_H

#include "imsg/child.h"
#include "tool-proc/relay/todo.h"

struct notes {
	struct hub *hub;
	struct todo todo;
	struct buf scratchpad;
};

/* Answer a run message; false if the tool is not one of these. */
bool notes_run(struct notes *, const struct imsg *, bool lingering);
void notes_send_plan(const struct notes *);
/* Take a record of the session being resumed. */
void notes_restore(struct notes *, const struct imsg *);
void notes_show(const struct notes *);

#endif
