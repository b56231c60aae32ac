/* Do what a session that crashed could not: sweep, and end its turn. */
#include <errno.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "tree-proc/tree.h"

#define GUARD_MAX (256 * MIB)

/* No sandbox outlives a restart of the machine. */
static void
end_at_boot(struct guard *guard, int guards, const char *session)
{
	struct file_status status;
	struct timespec up;
	uint64_t boot;

	clock_gettime(CLOCK_BOOTTIME, &up);
	boot = folder_clock() - (uint64_t)up.tv_sec * FOLDER_SECOND;
	if (guard->deadline == 0 && folder_status(guards, session, &status) &&
	    status.modified + GUARD_GRACE < boot)
		guard->deadline = boot;
}

/* Returns whether the guard has served its purpose. */
static bool
sweep_after(struct tree *tree, int guards, const char *session)
{
	struct buf bytes = { 0 };
	struct guard guard = { 0 };
	struct str rest, line;
	bool done = true;

	if (folder_read_file(guards, session, &bytes, GUARD_MAX) &&
	    guard_decode(&guard, buf_str(&bytes))) {
		for (rest = buf_str(&guard.untold);
		     str_split(&rest, '\n', &line);)
			worker_notice(&tree->worker, NOTICE_WARNING,
			    "session %s set aside %.*s", session,
			    STR_ARG(line));
		end_at_boot(&guard, guards, session);
		done = aside_sweep(tree, &guard, true);
	} else if (bytes.len > 0) {
		worker_notice(&tree->worker, NOTICE_WARNING,
		    "session %s crashed, and its list of your own host-run files is damaged; look for new ones, such as .envrc or .git, yourself",
		    session);
	}
	guard_free(&guard);
	buf_free(&bytes);
	return done;
}

/* A session that is running holds its journal's lock. */
static void
recover_session(struct tree *tree, int guards, const char *session)
{
	struct journal other = JOURNAL_CLOSED, *journal = &tree->journal;
	bool done;

	if (strcmp(session, tree->setup.session) != 0 || journal->fd < 0) {
		journal = &other;
		if (!journal_open(
			journal, tree->store.root, session, JOURNAL_TRY) &&
		    errno == EBUSY)
			return;
	}
	done = sweep_after(tree, guards, session);
	if (!turn_checkpoint(tree, journal, NULL) && !tree->cancel)
		worker_notice(&tree->worker, NOTICE_WARNING,
		    "the last turn of session %s stays open: %s", session,
		    buf_text(&tree->error));
	if (done && !tree->cancel)
		unlinkat(guards, session, 0);
	journal_close(&other);
	buf_truncate(&tree->error, 0);
	tree->status = STATUS_OK;
}

void
recover_sessions(struct tree *tree)
{
	struct folder_list list = { 0 };
	struct folder guards;

	if (folder_open(&guards, tree->store.root, "guards"))
		folder_list(guards.fd, &list);
	for (size_t i = 0; i < list.count; i++)
		if (strchr(list.entries[i].name, '.') == NULL)
			recover_session(tree, guards.fd, list.entries[i].name);
	folder_list_free(&list);
	folder_close(&guards);
}
