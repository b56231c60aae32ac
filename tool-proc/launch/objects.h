/* The user's git objects, which the workspace's git folders borrow. */
#ifndef TOOL_LAUNCH_OBJECTS_H
#define TOOL_LAUNCH_OBJECTS_H

#include "tool-proc/launch/layout.h"

/* A folder is mounted read-only at this, followed by its path on the host. */
#define OBJECTS_PREFIX "/run/agentd-git"

/* Mount it if it is a repository's folder of objects, or else warn. */
void objects_mount(struct layout *, const char *path);

#endif
