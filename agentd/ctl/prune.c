/*
 * agentctl prune.  This process reads only the names in the state folder, and
 * removes old logs.  Each store is left to a confined child and its
 * agentd-tree.
 */
#include <sys/wait.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "agentd/ctl/ctl.h"
#include "agentd/sessions.h"

#define DAY ((time_t)24 * 60 * 60)
#define DAYS_MAX 36500

/* The lock goes last, and is held throughout, so that no resume can begin. */
static bool
remove_session(const struct places *places, const char *id)
{
	char *path = sessions_path(places, id, "");
	int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	int lock = openat(
	    folder, "lock", O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	bool held = lock >= 0 &&
	    fcntl(lock, F_SETLK, &(struct flock){ .l_type = F_WRLCK }) == 0;

	if (!held && (lock < 0 || (errno != EAGAIN && errno != EACCES)))
		fatal("cannot lock %s: %m", path);
	if (held &&
	    (unlinkat(folder, "audit.jsonl", 0) < 0 ||
		unlinkat(folder, "lock", 0) < 0 ||
		(rmdir(path) < 0 && errno != ENOTEMPTY)))
		fatal("cannot remove %s: %m", path);
	close(lock);
	close(folder);
	free(path);
	return held;
}

static void
prune_sessions(struct ctl *ctl, time_t before)
{
	struct session_entry *list;
	size_t count = sessions_list(&ctl->places, &list), removed = 0;

	for (size_t i = 0; i < count; i++) {
		if (list[i].written.tv_sec <= before)
			removed += remove_session(&ctl->places, list[i].id);
		free(list[i].id);
	}
	free(list);
	ctl_printf(ctl, CTL_PLAIN, "removed %zu session%s, kept %zu\n", removed,
	    removed == 1 ? "" : "s", count - removed);
	ctl_flush(ctl);
}

static bool
prune_store(struct ctl *ctl, const char *stores, const char *name)
{
	pid_t pid = fork();
	int status;

	if (pid == 0) {
		/* The project may be gone, and is not needed. */
		places_set_project(&ctl->places, "/");
		free(ctl->places.store);
		ctl->places.store = xasprintf("%s/%s", stores, name);
		_exit(ctl_tree_job(ctl, NULL, TREE_PRUNE, 0));
	}
	if (pid < 0 || waitpid(pid, &status, 0) < 0)
		fatal("cannot prune %s/%s: %m", stores, name);
	return WIFEXITED(status) && WEXITSTATUS(status) == STATUS_OK;
}

/* agentd-tree drops what belongs to sessions whose logs are gone. */
static int
prune_stores(struct ctl *ctl)
{
	char *stores = xasprintf("%s/stores", ctl->places.state);
	DIR *folder = opendir(stores);
	const struct dirent *entry;
	int status = STATUS_OK;

	if (folder == NULL && errno != ENOENT)
		fatal("%s: %m", stores);
	while (folder != NULL && (entry = readdir(folder)) != NULL) {
		if (entry->d_name[0] != '.' &&
		    !prune_store(ctl, stores, entry->d_name))
			status = STATUS_FAILED;
	}
	if (folder != NULL)
		closedir(folder);
	free(stores);
	return status;
}

int
ctl_prune(struct ctl *ctl)
{
	struct timespec now;
	uint64_t days;

	if (!str_number(str_from(ctl->arguments[0]), &days) || days > DAYS_MAX)
		fatal_status(STATUS_USAGE,
		    "bad DAYS \"%s\"; give a whole number from 0 to %d",
		    ctl->arguments[0], DAYS_MAX);
	clock_gettime(CLOCK_REALTIME, &now);
	prune_sessions(ctl, now.tv_sec - (time_t)days * DAY);
	return prune_stores(ctl);
}
