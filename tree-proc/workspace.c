/*
 * A project's workspaces: take one, save what it knows, recover a crashed
 * session's work from one, and remove the idle.  agentd-log(5) has their files.
 */
#include <sys/file.h>

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tree-proc/gate/gate.h"

#define WORKSPACES_MAX 64
#define AGREED_MAX (2048 * MIB)

static void
release(struct tree *tree)
{
	struct workspace *workspace = &tree->workspace;

	folder_release(workspace->root);
	folder_release(workspace->folder);
	paths_free(&workspace->shown);
	paths_free(&workspace->caches);
	paths_free(&workspace->left_out);
	*workspace =
	    (struct workspace){ workspace->all, .folder = -1, .root = -1 };
	pthread_mutex_lock(&tree->mutex);
	agreed_free(&tree->agreed);
	pthread_mutex_unlock(&tree->mutex);
}

/* Its folder, locked.  EWOULDBLOCK: a session has it. */
static int
lock(int all, uint64_t number, bool makes)
{
	char *name = xasprintf("%" PRIu64, number);
	int folder = makes ?
	    folder_ensure(all, name) :
	    openat(all, name, O_RDONLY | O_DIRECTORY | FOLDER_SAFELY);

	free(name);
	if (folder < 0 || flock(folder, LOCK_EX | LOCK_NB) == 0)
		return folder;
	folder_release(folder);
	return -1;
}

static bool
take(struct tree *tree, uint64_t number, int folder)
{
	struct workspace *workspace = &tree->workspace;
	struct agreed agreed = { 0 };
	struct buf bytes = { 0 };
	struct folder root;

	workspace->number = number;
	workspace->folder = folder;
	if ((mkdirat(folder, "tree", 0755) < 0 && errno != EEXIST) ||
	    !folder_open(&root, folder, "tree"))
		return false;
	fchmod(root.fd, 0755);
	workspace->root = root.fd;
	side_init(&tree->agent, root.fd, true);
	workspace->is_new =
	    !folder_read_file(folder, "agreed", &bytes, AGREED_MAX) ||
	    !agreed_decode(&agreed, buf_str(&bytes));
	buf_free(&bytes);
	pthread_mutex_lock(&tree->mutex);
	tree->agreed = agreed;
	pthread_mutex_unlock(&tree->mutex);
	return true;
}

/* The session that may have work in it, to be freed; or NULL. */
static char *
read_owner(int folder, uint64_t *turn)
{
	struct buf text = { 0 };
	struct str rest, session;
	char *owner = NULL;

	folder_read_file(folder, "owner", &text, KIB);
	rest = str_trim(buf_str(&text));
	if (str_split(&rest, ' ', &session) && str_number(rest, turn))
		owner = str_dup(session);
	buf_free(&text);
	return owner;
}

bool
workspace_own(struct tree *tree, bool owns)
{
	int folder = tree->workspace.folder;
	char *line = xasprintf("%s %" PRIu64 "\n", tree->session, tree->turn);
	bool ok = owns ?
	    folder_replace(folder, "owner", str_from(line), false) :
	    unlinkat(folder, "owner", 0) == 0 || errno == ENOENT;

	free(line);
	return ok ||
	    explain_failure(tree, "cannot write to the workspace", STR(""));
}

bool
workspace_save(struct tree *tree)
{
	const struct workspace *workspace = &tree->workspace;
	struct buf bytes = { 0 };
	bool ok;

	if (workspace->root < 0 || !tree->agreed.is_dirty)
		return true;
	agreed_encode(&bytes, &tree->agreed);
	ok =
	    folder_replace(workspace->folder, "agreed", buf_str(&bytes), false);
	tree->agreed.is_dirty = !ok;
	buf_truncate(&bytes, 0);
	buf_printf(&bytes, "%" PRIu64 "\n", workspace->bytes);
	folder_replace(workspace->folder, "size", buf_str(&bytes), false);
	buf_free(&bytes);
	return ok ||
	    explain_failure(tree, "cannot write to the workspace", STR(""));
}

