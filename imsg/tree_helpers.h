/* The values that agentd-tree exchanges with agentd-diff. */
#ifndef IMSG_TREE_HELPERS_H
#define IMSG_TREE_HELPERS_H

/*
 * diff_ranges.ranges has three counts of lines for each change: those that are
 * the same since the last change, those removed, and those added.  What follows
 * the last change is the same on both sides.
 */
#define RANGE_COUNT_BYTES 4
/* On both sides of a diff_compare: it bounds the time, memory and answer. */
#define COMPARE_LINES_MAX 2000000

#endif
