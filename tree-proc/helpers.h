/*
 * Every request to agentd-diff, and the checks on its answer.
 * Any thread may ask.
 */
#ifndef TREE_HELPERS_H
#define TREE_HELPERS_H

#include <pthread.h>

#include "imsg/child.h"
#include "imsg/tree_helpers.h"
#include "lib/tools/edit.h"
#include "tree-proc/diff.h"

struct shared_helper {
	struct helper helper;
	/* Held from a request until its answer is copied. */
	pthread_mutex_t mutex;
	bool reported;
};

/* Before confinement. */
void helpers_open(struct shared_helper *, const struct setup *, enum proc_id);
/* On the main thread: tell the user, once, if the helper has been dropped. */
void helpers_report(struct shared_helper *, struct hub *, const char *effect);

/*
 * Fill in what the helper says that an edit_apply request comes to, which may
 * be an error.  Returns NULL, or why the helper is dropped.
 */
const char *helpers_edit(
    struct shared_helper *, const struct imsg *request, struct edit *);
/*
 * Append the hunks that turn old into new.  They are exact whatever the helper
 * says.  If it is NULL or dropped, there is one hunk.
 */
struct diff_counts helpers_diff(
    struct shared_helper *, struct buf *, struct str old, struct str new);

#endif