/* Act as the owner would have at its end, except that nothing crosses. */
static void
recover(struct tree *tree, const char *owner, uint64_t turn)
{
	struct journal journal = tree->journal;
	struct changes waiting = tree->waiting;
	bool is_other = strcmp(owner, tree->session) != 0 || journal.fd < 0;

	if (is_other) {
		tree->waiting = (struct changes){ 0 };
		tree->session = owner;
		/* Without a journal it was pruned, and its work with it. */
		if (!journal_open(
			&tree->journal, tree->store.root, owner, JOURNAL_TRY) &&
		    errno == ENOENT)
			workspace_own(tree, false);
	}
	tree->turn = turn;
	if (tree->journal.fd >= 0 && waiting_load(tree)) {
		git_begin_turn(tree);
		turn_settle(tree, false);
		if (tree->error.len == 0 && waiting_is_stored(tree) &&
		    git_is_stored(tree))
			workspace_own(tree, false);
		if (is_other && (tree->waiting.count > 0 || git_waits(tree)))
			worker_notice(&tree->worker, NOTICE_INFO,
			    "session %s left work that had not crossed; see \"agentctl diff %s all\"",
			    owner, owner);
		git_forget(tree);
	}
	explain_warn(tree);
	if (is_other) {
		journal_close(&tree->journal);
		changes_free(&tree->waiting);
		tree->journal = journal;
		tree->waiting = waiting;
		tree->session = tree->setup.session;
	}
}

void
workspace_recover(struct tree *tree)
{
	struct folder_list list = { 0 };
	struct folder all;

	if (folder_open(&all, tree->workspace.all, "."))
		folder_list(all.fd, &list);
	for (size_t i = 0; i < list.count; i++) {
		uint64_t number, turn;
		char *owner = NULL;
		int folder;

		if (!str_number(str_from(list.entries[i].name), &number) ||
		    (folder = lock(all.fd, number, false)) < 0)
			continue;
		owner = read_owner(folder, &turn);
		/* agentctl has the rules, if at all, for one session only. */
		if (owner == NULL ||
		    (tree->setup.job != JOB_SESSION &&
			strcmp(owner, tree->session) != 0))
			folder_release(folder);
		else if (take(tree, number, folder))
			recover(tree, owner, turn);
		release(tree);
		free(owner);
	}
	folder_list_free(&list);
	folder_close(&all);
}

/*
 * With resumes, one that still has this session's work; otherwise a free one.
 */
static int
find(struct tree *tree, bool resumes, uint64_t *number)
{
	for (*number = 1; *number <= WORKSPACES_MAX; ++*number) {
		int folder = lock(tree->workspace.all, *number, !resumes);
		uint64_t turn;
		char *owner;
		bool fits;

		if (folder < 0 && !resumes && errno != EWOULDBLOCK)
			return -1;
		if (folder < 0)
			continue;
		owner = read_owner(folder, &turn);
		fits = resumes ?
		    owner != NULL && strcmp(owner, tree->session) == 0 :
		    owner == NULL;
		free(owner);
		if (fits)
			return folder;
		folder_release(folder);
	}
	errno = EBUSY;
	return -1;
}

bool
workspace_open(struct tree *tree)
{
	uint64_t number;
	int folder = (tree->setup.flags & FLAG_RESUME) != 0 ?
	    find(tree, true, &number) :
	    -1;

	tree->workspace.is_stale = folder < 0;
	if (folder < 0)
		folder = find(tree, false, &number);
	return (folder >= 0 && take(tree, number, folder)) ||
	    explain_failure(tree, "cannot make a workspace", STR(""));
}

static bool
is_idle(struct tree *tree, int folder, uint64_t seconds)
{
	struct file_status status;
	uint64_t turn;
	char *owner = read_owner(folder, &turn);
	char *journal = xasprintf("sessions/%s", owner != NULL ? owner : "");
	bool idle = owner != NULL ?
	    !folder_status(tree->store.root, journal, &status) &&
		errno == ENOENT :
	    seconds == 1 ||
		(folder_status(folder, "", &status) &&
		    status.modified / FOLDER_SECOND + seconds <=
			folder_clock() / FOLDER_SECOND);

	if (idle && owner != NULL)
		explain_say(tree,
		    "session %s crashed; whatever it left in its workspace goes with it\n",
		    owner);
	free(owner);
	free(journal);
	return idle;
}

void
workspace_prune(struct tree *tree, uint64_t idle_seconds)
{
	int all = tree->workspace.all;

	for (uint64_t number = 1; idle_seconds > 0 && number <= WORKSPACES_MAX;
	     number++) {
		int folder = lock(all, number, false);
		char *name = xasprintf("%" PRIu64, number);

		/*
		 * Half a workspace must not be taken for the agent's deletions.
		 */
		if (folder >= 0 && is_idle(tree, folder, idle_seconds)) {
			if (folder_remove(folder, "owner") &&
			    folder_remove(folder, "agreed") &&
			    folder_remove(all, name))
				explain_say(tree,
				    "removed the workspace %s/%s\n",
				    tree->setup.workspaces, name);
			else
				explain_failure(tree,
				    "cannot remove a workspace",
				    str_from(tree->setup.workspaces));
		}
		folder_release(folder);
		free(name);
	}
}
