/* A walk of the whole project, ignored folders too, for what the host would
 * run. */
#ifndef TREE_SURVEY_H
#define TREE_SURVEY_H

#include <stdatomic.h>

#include "lib/path/pathfilter.h"
#include "tree-proc/folder.h"
#include "tree-proc/helpers.h"
#include "tree-proc/index.h"

struct survey_item {
	int at;
	const char *name;
	struct str path; /* followed by a NUL */
	unsigned type;
	bool host_run; /* or too deep to look into */
	bool is_git;   /* called .git */
};

/* For each folder, as it was at some ctime: the few entries that matter. */
struct survey_memory {
	struct index folders;
	struct buf lists;
};

struct survey {
	struct survey_memory *memory;
	bool thorough; /* read every folder, and trust no file system's ctime */
	const struct pathfilter *write_filter;
	bool git_writable;
	bool everything; /* visit what the host would not run, too */
	/* With agentd-git: pass over a .git that runs nothing. */
	struct shared_helper *spare_repositories;
	struct str targets; /* more that the host would run, each with a NUL */
	const atomic_bool *cancel;
	/* For a folder, returns whether to look inside. */
	bool (*visit)(void *context, const struct survey_item *);
	void *context;
};

/* False, with errno set, if some part that a command can reach went unseen. */
bool survey_project(const struct survey *, int project);
/* Whether the path lies among packages, which installers replace wholesale. */
bool survey_is_installed(struct str path);

#endif
