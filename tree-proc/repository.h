/* What a .git folder would make git run. */
#ifndef TREE_REPOSITORY_H
#define TREE_REPOSITORY_H

#include "lib/base/buf.h"

/* Whether every line of a git configuration is known to start no program. */
bool repository_config_is_plain(struct str config);
/* Whether the folder is as "git init" or "git clone" would leave it. */
bool repository_is_plain(int at, const char *name);
/*
 * Append, each with a NUL and as seen from the working tree, the folder of
 * hooks and the files that a configuration names.  Best effort.
 */
void repository_config_paths(struct buf *, struct str config);
/* The same for the configuration in a folder called .git. */
void repository_paths(struct buf *, int at, const char *name);

#endif
