/* Which lines differ between two texts.  Pure, and bounded in time. */
#ifndef PARSE_DIFF_COMPARE_H
#define PARSE_DIFF_COMPARE_H

#include "lib/base/buf.h"

/*
 * Append the ranges (imsg/tree_helpers.h) that turn old into new.  They are
 * always exact.  They are also as short as can be, unless the texts differ in
 * very many places.
 */
void compare_lines(struct buf *ranges, struct str old, struct str new);

#endif
