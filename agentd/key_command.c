/*
 * Run the user's "key command".  It stays in agentd's process group, so that it
 * can prompt at the terminal and gets Ctrl-C.  A watcher process between the
 * two ends it, and all that it started, when it exits, when its time is up, or
 * when the supervisor dies.
 */
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "agentd/environment.h"
#include "agentd/key_command.h"
#include "lib/base/io.h"

#define FAIL(conf, format, ...)                               \
	fatal_status(STATUS_USAGE, "key command %s: " format, \
	    (conf)->key_command[0], __VA_ARGS__)

struct command {
	char *words[CONF_WORDS_MAX]; /* the first is the program's whole path */
	struct buf search_path;
};

static char *
find_program(const struct conf *conf, struct str search_path)
{
	const char *name = conf->key_command[0];
	struct stat status;
	struct str folder;

	if (name[0] == '/')
		return xstrdup(name);
	while (str_split(&search_path, ':', &folder)) {
		char *path = xasprintf("%.*s/%s", STR_ARG(folder), name);

		if (stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
		    access(path, X_OK) == 0)
			return path;
		free(path);
	}
	FAIL(conf, "%s",
	    "not found in PATH, less its relative folders and the project's; give its whole path");
}

static void
prepare(struct command *command, const struct conf *conf)
{
	environment_search_path(&command->search_path, conf->project, conf);
	for (size_t i = 0; conf->key_command[i] != NULL; i++) {
		char *word = i == 0 ?
		    find_program(conf, buf_str(&command->search_path)) :
		    xstrdup(conf->key_command[i]);

		if (word[0] == '/' &&
		    environment_tools_can_write(word, conf->project, conf))
			FAIL(conf,
			    "tools can write %s; keep it outside the project and writable mounts",
			    word);
		command->words[i] = word;
	}
}

/* Standard input may hold the task, so only a terminal is passed on. */
_Noreturn static void
become_command(const struct conf *conf, const struct command *command,
    int output, const sigset_t *mask)
{
	if (dup2(output, STDOUT_FILENO) < 0 ||
	    (!isatty(STDIN_FILENO) &&
		dup2(open("/dev/null", O_RDONLY), STDIN_FILENO) < 0) ||
	    close_range(STDERR_FILENO + 1, ~0U, 0) < 0 || chdir("/") < 0 ||
	    setenv("PWD", "/", 1) < 0 ||
	    setenv("PATH", command->search_path.ptr, 1) < 0)
		FAIL(conf, "%s", strerror(errno));
	sigprocmask(SIG_SETMASK, mask, NULL);
	execv(command->words[0], command->words);
	FAIL(conf, "%s", strerror(errno));
}

/* Orphans become our children, so each round finds the next generation. */
static void
end_descendants(void)
{
	struct buf list = { 0 };
	bool killed;

	do {
		int fd = open("/proc/thread-self/children", O_RDONLY);
		struct str rest, word;
		uint64_t pid;

		buf_truncate(&list, 0);
		io_read_all(fd, &list, MIB);
		close(fd);
		killed = false;
		for (rest = buf_str(&list); str_split(&rest, ' ', &word);)
			if (str_number(word, &pid) &&
			    kill((pid_t)pid, SIGKILL) == 0)
				killed |= waitpid((pid_t)pid, NULL, 0) > 0;
	} while (killed);
	buf_free(&list);
}

/* Returns SIGCHLD once it has exited, or else the signal that came first. */
static int
await_command(pid_t command, const sigset_t *signals, int *status)
{
	int number;

	do
		number = sigwaitinfo(signals, NULL);
	while (number < 0 ||
	    (number == SIGCHLD && waitpid(command, status, WNOHANG) == 0));
	return number;
}

_Noreturn static void
watch(const struct conf *conf, pid_t supervisor, int output)
{
	static const int awaited[] = { SIGCHLD, SIGALRM, SIGHUP, SIGINT,
		SIGQUIT, SIGTERM };
	uint64_t limit = conf_limit(conf, LIMIT_MODEL_TIME);
	unsigned seconds =
	    limit < KEY_COMMAND_SECONDS ? (unsigned)limit : KEY_COMMAND_SECONDS;
	int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC), number, status = 0;
	struct termios modes;
	bool has_modes = tcgetattr(terminal, &modes) == 0;
	sigset_t signals, mask;
	struct command command = { 0 };
	pid_t pid;

	prepare(&command, conf);
	sigemptyset(&signals);
	for (size_t i = 0; i < NITEMS(awaited); i++)
		sigaddset(&signals, awaited[i]);
	sigprocmask(SIG_BLOCK, &signals, &mask);
	if (prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 ||
	    prctl(PR_SET_PDEATHSIG, SIGTERM) < 0 || getppid() != supervisor ||
	    (pid = fork()) < 0)
		FAIL(conf, "%s", strerror(errno));
	if (pid == 0)
		become_command(conf, &command, output, &mask);
	alarm(seconds);
	number = await_command(pid, &signals, &status);
	if (number != SIGCHLD)
		kill(pid, SIGKILL);
	end_descendants();
	/* A prompt that was cut short may have left the echo off. */
	if (has_modes && tcgetpgrp(terminal) == getpgrp())
		tcsetattr(terminal, TCSANOW, &modes);
	if (number == SIGALRM)
		FAIL(conf,
		    "it did not finish in %u seconds; run it by hand to see what it waits for",
		    seconds);
	if (number == SIGCHLD && WIFSIGNALED(status))
		FAIL(conf, "it was killed by signal %d", WTERMSIG(status));
	if (number == SIGCHLD && WEXITSTATUS(status) != 0)
		FAIL(conf,
		    "it failed with status %d; run it by hand to see why",
		    WEXITSTATUS(status));
	_exit(number == SIGCHLD ? STATUS_OK : STATUS_USAGE);
}

int
key_command_run(const struct conf *conf)
{
	pid_t supervisor = getpid(), watcher;
	int ends[2], status;

	signal(SIGCHLD, SIG_DFL);
	if (pipe2(ends, O_CLOEXEC) < 0 || (watcher = fork()) < 0)
		FAIL(conf, "%s", strerror(errno));
	if (watcher == 0) {
		close(ends[0]);
		watch(conf, supervisor, ends[1]);
	}
	close(ends[1]);
	/* The watcher has said what went wrong. */
	if (waitpid(watcher, &status, 0) < 0 || status != 0)
		exit(STATUS_USAGE);
	io_nonblock(ends[0]);
	return ends[0];
}
