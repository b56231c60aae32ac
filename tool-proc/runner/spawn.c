/* Starting a command: its environment, its limits and its session. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "lib/conf/conf.h"
#include "sandbox/read_only.h"
#include "tool-proc/runner/spawn.h"

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"
#define CHILD_STACK (128 * KIB)
#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127

struct child {
	const struct spawner *spawner;
	const struct spawn *spawn;
};

static const char *
spawn_find_shell(void)
{
	static const char *const shells[] = { "/bin/bash", "/usr/bin/bash",
		"/usr/local/bin/bash", "/bin/sh", "/usr/bin/sh" };

	for (size_t i = 0; i < NITEMS(shells); i++) {
		if (access(shells[i], X_OK) == 0)
			return shells[i];
	}
	return NULL;
}

void
spawn_init(struct spawner *spawner, uint64_t memory, uint64_t processes)
{
	struct rlimit *files = &spawner->files;

	spawner->shell = spawn_find_shell();
	if (getrlimit(RLIMIT_NOFILE, files) == -1)
		fatal("getrlimit: %m");
	setrlimit(RLIMIT_NOFILE,
	    &(struct rlimit){ files->rlim_max, files->rlim_max });
	/* Unlike 0, a limit of 1 also keeps a core from the host's crash
	 * handler. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 1, 1 });
	family_init(&spawner->families);
	quota_init(&spawner->quota, memory, processes);
	spawner->oom_fd = open("/proc/self/oom_score_adj", O_RDWR | O_CLOEXEC);
	if (spawner->oom_fd != -1 &&
	    !io_read_all(spawner->oom_fd, &spawner->oom_score, KIB))
		fatal("cannot read oom_score_adj: %m");
}

/* The variable of entry's name, or the NULL at the end. */
static char **
spawn_variable(char **environment, struct str entry)
{
	size_t prefix = str_find(entry, STR("=")) + 1;

	while (*environment != NULL &&
	    strncmp(*environment, entry.ptr, prefix) != 0)
		environment++;
	return environment;
}

void
spawn_environment(
    struct spawner *spawner, struct str entries, struct str folder)
{
	const char *inherited = getenv("PATH");
	struct buf all = { 0 }, path = { 0 };
	struct str rest, entry;
	char **slot;
	size_t count = 2;

	/* The image's PATH is all that is inherited. */
	if (inherited == NULL)
		inherited = DEFAULT_PATH;
	buf_printf(&all, "PATH=%s%c", inherited, '\0');
	/* Without SHELL, bash looks the user up each time it starts. */
	buf_printf(&all, "SHELL=%s%c",
	    spawner->shell != NULL ? spawner->shell : "", '\0');
	buf_add_str(&all, entries);
	for (rest = buf_str(&all); str_split(&rest, '\0', &entry);)
		count++;
	spawner->environment = xcalloc(count, sizeof(char *));
	for (rest = buf_str(&all); str_split(&rest, '\0', &entry);) {
		if (!str_has_byte(entry, '='))
			fatal("a variable for the sandbox has no value");
		slot = spawn_variable(spawner->environment, entry);
		free(*slot);
		*slot = str_dup(entry);
	}
	slot = spawn_variable(spawner->environment, STR("PATH="));
	buf_add_text(&path, "PATH=");
	conf_expand_path(
	    &path, str_from(*slot + strlen("PATH=")), str_from(inherited));
	buf_printf(&path, ":%.*s", STR_ARG(folder));
	free(*slot);
	*slot = path.ptr;
	buf_free(&all);
}

static bool
spawn_limit(const struct spawner *spawner)
{
	const struct quota *quota = &spawner->quota;
	struct rlimit tasks;

	if (quota->processes_by == ENFORCER_RLIMIT &&
	    getrlimit(RLIMIT_NPROC, &tasks) == 0) {
		if (quota->processes < tasks.rlim_max)
			tasks.rlim_max = quota->processes;
		tasks.rlim_cur = tasks.rlim_max;
		if (setrlimit(RLIMIT_NPROC, &tasks) == -1)
			return false;
	}
	return setrlimit(RLIMIT_NOFILE, &spawner->files) == 0;
}

