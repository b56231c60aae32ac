/*
 * The read and write rules.  They come from the supervisor, so agentd-policy,
 * which adds the project's, can only tighten them.
 */
#include "tree-proc/tree.h"

static struct pathfilter *
load(const struct conf *conf, enum action_class class)
{
	struct buf bytes = { 0 };
	struct pathfilter *filter;

	pathfilter_from_conf(&bytes, conf, class);
	filter = pathfilter_load(buf_str(&bytes));
	buf_free(&bytes);
	return filter;
}

void
rules_init(struct tree *tree)
{
	tree->reading.user = load(&tree->conf, CLASS_READ);
	tree->writing.user = load(&tree->conf, CLASS_WRITE);
}

static enum verdict
may_read(const struct tree *tree, struct str path, bool is_folder)
{
	const struct pathfilter *project = tree->reading.project;
	enum verdict ours =
	    pathfilter_by_rule(tree->reading.user, path, is_folder);
	enum verdict theirs =
	    tree->setup.job == JOB_SESSION ? VERDICT_DENY : ours;

	if (project != NULL)
		theirs = pathfilter_by_rule(project, path, is_folder);
	return theirs > ours ? theirs : ours;
}

/* Outside a session there is no model. */
enum verdict
tree_may_read(const struct tree *tree, struct str path)
{
	if (tree->setup.job != JOB_SESSION)
		return VERDICT_PERMIT;
	return may_read(tree, path, false);
}

bool
tree_hides(const struct tree *tree, struct str path, bool is_folder)
{
	return may_read(tree, path, is_folder) != VERDICT_PERMIT;
}
