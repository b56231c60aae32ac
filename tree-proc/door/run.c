/* Run git once, with only the files that the request names. */
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "tree-proc/door/door.h"

#define OUTPUT_MAX (256 * MIB)
#define ERROR_MAX (4 * KIB)
#define MEMORY_MAX (4096ULL * MIB)
#define FILE_MAX (16384ULL * MIB)
#define SECONDS_MAX 3600
#define STATUS_NOT_RUN 126
#define STATUS_SIGNAL 128

static const char *const library_paths[] = { "/usr", "/lib", "/lib64",
	"/nix/store", "/gnu/store", "/etc/ld.so.cache", "/etc/localtime",
	"/dev/urandom" };

size_t
door_system_paths(struct confine_path *paths)
{
	size_t count = 0;

	for (; count < NITEMS(library_paths); count++)
		paths[count] =
		    (struct confine_path){ library_paths[count], false };
	paths[count++] = (struct confine_path){ "/dev/null", true };
	return count;
}

/* An array that ends in NULL, after room for some first items. */
static char **
unpack(struct str list, size_t first)
{
	char **items = xcalloc(first + list.len + 1, sizeof(*items));
	struct str item;

	while (str_split(&list, '\0', &item))
		items[first++] = str_dup(item);
	return items;
}

static void
confine_child(const struct door *door, const struct imsg *request)
{
	struct str lists[] = { request->door_run.readable,
		request->door_run.writable };
	struct confine_path *paths = xcalloc(
	    DOOR_SYSTEM_PATHS + lists[0].len + lists[1].len, sizeof(*paths));
	size_t count = door_system_paths(paths);
	struct str path;

	for (size_t i = 0; i < NITEMS(lists); i++)
		while (str_split(&lists[i], '\0', &path))
			paths[count++] =
			    (struct confine_path){ path.ptr, i == 1 };
	confine_for_program(
	    request->door_run.may_chmod != 0 ? CONFINE_GIT_USER : CONFINE_GIT,
	    paths, count, door->program, door->loader);
	free(paths);
}

static void
redirect(int to, struct str path, int flags)
{
	int fd;

	if (path.len > 0 &&
	    ((fd = open(path.ptr, flags | O_CLOEXEC, 0600)) < 0 ||
		dup2(fd, to) < 0))
		fatal("%s: %m", path.ptr);
}

static void
set_limit(int resource, rlim_t most)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit) == 0 && limit.rlim_cur > most)
		setrlimit(resource, &(struct rlimit){ most, most });
}

/* The channel to agentd-tree was standard input, so the child lacks it. */
_Noreturn static void
become_git(const struct door *door, const struct imsg *request, const int *fds)
{
	char **arguments = unpack(request->door_run.arguments, 1);
	char **environment = unpack(request->door_run.environment, 0);
	struct buf content = { 0 };

	for (int fd = 0; fd < 3; fd++)
		if (dup2(fds[fd], fd) < 0)
			_exit(STATUS_NOT_RUN);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	set_limit(RLIMIT_FSIZE, FILE_MAX);
	redirect(STDOUT_FILENO, request->door_run.output_file,
	    O_WRONLY | O_CREAT | O_EXCL);
	confine_child(door, request);
	redirect(
	    STDIN_FILENO, request->door_run.input_file, O_RDONLY | O_NONBLOCK);
	if (arguments[1] == NULL)
		_exit(!io_read_all(STDIN_FILENO, &content, OUTPUT_MAX) ||
		    !io_write_all(STDOUT_FILENO, buf_str(&content)));
	if (chdir(request->door_run.folder.ptr) < 0)
		fatal("%s: %m", request->door_run.folder.ptr);
	arguments[0] = xstrdup("git");
	set_limit(RLIMIT_DATA, MEMORY_MAX);
	execve(door->program, arguments, environment);
	fatal("cannot run %s: %m", door->program);
}

/* False if it had to be killed. */
static bool
await_child(pid_t child, uint64_t seconds, int *status)
{
	struct pollfd ended = { .fd = (int)syscall(SYS_pidfd_open, child, 0),
		.events = POLLIN };
	bool in_time =
	    poll(&ended, 1,
		(int)(seconds < SECONDS_MAX ? seconds : SECONDS_MAX) * 1000) >
	    0;

	if (!in_time)
		syscall(SYS_pidfd_send_signal, ended.fd, SIGKILL, NULL, 0);
	waitpid(child, status, 0);
	close(ended.fd);
	*status = WIFEXITED(*status) ? WEXITSTATUS(*status) :
				       STATUS_SIGNAL + WTERMSIG(*status);
	return in_time;
}

/* A file in memory that cannot grow.  It takes up only what is written. */
static int
open_bounded(size_t size)
{
	int fd = memfd_create("git", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd >= 0 &&
	    (ftruncate(fd, (off_t)size) < 0 ||
		fcntl(fd, F_ADD_SEALS, F_SEAL_GROW) < 0)) {
		close(fd);
		return -1;
	}
	return fd;
}

/* What was written to it.  False if it is full. */
static bool
read_back(int fd, struct buf *out, size_t size, size_t wanted)
{
	off_t end = lseek(fd, 0, SEEK_CUR);
	ssize_t got;

	if (end < 0 || (size_t)end >= size)
		return false;
	wanted = (size_t)end < wanted ? (size_t)end : wanted;
	got = pread(fd, buf_reserve(out, wanted), wanted, 0);
	buf_commit(out, got > 0 ? (size_t)got : 0);
	return out->len == wanted;
}

static void
give_up(struct door_result *result, const char *why)
{
	result->status = STATUS_NOT_RUN;
	buf_truncate(&result->output, 0);
	buf_set(&result->error, str_from(why));
}

void
door_run(const struct door *door, const struct imsg *request,
    struct door_result *result)
{
	int fds[3] = { open_bounded(request->door_run.input.len),
		open_bounded(OUTPUT_MAX), open_bounded(OUTPUT_MAX) };
	pid_t child;

	if (fds[0] < 0 || fds[1] < 0 || fds[2] < 0 ||
	    !io_write_all(fds[0], request->door_run.input) ||
	    lseek(fds[0], 0, SEEK_SET) < 0 || (child = fork()) < 0)
		give_up(result, strerror(errno));
	else if (child == 0)
		become_git(door, request, fds);
	else if (!await_child(
		     child, request->door_run.seconds, &result->status))
		give_up(result, "git took too long");
	else if (!read_back(fds[1], &result->output, OUTPUT_MAX, OUTPUT_MAX))
		give_up(result, "git's output is too long");
	else
		read_back(fds[2], &result->error, OUTPUT_MAX, ERROR_MAX);
	for (int fd = 0; fd < 3; fd++)
		close(fds[fd]);
}
