/* Make, find and lock the folders of sessions. */
#include <sys/random.h>
#include <sys/stat.h>

#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agentd/sessions.h"
#include "lib/base/io.h"
#include "lib/text/escape.h"

#define FOLDERS_NAME "folders"
#define ID_BYTES 6
#define FIRST_LINE_MAX (32 * KIB)
#define ORDER_READ_MAX ((off_t)MIB) /* of its end: some 80,000 turns */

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
open_order(const struct places *places, int flags)
{
	char *path = xasprintf("%s/" SESSIONS_ORDER, places->state);
	int fd = open(path, flags | O_CLOEXEC | O_NOFOLLOW, 0600);

	free(path);
	return fd;
}

static int
by_id(const void *left, const void *right)
{
	const struct session_entry *a = left, *b = right;

	return strcmp(a->id, b->id);
}

/* Neither the clock nor a file's time can be relied on to say what is later. */
static void
read_order(
    const struct places *places, struct session_entry *list, size_t count)
{
	int fd = open_order(places, O_RDONLY);
	struct buf text = { 0 };
	struct str rest, line;

	if (fd < 0)
		return;
	if (lseek(fd, 0, SEEK_END) > ORDER_READ_MAX)
		lseek(fd, -ORDER_READ_MAX, SEEK_END);
	else
		lseek(fd, 0, SEEK_SET);
	io_read_all(fd, &text, 2 * ORDER_READ_MAX);
	close(fd);
	qsort(list, count, sizeof(*list), by_id);
	rest = buf_str(&text);
	for (size_t order = 1; str_split(&rest, '\n', &line); order++) {
		struct session_entry wanted = { .id = str_dup(line) };
		struct session_entry *found =
		    bsearch(&wanted, list, count, sizeof(*list), by_id);

		if (found != NULL)
			found->order = order;
		free(wanted.id);
	}
	buf_free(&text);
}

static int
latest_first(const void *left, const void *right)
{
	const struct session_entry *a = left, *b = right;

	if (a->order != b->order)
		return a->order > b->order ? -1 : 1;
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
		char *log = sessions_path(places, entry->d_name, SESSIONS_LOG);
		struct stat status;

		if (entry->d_name[0] != '.' && stat(log, &status) == 0) {
			*list = xreallocarray(*list, count + 1, sizeof(**list));
			(*list)[count++] =
			    (struct session_entry){ xstrdup(entry->d_name),
				    status.st_mtim, 0 };
		}
		free(log);
	}
	closedir(folder);
	if (count > 0) {
		read_order(places, *list, count);
		qsort(*list, count, sizeof(**list), latest_first);
	}
	return count;
}

void
sessions_free(struct session_entry *list, size_t count)
{
	for (size_t i = 0; i < count; i++)
		free(list[i].id);
	free(list);
}

/*
 * A string of the log's first record as it is spelled there, to be freed; NULL
 * if there is no first record yet.  A quote within a value is escaped, so only
 * the real field can match.
 */
static char *
first_field(const struct places *places, const char *id, const char *name)
{
	int fd = sessions_open_log(places, id, false);
	char *start = xasprintf("\"%s\":\"", name), *value = NULL;
	struct buf head = { 0 };
	size_t end, at;

	io_read_all(fd, &head, FIRST_LINE_MAX);
	close(fd);
	if ((end = str_find(buf_str(&head), STR("\n"))) != STR_NONE) {
		struct str line = str_slice(buf_str(&head), 0, end);

		at = str_find(line, str_from(start));
		line = str_slice(
		    line, at == STR_NONE ? end : at + strlen(start), end);
		value = str_dup(str_slice(line, 0, str_find(line, STR("\""))));
	}
	buf_free(&head);
	free(start);
	return value;
}

char *
sessions_store(const struct places *places, const char *id)
{
	char *store = first_field(places, id, "project_id");

	if (store != NULL && strlen(store) == PROJECT_ID_DIGITS &&
	    strspn(store, "0123456789abcdef") == PROJECT_ID_DIGITS)
		return store;
	free(store);
	return NULL;
}

/*
 * Append a line that tells a folder from all others, and stays the same when it
 * is renamed.  An inode alone may be used again, so where a file system keeps
 * no time of birth, the path has to do.
 */
static void
add_identity(struct buf *out, const char *folder)
{
	struct statx status;

	if (statx(AT_FDCWD, folder, 0, STATX_INO | STATX_BTIME, &status) == 0 &&
	    (status.stx_mask & STATX_BTIME) != 0 &&
	    status.stx_btime.tv_sec != 0)
		buf_printf(out, "%llu %lld.%09u",
		    (unsigned long long)status.stx_ino,
		    (long long)status.stx_btime.tv_sec,
		    status.stx_btime.tv_nsec);
	else
		buf_add_hex(out, folder, strlen(folder));
	buf_add_byte(out, '\n');
}

