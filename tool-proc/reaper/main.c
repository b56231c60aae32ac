/*
 * agentd-reaper: run the engine's client, wait until it or agentd-tool is gone,
 * and remove whatever is left of the sandbox.
 *
 * It is not confined, since the engine could not be run if it were, and so it
 * takes no commands.  As the client's parent, it exists before any container
 * does.  The supervisor knows that it has finished when its standard error
 * closes.
 */
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "imsg/reaper.h"
#include "lib/base/io.h"

#define GRACE_MS 700       /* for the client to end by itself */
#define ENGINE_MS 60000    /* for one command of the engine's */
#define PATIENCE_MS 120000 /* for a start, and again for a removal */
#define LINGER_MS 1000     /* for what the client leaves behind */
#define SWEEP_AFTER_MS 1000
#define SWEEP_MAX 16
#define LISTING_MAX (256 * KIB)
#define WORDS_MAX 16

struct process {
	pid_t pid;
	int fd; /* a pidfd */
};

struct reaper {
	char **command;
	size_t words;
	const char *container;
	const char *label;
	struct process client;
	int null;
};

static struct process
spawn(char *const *command, int input, int output, int errors)
{
	struct process process = { .pid = fork() };

	if (process.pid == -1)
		fatal("fork: %m");
	if (process.pid == 0) {
		signal(SIGPIPE, SIG_DFL);
		if (setsid() == -1 || dup2(input, STDIN_FILENO) == -1 ||
		    dup2(output, STDOUT_FILENO) == -1 ||
		    dup2(errors, STDERR_FILENO) == -1)
			_exit(126);
		execv(command[0], command);
		dprintf(STDERR_FILENO, "%s: %m\n", command[0]);
		_exit(127);
	}
	if ((process.fd = (int)syscall(SYS_pidfd_open, process.pid, 0)) == -1) {
		kill(process.pid, SIGKILL);
		fatal("pidfd_open: %m; agentd needs Linux 5.13 or later");
	}
	return process;
}

/* Wait for either descriptor to be readable; -1 stands for none. */
static bool
await(int first, int second, int timeout_ms)
{
	struct pollfd fds[] = { { .fd = first, .events = POLLIN },
		{ .fd = second, .events = POLLIN } };
	int ready;

	do
		ready = poll(fds, NITEMS(fds), timeout_ms);
	while (ready == -1 && errno == EINTR);
	return ready > 0;
}

