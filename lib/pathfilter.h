/*
 * The read or write rules, in a form that can be sent to a process that walks
 * the project.  Within each list the last match wins; the strictest list wins.
 */
#ifndef LIB_PATHFILTER_H
#define LIB_PATHFILTER_H

#include "lib/buf.h"

/* From the most lenient to the strictest. */
enum pathfilter_verdict {
	PATHFILTER_PERMIT,
	PATHFILTER_ASK,
	PATHFILTER_DENY
};

enum pathfilter_list {
	PATHFILTER_RULES, /* if none matches, the fallback decides */
	PATHFILTER_SYSTEM_FLOOR,
	PATHFILTER_PROJECT_FLOOR,
	PATHFILTER_LISTS
};

enum pathfilter_kind {
	PATHFILTER_PATTERN, /* as for ignore_pattern_covers() */
	PATHFILTER_SECRET,  /* pathclass_secret(); the pattern is not used */
	PATHFILTER_HOST_RUN /* pathclass_host_run(); likewise */
};

/* Building: begin in an empty buf, then add each list's rules in order. */
void pathfilter_begin(struct buf *, enum pathfilter_verdict fallback);
void pathfilter_add(struct buf *, enum pathfilter_list, enum pathfilter_verdict,
    enum pathfilter_kind, struct str pattern);

struct pathfilter;

/* NULL if the bytes are malformed or empty.  They are copied. */
struct pathfilter *pathfilter_load(struct str);
void pathfilter_free(struct pathfilter *);

/*
 * path is normal and relative to the project.  A later rule may permit a file
 * in a folder that is denied.  Both are safe from several threads.
 */
enum pathfilter_verdict pathfilter_decide(const struct pathfilter *,
    struct str path, bool is_folder);
/* The same without the fallback: what no rule matches is permitted. */
enum pathfilter_verdict pathfilter_by_rule(const struct pathfilter *,
    struct str path, bool is_folder);

#endif
