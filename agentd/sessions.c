/* Make, find and lock the folders of sessions. */
#include <sys/random.h>
#include <sys/stat.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agentd/sessions.h"
#include "lib/base/io.h"

#define LOG_NAME "audit.jsonl"
#define LOCK_NAME "lock"
#define ID_BYTES 6
#define FIRST_LINE_MAX (32 * KIB)

char *
random_hex(size_t count)
{
	unsigned char bytes[64];
	struct buf hex = { 0 };

	if (count > sizeof(bytes) ||
	    getrandom(bytes, count, 0) != (ssize_t)count)
		fatal("cannot get random bytes: %m");
	buf_add_hex(&hex, bytes, count);
	return hex.ptr;
}

char *
sessions_path(const struct places *places, const char *id, const char *file)
{
	return xasprintf("%s/%s/%s", places->sessions, id, file);
}

static int
open_in_session(
    const struct places *places, const char *id, const char *file, int flags)
{
	char *path = sessions_path(places, id, file);
	int fd = open(path, flags | O_CLOEXEC | O_NOFOLLOW, 0600);

	free(path);
	return fd;
}

static int
latest_first(const void *left, const void *right)
{
	const struct session_entry *a = left, *b = right;

	if (a->written.tv_sec != b->written.tv_sec)
		return a->written.tv_sec > b->written.tv_sec ? -1 : 1;
	if (a->written.tv_nsec != b->written.tv_nsec)
		return a->written.tv_nsec > b->written.tv_nsec ? -1 : 1;
	return strcmp(a->id, b->id);
}

size_t
sessions_list(const struct places *places, struct session_entry **list)
{
	DIR *folder = opendir(places->sessions);
	const struct dirent *entry;
	size_t count = 0;

	*list = NULL;
	if (folder == NULL && errno != ENOENT)
		fatal("%s: %m", places->sessions);
	if (folder == NULL)
		return 0;
	while ((entry = readdir(folder)) != NULL) {
		char *log = sessions_path(places, entry->d_name, LOG_NAME);
		struct stat status;

		if (entry->d_name[0] != '.' && stat(log, &status) == 0) {
			*list = xreallocarray(*list, count + 1, sizeof(**list));
			(*list)[count++] =
			    (struct session_entry){ xstrdup(entry->d_name),
				    status.st_mtim };
		}
		free(log);
	}
	closedir(folder);
	if (count > 0)
		qsort(*list, count, sizeof(**list), latest_first);
	return count;
}

enum owner {
	OWNER_NONE,
	OWNER_THIS,
	OWNER_OTHER
};

/* A quote within a value is escaped, so only the real field can match. */
static enum owner
find_owner(const struct places *places, const char *id)
{
	char *field = xasprintf("\"project_id\":\"%s\"", places->project_id);
	int fd = sessions_open_log(places, id, false);
	enum owner owner = OWNER_NONE;
	struct buf head = { 0 };
	size_t end;

	io_read_all(fd, &head, FIRST_LINE_MAX);
	close(fd);
	end = str_find(buf_str(&head), STR("\n"));
	if (end != STR_NONE) {
		buf_truncate(&head, end);
		owner = str_find(buf_str(&head), str_from(field)) != STR_NONE ?
		    OWNER_THIS :
		    OWNER_OTHER;
	}
	buf_free(&head);
	free(field);
	return owner;
}

bool
sessions_in_project(const struct places *places, const char *id)
{
	return find_owner(places, id) != OWNER_OTHER;
}

static size_t
find_last(const struct places *places, const struct session_entry *list,
    size_t count, bool anywhere)
{
	for (size_t i = 0; i < count; i++)
		if (find_owner(places, list[i].id) == OWNER_THIS)
			return i;
	if (count == 0 || !anywhere)
		fatal_status(STATUS_USAGE, "this project has no session yet");
	return 0;
}

static size_t
find_prefix(const struct session_entry *list, size_t count, const char *name)
{
	size_t found = 0, matches = 0;

	for (size_t i = 0; i < count && name[0] != '\0'; i++) {
		if (strcmp(list[i].id, name) == 0)
			return i;
		if (str_starts(str_from(list[i].id), name)) {
			found = i;
			matches++;
		}
	}
	if (matches == 0)
		fatal_status(STATUS_USAGE,
		    "no session \"%s\"; agentctl list shows them", name);
	if (matches > 1)
		fatal_status(STATUS_USAGE,
		    "%zu sessions start with \"%s\"; give more of the id",
		    matches, name);
	return found;
}

char *
sessions_find(const struct places *places, const char *name, bool anywhere)
{
	struct session_entry *list;
	size_t count = sessions_list(places, &list);
	size_t found = strcmp(name, "last") == 0 ?
	    find_last(places, list, count, anywhere) :
	    find_prefix(list, count, name);
	char *id = xstrdup(list[found].id);

	for (size_t i = 0; i < count; i++)
		free(list[i].id);
	free(list);
	return id;
}

char *
sessions_create(const struct places *places)
{
	char *id = random_hex(ID_BYTES);
	char *folder = sessions_path(places, id, "");

	places_make_private(places, places->sessions);
	if (mkdir(folder, 0700) < 0)
		fatal("cannot make %s: %m", folder);
	free(folder);
	return id;
}

int
sessions_open_log(const struct places *places, const char *id, bool append)
{
	int fd = open_in_session(places, id, LOG_NAME,
	    append ? O_RDWR | O_APPEND | O_CREAT : O_RDONLY);

	if (fd < 0)
		fatal("%s/%s/%s: %m", places->sessions, id, LOG_NAME);
	return fd;
}

/* A POSIX lock, because the kernel then says who holds it. */
void
sessions_lock(const struct places *places, const char *id)
{
	int fd = open_in_session(places, id, LOCK_NAME, O_RDWR | O_CREAT);
	struct flock lock = { .l_type = F_WRLCK };

	if (fd >= 0 && fcntl(fd, F_SETLK, &lock) == 0)
		return;
	if (fd >= 0 && (errno == EAGAIN || errno == EACCES))
		fatal(
		    "session %s is in use by another process; agentctl abort %s ends it",
		    id, id);
	fatal("cannot lock session %s: %m", id);
}

pid_t
sessions_holder(const struct places *places, const char *id)
{
	int fd = open_in_session(places, id, LOCK_NAME, O_RDONLY);
	struct flock lock = { .l_type = F_WRLCK };
	bool held;

	if (fd < 0)
		return 0;
	held = fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
	close(fd);
	if (!held)
		return 0;
	return lock.l_pid > 0 ? lock.l_pid : -1;
}
