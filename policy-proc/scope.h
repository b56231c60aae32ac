/*
 * Where a file tool may reach.  This goes by spelling alone, which is enough
 * since whoever opens the path follows no link.
 */
#ifndef POLICY_SCOPE_H
#define POLICY_SCOPE_H

#include "lib/conf/conf.h"

/*
 * Set *normal to path with no empty, "." or ".." part.  In the project it is
 * relative, or "."; elsewhere it is absolute, and the result is false.
 */
bool scope_normalise(struct str project, struct str path, struct buf *normal);
/*
 * Why a normal path is out of reach, or NULL.  *root is set to /tmp or the
 * mount that holds it, and to NULL in the project.
 */
const char *scope_check(const struct conf *, struct str project,
    struct str path, bool writes, const char **root);
bool scope_is_within(struct str path, struct str folder);

#endif
