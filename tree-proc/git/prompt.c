/* A sentence or two on the state of git, for the system prompt. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "lib/text/escape.h"
#include "tree-proc/git/private.h"

#define BRANCH_MAX 120
#define ON_BRANCH "ref: refs/heads/"

static const char *const ways_back[] = {
	[GIT_ASK] = " Your commits reach the user once approved.",
	[GIT_READ_ONLY] = " Your commits and branches stay in the sandbox.",
	[GIT_WRITABLE] = "",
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
describe_repository(struct buf *out, const struct tree *tree, int folder)
{
	const char *operation = look_operation(folder);
	struct buf text = { 0 };
	struct str head, branch;

	folder_read_file(folder, "HEAD", &text, FOLDER_PATH_MAX);
	buf_truncate(&text, strcspn(buf_text(&text), "\r\n"));
	head = buf_str(&text);
	branch = str_slice(head, strlen(ON_BRANCH), head.len);
	buf_add_text(out, "The project is a git repository");
	if (is_id(head))
		buf_add_text(out, ", with a detached HEAD");
	else if (str_starts(head, ON_BRANCH) &&
	    is_shared_ref(str_slice(head, strlen("ref: "), head.len)) &&
	    is_quotable(branch))
		buf_printf(out, ", on branch \"%s\"", branch.ptr);
	buf_add_byte(out, '.');
	if (operation != NULL)
		buf_printf(out,
		    " %s is under way. Only the user can finish it.",
		    operation);
	buf_add_text(out, ways_back[tree->conf.git]);
	buf_free(&text);
}

void
git_state_describe(struct buf *out, struct tree *tree)
{
	const struct git *git = tree->git;
	int folder;

	if (git->top == NULL) {
		buf_add_text(out, "The project is not a git repository.");
	} else if (strcmp(git->top, tree->setup.project) != 0) {
		buf_add_text(out,
		    "The project is a subfolder of a git repository. The sandbox lacks its .git, so git commands will not find it.");
	} else if (git->top_folder == NULL || git->top_objection != NULL) {
		buf_add_text(out,
		    "The project has a .git, but git commands will not find it in the sandbox.");
	} else {
		folder =
		    open(git->top_folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		describe_repository(out, tree, folder);
		folder_release(folder);
	}
}
