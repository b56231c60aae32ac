/* The values that agentd-tree exchanges with agentd-diff and agentd-git. */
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

/* git_parse.kind, and what git_facts.names then holds.  Each ends in NUL. */
enum git_kind {
	GIT_INDEX,  /* the folders that have tracked files */
	GIT_CONFIG, /* the hooks folder and included files, from the worktree */
	GIT_FILE,   /* the folder that a .git file points to */
	GIT_HEAD    /* the branch, or nothing if HEAD is detached */
};

#endif
