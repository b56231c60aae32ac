/* Within agentd/front: what children.c, spawn.c and environment.c share. */
#ifndef AGENTD_SPAWN_H
#define AGENTD_SPAWN_H

#include "agentd/children.h"

/* Start listening to a new child's standard error. */
void children_listen(struct child *, int fd);
/* The variables that a container engine's client gets, each ending in NUL. */
void environment_for_engine(struct buf *, const struct launch *);

#endif
