/* Keeping a file tool's path within the project. */
#ifndef POLICY_SCOPE_H
#define POLICY_SCOPE_H

#include "lib/base/buf.h"

/*
 * Set *normal to path, relative to the project and with no empty, "." or ".."
 * part; the project itself is ".".  False if it lies outside.  This is by
 * spelling alone, which is enough since whoever opens it follows no link.
 */
bool scope_path(struct str project, struct str path, struct buf *normal);

#endif
