/*
 * Parsers of git's files.  Each is pure, appends names as enum git_kind in
 * imsg/tree_helpers.h says, and is false if it does not understand the bytes.
 */
#ifndef PARSE_GIT_GIT_H
#define PARSE_GIT_GIT_H

#include "lib/base/buf.h"

#define GIT_PATH_MAX 4095

bool git_index(struct buf *names, struct str);
/* plain: every setting is known to start no program. */
bool git_config(struct buf *names, bool *plain, struct str);
bool git_file(struct buf *names, struct str);
bool git_head(struct buf *names, struct str);

#endif