/* Give a process some time, then kill its group.  Returns its exit status. */
static int
finish(struct process process, int timeout_ms)
{
	int status = 0;

	if (!await(process.fd, -1, timeout_ms)) {
		kill(process.pid, SIGKILL);
		kill(-process.pid, SIGKILL);
	}
	while (waitpid(process.pid, &status, 0) == -1 && errno == EINTR)
		continue;
	close(process.fd);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static struct process
engine(const struct reaper *reaper, const char *const *arguments, int output)
{
	char *command[2 * WORDS_MAX] = { NULL };

	memcpy(command, reaper->command, reaper->words * sizeof(*command));
	for (size_t i = 0; arguments[i] != NULL; i++)
		command[reaper->words + i] = (char *)arguments[i];
	return spawn(command, reaper->null, output, reaper->null);
}

static void
remove_container(const struct reaper *reaper, const char *name)
{
	const char *arguments[] = { "rm", "--force", "--volumes", name, NULL };

	finish(engine(reaper, arguments, reaper->null), ENGINE_MS);
}

/* Set names to those of the containers that match, one a line. */
static bool
list_containers(const struct reaper *reaper, const char *key, const char *value,
    struct buf *names)
{
	char *filter = xasprintf("%s=%s", key, value);
	const char *arguments[] = { "ps", "--all", "--filter", filter,
		"--format", "{{.Names}}", NULL };
	int fd = memfd_create("containers", MFD_CLOEXEC);
	bool listed = false;

	buf_truncate(names, 0);
	if (fd != -1) {
		listed =
		    finish(engine(reaper, arguments, fd), ENGINE_MS) == 0 &&
		    lseek(fd, 0, SEEK_SET) == 0 &&
		    io_read_all(fd, names, LISTING_MAX);
		close(fd);
	}
	free(filter);
	return listed;
}

/* Its owner has gone.  A reused process id only delays the removal. */
static bool
is_stale(struct str name)
{
	struct str rest, digits;
	uint64_t pid;

	if (!str_starts(name, REAPER_NAME_PREFIX))
		return false;
	rest = str_slice(name, strlen(REAPER_NAME_PREFIX), name.len);
	return str_split(&rest, '-', &digits) && str_number(digits, &pid) &&
	    pid > 0 && pid <= INT_MAX && kill((pid_t)pid, 0) == -1 &&
	    errno == ESRCH;
}

/* Remove containers that outlived their reaper, as in a power cut. */
static void
sweep(const struct reaper *reaper)
{
	struct buf listing = { 0 };
	struct str rest, line;
	int removed = 0;

	list_containers(reaper, "label", reaper->label, &listing);
	rest = buf_str(&listing);
	while (removed < SWEEP_MAX && str_split(&rest, '\n', &line) &&
	    !await(REAPER_LIFELINE_FD, reaper->client.fd, 0)) {
		char *name = str_dup(line);

		if (is_stale(line)) {
			remove_container(reaper, name);
			removed++;
		}
		free(name);
	}
	buf_free(&listing);
}

/* A client may exit before its engine has finished, so ask the engine. */
static void
await_removal(const struct reaper *reaper)
{
	uint64_t deadline = io_now_ms() + PATIENCE_MS;
	struct buf names = { 0 };
	bool listed;

	while (!(listed = list_containers(
		     reaper, "name", reaper->container, &names)) ||
	    str_trim(buf_str(&names)).len > 0) {
		remove_container(reaper, reaper->container);
		if (!listed)
			break;
		if (io_now_ms() >= deadline) {
			dprintf(STDERR_FILENO,
			    "agentd-reaper: the container %s is still there; try \"%s rm --force %s\"\n",
			    reaper->container, reaper->command[0],
			    reaper->container);
			break;
		}
	}
	buf_free(&names);
}

/*
 * The runner exits when its stream closes, and the client then removes the
 * container.  A client that is killed while it starts leaves processes behind,
 * or a daemon that makes the container later, so for a slow one the container
 * is removed, and the client is killed only at the deadline.
 */
static int
reap_container(const struct reaper *reaper)
{
	struct process client = reaper->client;
	uint64_t deadline;
	int status;

	if (!await(REAPER_LIFELINE_FD, client.fd, SWEEP_AFTER_MS))
		sweep(reaper);
	await(REAPER_LIFELINE_FD, client.fd, -1);
	deadline = io_now_ms() + PATIENCE_MS;
	while (!await(client.fd, -1, GRACE_MS) && io_now_ms() < deadline)
		remove_container(reaper, reaper->container);
	status = finish(client, 0);
	await_removal(reaper);
	return status;
}

/*
 * With no container, the client is either a query or bubblewrap, whose sandbox
 * dies with it.
 */
static int
reap_client(const struct reaper *reaper)
{
	await(REAPER_LIFELINE_FD, reaper->client.fd, -1);
	kill(-reaper->client.pid, SIGKILL);
	return finish(reaper->client, 0);
}

/*
 * This process adopts the client's orphans.  Bubblewrap's PID 1 ends only
 * once everything inside has.  Podman's conmon ends soon, but the pause process
 * that it shares between all of the user's containers never does.
 */
static void
await_descendants(bool wait_for_all)
{
	uint64_t deadline = io_now_ms() + LINGER_MS;
	pid_t pid;

	while ((pid = waitpid(-1, NULL, wait_for_all ? 0 : WNOHANG)) != -1 &&
	    (wait_for_all || io_now_ms() < deadline))
		if (pid == 0)
			await(-1, -1, 2);
}

static void
parse_arguments(
    struct reaper *reaper, int argc, char **argv, bool *wait_for_all)
{
	uint64_t words = 0;
	int option;

	while ((option = getopt(argc, argv, "+ac:l:n:")) != -1) {
		if (option == 'a')
			*wait_for_all = true;
		else if (option == 'c')
			reaper->container = optarg;
		else if (option == 'l')
			reaper->label = optarg;
		else if (option != 'n' || !str_number(str_from(optarg), &words))
			words = UINT64_MAX;
	}
	if (words > WORDS_MAX || words >= (uint64_t)(argc - optind) ||
	    (reaper->container != NULL &&
		(words == 0 || reaper->label == NULL)) ||
	    fcntl(REAPER_LIFELINE_FD, F_SETFD, FD_CLOEXEC) == -1 ||
	    fcntl(REAPER_ERRORS_FD, F_SETFD, FD_CLOEXEC) == -1)
		fatal_status(STATUS_USAGE, "only agentd runs this program");
	reaper->command = argv + optind;
	reaper->words = (size_t)words;
}

int
main(int argc, char **argv)
{
	struct reaper reaper = { 0 };
	bool wait_for_all = false;
	int status;

	parse_arguments(&reaper, argc, argv, &wait_for_all);
	signal(SIGPIPE, SIG_IGN);
	if ((reaper.null = open("/dev/null", O_RDWR | O_CLOEXEC)) == -1)
		fatal("/dev/null: %m");
	if (prctl(PR_SET_CHILD_SUBREAPER, 1) == -1)
		fatal("cannot adopt the sandbox's processes: %m");
	reaper.client = spawn(
	    reaper.command, STDIN_FILENO, STDOUT_FILENO, REAPER_ERRORS_FD);
	/* The stream must close when the client's end of it does. */
	dup2(reaper.null, STDIN_FILENO);
	dup2(reaper.null, STDOUT_FILENO);
	close(REAPER_ERRORS_FD);

	status = reaper.container != NULL ? reap_container(&reaper) :
					    reap_client(&reaper);
	await_descendants(wait_for_all);
	return status;
}
