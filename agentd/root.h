/* Started within a repository: is the project this folder, or all of it? */
#ifndef AGENTD_ROOT_H
#define AGENTD_ROOT_H

#include "agentd/settings.h"

/* The nearest folder above this one that has a .git, to be freed; or NULL. */
char *root_find_above(const char *folder);
/*
 * Follow "root", or else the answer that is remembered.  True if the project in
 * places has become the repository.  With neither, places->repository is set if
 * the user may be asked.
 */
bool root_settle(struct places *, const struct settings *, const struct conf *,
    bool may_ask);
/* Keep the user's answer, for the folder that is now the project. */
void root_remember(const struct places *, enum conf_root);

#endif
