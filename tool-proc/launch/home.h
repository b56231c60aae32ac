/* The sandbox's home folder, which is kept for each project. */
#ifndef TOOL_LAUNCH_HOME_H
#define TOOL_LAUNCH_HOME_H

#include "tool-proc/launch/layout.h"

#define HOME_KEPT_MAX 16 /* for one project's sessions at the same time */

/* Its path in the sandbox. */
const char *home_path(const struct setup *);
void home_mount(struct layout *);

#endif
