/* The git folder of a worktree or submodule, which lies outside the project. */
#ifndef TOOL_LAUNCH_GITDIR_H
#define TOOL_LAUNCH_GITDIR_H

#include "tool-proc/launch/layout.h"

/* Mount the folder of a .git file if it is the project's, or warn. */
void gitdir_mount(struct layout *, const char *claim);

#endif
