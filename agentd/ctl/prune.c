/*
 * agentctl prune.  This process confines itself, and removes old logs, homes
 * and histories.  Each store is then left to a confined child and its
 * agentd-tree.
 */
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "agentd/ctl/ctl.h"
#include "agentd/disk.h"
#include "agentd/sessions.h"
#include "agentd/waiting.h"
#include "sandbox/confine.h"

#define DAY ((time_t)24 * 60 * 60)
#define DAYS_MAX 36500
#define WAITING_SHOWN 100

/* With 0 days everything is old, even if the clock has gone back. */
static bool
is_old(time_t used, time_t idle)
{
	return idle == 0 || used <= time(NULL) - idle;
}

static void
name_waiting(struct ctl *ctl, const char *id)
{
	char *store = sessions_store(&ctl->places, id);
	struct buf paths = { 0 };
	size_t count =
	    store != NULL ? waiting_read(&ctl->places, store, id, &paths) : 0;
	struct str rest = buf_str(&paths), path;

	if (count > 0)
		ctl_printf(ctl, CTL_YELLOW,
		    "deleting the work that waits in session %s:\n", id);
	for (size_t i = 0; i < WAITING_SHOWN && str_split(&rest, '\n', &path);
	     i++)
		ctl_printf(ctl, CTL_PLAIN, "  %.*s\n", STR_ARG(path));
	if (count > WAITING_SHOWN)
		ctl_printf(
		    ctl, CTL_PLAIN, "  and %zu more\n", count - WAITING_SHOWN);
	ctl_flush(ctl);
	buf_free(&paths);
	free(store);
}

/* The lock is held throughout, so that no resume can begin. */
static bool
remove_session(struct ctl *ctl, const char *id)
{
	char *path = sessions_path(&ctl->places, id, "");
	int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int lock = openat(folder, SESSIONS_LOCK,
	    O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	bool held = lock >= 0 &&
	    fcntl(lock, F_SETLK, &(struct flock){ .l_type = F_WRLCK }) == 0;

	if (!held && (lock < 0 || (errno != EAGAIN && errno != EACCES)))
		fatal("cannot lock %s: %m", path);
	if (held)
		name_waiting(ctl, id);
	if (held &&
	    (unlinkat(folder, SESSIONS_LOG, 0) < 0 || !disk_empty(folder) ||
		unlinkat(AT_FDCWD, path, AT_REMOVEDIR) < 0))
		fatal("cannot remove %s: %m", path);
	close(lock);
	close(folder);
	free(path);
	return held;
}

static void
prune_sessions(struct ctl *ctl, time_t idle)
{
	struct session_entry *list;
	size_t count = sessions_list(&ctl->places, &list), removed = 0;

	for (size_t i = 0; i < count; i++)
		if (is_old(list[i].written.tv_sec, idle))
			removed += remove_session(ctl, list[i].id);
	sessions_free(list, count);
	ctl_printf(ctl, CTL_PLAIN, "removed %zu session%s, kept %zu\n", removed,
	    removed == 1 ? "" : "s", count - removed);
}

/* A home's own folder stays, since a session may be waiting for its lock. */
static void
prune_folder(struct ctl *ctl, const char *path, const char *what, time_t idle)
{
	int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct buf names = { 0 }, freed = { 0 };
	struct str rest, name;
	uint64_t total = 0;

	disk_names(folder, ".", &names);
	for (rest = buf_str(&names); str_split(&rest, '\0', &name);) {
		int fd = openat(folder, name.ptr,
		    O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
		struct stat status;

		if (fd >= 0 && fstat(fd, &status) == 0 &&
		    is_old(status.st_mtime, idle) &&
		    flock(fd, LOCK_EX | LOCK_NB) == 0) {
			total += disk_measure(folder, name.ptr);
			if (S_ISDIR(status.st_mode) ?
				!disk_empty(fd) :
				unlinkat(folder, name.ptr, 0) < 0)
				fatal(
				    "cannot remove %s/%s: %m", path, name.ptr);
			total -= disk_measure(folder, name.ptr);
		}
		close(fd);
	}
	disk_format(&freed, total);
	if (total > 0)
		ctl_printf(ctl, CTL_PLAIN, "freed %s of %s\n", freed.ptr, what);
	buf_free(&names);
	buf_free(&freed);
	close(folder);
}

static void
prune_confined(struct ctl *ctl, time_t idle)
{
	char *homes = xasprintf("%s/homes", ctl->places.state);
	char *history = xasprintf("%s/history", ctl->places.state);
	char *stores = xasprintf("%s/stores", ctl->places.state);
	const struct confine_path paths[] = { { ctl->places.sessions, true },
		{ homes, true }, { history, true }, { stores, false } };

	confine_paths(CONFINE_AGENTCTL_FILES, paths, NITEMS(paths));
	prune_sessions(ctl, idle);
	prune_folder(ctl, homes, "private homes", idle);
	prune_folder(ctl, history, "earlier prompts", idle);
	ctl_flush(ctl);
	free(homes);
	free(history);
	free(stores);
}

static bool
succeeds(pid_t pid)
{
	int status;

	if (pid < 0 || waitpid(pid, &status, 0) < 0)
		fatal("cannot prune: %m");
	return WIFEXITED(status) && WEXITSTATUS(status) == STATUS_OK;
}

/* agentd-tree drops idle workspaces, and the sessions whose logs are gone. */
static int
prune_stores(struct ctl *ctl, time_t idle)
{
	char *stores = xasprintf("%s/stores", ctl->places.state);
	struct buf names = { 0 };
	int status = STATUS_OK;
	struct str rest, name;

	disk_names(AT_FDCWD, stores, &names);
	for (rest = buf_str(&names); str_split(&rest, '\0', &name);) {
		pid_t pid;

		if (name.ptr[0] == '.')
			continue;
		if ((pid = fork()) == 0) {
			/* The project may be gone, and is not needed. */
			places_set_project(&ctl->places, "/");
			places_set_store(&ctl->places, name.ptr);
			_exit(ctl_tree_job(ctl,
			    &(struct ctl_job){ .kind = TREE_PRUNE,
				.argument = idle > 0 ? (uint64_t)idle : 1 }));
		}
		if (!succeeds(pid))
			status = STATUS_FAILED;
	}
	buf_free(&names);
	free(stores);
	return status;
}

int
ctl_prune(struct ctl *ctl)
{
	uint64_t days;
	time_t idle;
	pid_t starter;
	int go[2];
	char byte;

	if (!str_number(str_from(ctl->arguments[0]), &days) || days > DAYS_MAX)
		fatal_status(STATUS_USAGE,
		    "bad DAYS \"%s\"; give a whole number from 0 to %d",
		    ctl->arguments[0], DAYS_MAX);
	idle = (time_t)days * DAY;
	/* Once confined we can start no program, so a child stays behind for
	 * that. */
	if (pipe2(go, O_CLOEXEC) < 0 || (starter = fork()) < 0)
		fatal("cannot prune: %m");
	if (starter == 0) {
		close(go[1]);
		_exit(read(go[0], &byte, 1) == 1 ? prune_stores(ctl, idle) :
						   STATUS_FAILED);
	}
	prune_confined(ctl, idle);
	return write(go[1], "", 1) == 1 && succeeds(starter) ? STATUS_OK :
							       STATUS_FAILED;
}
