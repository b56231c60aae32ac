/* A sentence or two on the state of git, for the system prompt. */
#include <string.h>

#include "lib/text/escape.h"
#include "tree-proc/repository.h"
#include "tree-proc/tree.h"

#define BRANCH_MAX 120

/* What git keeps in its folder while an operation waits.  The first counts. */
static const struct {
	const char *name, *operation;
} operations[] = {
	{ "rebase-apply/applying", "A git am" },
	{ "rebase-apply", "A rebase" },
	{ "rebase-merge", "A rebase" },
	{ "MERGE_HEAD", "A merge" },
	{ "CHERRY_PICK_HEAD", "A cherry-pick" },
	{ "REVERT_HEAD", "A revert" },
	{ "BISECT_LOG", "A bisection" },
};

/* Someone else may have named the branch, so it must stay one visible word. */
static bool
is_quotable(struct str branch)
{
	struct buf shown = { 0 };
	bool same;

	escape_code(&shown, branch);
	same = str_equal(buf_str(&shown), branch);
	buf_free(&shown);
	return same && branch.len <= BRANCH_MAX &&
	    strpbrk(branch.ptr, " \t\n\"<>") == NULL;
}

static void
describe_repository(struct buf *out, struct shared_helper *git, int folder)
{
	struct buf branch = { 0 };
	struct file_status status;
	bool known = repository_read(git, GIT_HEAD, &branch, folder, "HEAD");

	buf_add_text(out, "The project is a git repository");
	if (known && branch.len == 0)
		buf_add_text(out, ", with a detached HEAD");
	else if (known && is_quotable(str_from(branch.ptr)))
		buf_printf(out, ", on branch \"%s\"", branch.ptr);
	buf_add_byte(out, '.');
	buf_free(&branch);
	for (size_t i = 0; i < NITEMS(operations); i++) {
		if (folder_status(folder, operations[i].name, &status)) {
			buf_printf(
			    out, " %s is under way.", operations[i].operation);
			break;
		}
	}
}

/* Landlock forbids reading above the project, but not asking what is there. */
static bool
is_in_repository(const struct tree *tree)
{
	struct buf path = { 0 };
	struct file_status status;
	bool found = false;

	for (const char *slash = tree->setup.project; !found && slash != NULL;
	     slash = strchr(slash + 1, '/')) {
		buf_set(&path,
		    str_slice(str_from(tree->setup.project), 0,
			(size_t)(slash - tree->setup.project)));
		buf_add_text(&path, "/.git");
		if (!folder_status(tree->project, path.ptr, &status))
			continue;
		buf_add_text(&path, "/HEAD");
		found = S_ISREG(status.mode) ||
		    folder_status(tree->project, path.ptr, &status);
	}
	buf_free(&path);
	return found;
}

void
git_state_describe(struct buf *out, struct tree *tree)
{
	struct file_status status;
	struct folder folder;

	if (folder_open(&folder, tree->project, ".git") &&
	    folder_status(folder.fd, "HEAD", &status))
		describe_repository(out, &tree->git_files, folder.fd);
	else if (folder_status(tree->project, ".git", &status) &&
	    !S_ISDIR(status.mode))
		buf_add_text(
		    out, "The project is a git worktree or submodule.");
	else if (is_in_repository(tree))
		buf_add_text(out,
		    "The project is a subfolder of a git repository. The sandbox lacks its .git, so git commands will not find it.");
	else
		buf_add_text(out, "The project is not a git repository.");
	folder_close(&folder);
}
