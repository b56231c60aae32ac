/* Mount the toolchains that the supervisor found; see agentd/toolchains.h. */
#ifndef TOOL_LAUNCH_TOOLCHAINS_H
#define TOOL_LAUNCH_TOOLCHAINS_H

#include "tool-proc/launch/layout.h"

/* Call it after the declared mounts and the system's have been added. */
void toolchains_mount(struct layout *);
/* Take the next value of this name from what is left of setup.toolchains. */
const char *toolchains_next(struct str *rest, const char *name);

#endif