/* The file's lines are for the project, and for where the session started. */
static bool
ran_here(const struct places *places, const char *id, bool or_started)
{
	int fd = open_in_session(places, id, FOLDERS_NAME, O_RDONLY);
	struct buf text = { 0 }, here = { 0 };
	struct str project, started;
	bool found;

	if (fd < 0)
		return false;
	io_read_all(fd, &text, FIRST_LINE_MAX);
	close(fd);
	add_identity(&here, places->project);
	started = buf_str(&text);
	found = str_split(&started, '\n', &project) &&
	    (str_equal(project, str_trim(buf_str(&here))) ||
		(or_started && str_equal(started, buf_str(&here))));
	buf_free(&text);
	buf_free(&here);
	return found;
}

static bool
is_owned(const struct places *places, const char *id, bool or_started)
{
	char *store = sessions_store(places, id);
	bool owned = store != NULL &&
	    (strcmp(store, places->project_id) == 0 ||
		ran_here(places, id, or_started));

	free(store);
	return owned;
}

/* A log that has no first record yet is any project's. */
bool
sessions_in_project(const struct places *places, const char *id)
{
	char *first = first_field(places, id, "project_id");
	bool is_new = first == NULL;

	free(first);
	return is_new || is_owned(places, id, false);
}

bool
sessions_are_here(const struct places *places, const char *id)
{
	return is_owned(places, id, true);
}

bool
sessions_adopt(struct places *places, const char *id)
{
	char *store = sessions_store(places, id);
	char *project = first_field(places, id, "project");
	bool adopted = sessions_in_project(places, id);

	/* It may have moved to another disk, where its identity is lost. */
	if (!adopted && store != NULL && project[0] == '/' &&
	    strchr(project, '\\') == NULL && access(project, F_OK) < 0 &&
	    errno == ENOENT) {
		struct buf shown = { 0 };

		escape_line(&shown, str_from(project));
		warnx("session %s was in %s, which is gone; going on here", id,
		    shown.ptr);
		buf_free(&shown);
		adopted = true;
	}
	if (adopted && store != NULL)
		places_set_store(places, store);
	free(store);
	free(project);
	return adopted;
}

/* The title is the first prompt. */
static bool
had_no_prompt(const struct places *places, const char *id)
{
	char *title = sessions_path(places, id, "title");
	struct stat status;
	bool empty = stat(title, &status) == 0 && status.st_size == 0;

	free(title);
	return empty;
}

static size_t
find_last(const struct places *places, const struct session_entry *list,
    size_t count, enum session_scope scope)
{
	size_t otherwise = count;

	for (size_t i = 0; i < count; i++) {
		if (!is_owned(places, list[i].id, scope != SESSIONS_RESUMABLE))
			continue;
		if (scope != SESSIONS_RESUMABLE ||
		    !had_no_prompt(places, list[i].id))
			return i;
		if (otherwise == count)
			otherwise = i;
	}
	if (otherwise < count)
		return otherwise;
	if (count == 0 || scope != SESSIONS_ANYWHERE)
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
sessions_find(
    const struct places *places, const char *name, enum session_scope scope)
{
	struct session_entry *list;
	size_t count = sessions_list(places, &list);
	size_t found = strcmp(name, "last") == 0 ?
	    find_last(places, list, count, scope) :
	    find_prefix(list, count, name);
	char *id = xstrdup(list[found].id);

	sessions_free(list, count);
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
sessions_begin(const struct places *places, const char *id)
{
	char *started =
	    xasprintf("%s%s%s", places->project, places->folder ? "/" : "",
		places->folder != NULL ? places->folder : "");
	int fd = open_in_session(
	    places, id, FOLDERS_NAME, O_WRONLY | O_CREAT | O_TRUNC);
	int order = open_order(places, O_WRONLY | O_CREAT | O_APPEND);
	struct buf text = { 0 };

	add_identity(&text, places->project);
	add_identity(&text, started);
	if (fd < 0 || order < 0 || !io_write_all(fd, buf_str(&text)))
		fatal("cannot write in %s: %m", places->state);
	close(fd);
	buf_free(&text);
	free(started);
	sessions_touch(order, id);
	return order;
}

/* If the disk is full, the log says so. */
void
sessions_touch(int order, const char *id)
{
	char *line = xasprintf("%s\n", id);

	io_write_all(order, str_from(line));
	free(line);
}

int
sessions_open_log(const struct places *places, const char *id, bool append)
{
	int fd = open_in_session(places, id, SESSIONS_LOG,
	    append ? O_RDWR | O_APPEND | O_CREAT : O_RDONLY);

	if (fd < 0)
		fatal("%s/%s/%s: %m", places->sessions, id, SESSIONS_LOG);
	return fd;
}

/* A POSIX lock, because the kernel then says who holds it. */
void
sessions_lock(const struct places *places, const char *id)
{
	int fd = open_in_session(places, id, SESSIONS_LOCK, O_RDWR | O_CREAT);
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
	int fd = open_in_session(places, id, SESSIONS_LOCK, O_RDONLY);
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
