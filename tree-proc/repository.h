/* What a repository's files say.  git is agentd-git, which parses them. */
#ifndef TREE_REPOSITORY_H
#define TREE_REPOSITORY_H

#include "tree-proc/helpers.h"

/* Whether a .git folder is as "git init" or "git clone" would leave it. */
bool repository_is_plain(struct shared_helper *git, int at, const char *name);

/* These append names, as in enum git_kind.  False: the names are not known. */

/* From the configuration in a .git folder.  If there is none, none. */
bool repository_paths(
    struct shared_helper *git, struct buf *, int at, const char *name);
/* From the index of the .git folder in a worktree.  Likewise. */
bool repository_tracked(struct shared_helper *git, struct buf *, int worktree);
/* From one file. */
bool repository_read(struct shared_helper *git, enum git_kind, struct buf *,
    int at, const char *name);

#endif