static _Noreturn void
spawn_program(const struct spawner *spawner, char **words)
{
	environ = spawner->environment;
	execvp(words[0], words);
	fatal_status(STATUS_NOT_FOUND, "cannot run %s: %m", words[0]);
}

/* git would otherwise try to save what it has learned to its index. */
static void
spawn_read_only(const struct spawner *spawner)
{
	static char no_locks[] = "GIT_OPTIONAL_LOCKS=0";

	*spawn_variable(spawner->environment, str_from(no_locks)) = no_locks;
	read_only_confine(spawner->project, buf_str(&spawner->mounts));
}

/*
 * This may share the runner's memory, and then makes system calls and no more.
 * It never returns, so the marks that AddressSanitizer would put around its
 * variables would stay on the runner's stack, and look like overflows later.
 */
__attribute__((no_sanitize_address)) static int
spawn_child(void *context)
{
	const struct spawner *spawner = ((struct child *)context)->spawner;
	const struct spawn *spawn = ((struct child *)context)->spawn;
	const char *argv[] = { NULL, "-c", "--", spawn->command, NULL };
	sigset_t none;

	sigemptyset(&none);
	if (family_join(&spawner->families, spawn->mark) && setsid() != -1 &&
	    dup2(spawn->fds[0], STDIN_FILENO) != -1 &&
	    dup2(spawn->fds[1], STDOUT_FILENO) != -1 &&
	    dup2(spawn->fds[2], STDERR_FILENO) != -1 && spawn_limit(spawner) &&
	    sigprocmask(SIG_SETMASK, &none, NULL) == 0) {
		if (spawner->folder != NULL && chdir(spawner->folder) == -1)
			io_write_all(STDERR_FILENO,
			    STR("[the starting folder is gone, so this runs at the top of the project]\n"));
		if (spawn->read_only)
			spawn_read_only(spawner);
		if (spawn->command == NULL)
			spawn_program(spawner, spawn->words);
		argv[0] = strrchr(spawner->shell, '/') + 1;
		execve(spawner->shell, (char **)argv, spawner->environment);
	}
	io_write_all(spawn->fds[2],
	    errno == EACCES ?
		STR("cannot start the shell: Permission denied\n") :
		STR("cannot start the shell\n"));
	_exit(STATUS_CANNOT_RUN);
}

static void
spawn_oom_score(const struct spawner *spawner, struct str score)
{
	if (spawner->oom_fd != -1 && lseek(spawner->oom_fd, 0, SEEK_SET) == 0)
		io_write_all(spawner->oom_fd, score);
}

/*
 * Lending the child our memory is quicker than fork, but suspends us until its
 * exec.  That is safe only while there is no other process that could stop it,
 * and only for a child that allocates and changes nothing.
 */
static int
spawn_flags(const struct spawn *spawn)
{
	if (spawn->command == NULL || spawn->read_only || !family_is_empty())
		return SIGCHLD;
	return CLONE_VM | CLONE_VFORK | SIGCHLD;
}

pid_t
spawn_start(struct spawner *spawner, const struct spawn *spawn)
{
	struct child child = { spawner, spawn };
	_Alignas(16) char stack[CHILD_STACK];
	int error;
	pid_t pid;

	/* The child inherits this score, so it is killed before the runner. */
	spawn_oom_score(spawner, STR("1000"));
	pid = clone(
	    spawn_child, stack + sizeof(stack), spawn_flags(spawn), &child);
	error = errno;
	spawn_oom_score(spawner, buf_str(&spawner->oom_score));
	errno = error;
	return pid;
}

int
spawn_status(int wait_status)
{
	return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) :
					128 + WTERMSIG(wait_status);
}
