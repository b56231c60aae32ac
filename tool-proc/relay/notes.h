/* The tools that need no sandbox: the to-do list and the scratchpad. */
#ifndef TOOL_RELAY_NOTES_H
#define TOOL_RELAY_NOTES_H

#include "imsg/child.h"
#include "lib/tools/tools.h"
#include "tool-proc/relay/todo.h"

struct notes {
	struct hub *hub;
	struct todo todo;
	struct buf scratchpad;
};

/* Answer a run message for a tool of EXECUTOR_NOTES. */
void notes_run(struct notes *, const struct tool_spec *, const struct imsg *,
    bool lingering);
/* Send policy the to-do list, for summaries of the conversation. */
void notes_send_todo(const struct notes *);
void notes_send_plan(const struct notes *);
/* Take a record of the session being resumed. */
void notes_restore(struct notes *, const struct imsg *);

#endif
