/* Keeping what tools can write out of the programs that run on the host. */
#ifndef AGENTD_ENVIRONMENT_H
#define AGENTD_ENVIRONMENT_H

#include "lib/conf/conf.h"

/* Whether an absolute path is, or leads, in the project or a writable mount. */
bool environment_tools_can_write(
    const char *path, const char *project, const struct conf *);
/* Append the user's PATH, less such folders and relative ones. */
void environment_search_path(
    struct buf *, const char *project, const struct conf *);

#endif
