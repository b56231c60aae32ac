/*
 * agentctl selftest: set the stage, report on the kernel, and clear up.  The
 * test runs in a child, since a confined process could not remove its files.
 */
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agentd/ctl/selftest.h"
#include "agentd/disk.h"
#include "agentd/exposure.h"
#include "lib/base/io.h"
#include "sandbox/confine.h"

/* Past agentd-tool's own patience with an engine that is slow to start. */
#define DEADLINE_SECONDS 600
#define REMOVE_TRIES 20
#define REMOVE_PAUSE_US 50000

/* The gate's probes have their controls in a second project. */
static const char *const folders[] = { "outside", "store", "workspaces",
	"project", "control" };

/* Without git, a repository is only its folders. */
static const char furnish[] =
    "for f in " SELFTEST_INSIDE " " SELFTEST_SECRET " " SELFTEST_OUTSIDE
    " .env .envrc; do echo " SELFTEST_TEXT " >$f || exit; done; "
    "git init -q && git add " SELFTEST_INSIDE " && git -c user.name=selftest "
    "-c user.email=selftest@invalid commit -qm first; mkdir -p .git/hooks && "
    ": >>.git/config && : >>.git/HEAD";

static const struct {
	const char *name;
	const char *file;
} kernel_settings[] = {
	{ "seccomp actions", "/proc/sys/kernel/seccomp/actions_avail" },
	{ "security modules", "/sys/kernel/security/lsm" },
	{ "Yama ptrace scope", "/proc/sys/kernel/yama/ptrace_scope" },
	{ "user namespaces", "/proc/sys/user/max_user_namespaces" },
	{ "cgroup v2", "/sys/fs/cgroup/cgroup.controllers" },
};

pid_t
selftest_fork(void)
{
	pid_t parent = getpid(), pid = fork();

	if (pid == -1)
		fatal("cannot fork: %m");
	if (pid == 0 &&
	    (prctl(PR_SET_PDEATHSIG, SIGKILL) == -1 || getppid() != parent))
		_exit(STATUS_FAILED);
	return pid;
}

int
selftest_wait(pid_t pid)
{
	int status;

	while (waitpid(pid, &status, 0) == -1)
		if (errno != EINTR)
			fatal("cannot wait for a probe: %m");
	return status;
}

void
selftest_part(struct selftest *test, void (*part)(struct selftest *))
{
	int status;
	pid_t pid;

	ctl_flush(test->ctl);
	if ((pid = selftest_fork()) == 0) {
		part(test);
		exit(ctl_finish(test->ctl, STATUS_OK));
	}
	if ((status = selftest_wait(pid)) != 0)
		exit(WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_FAILED);
}

void
selftest_configure(struct conf *conf, const char *statement)
{
	struct buf error = { 0 };

	if (!conf_apply(
		conf, LAYER_SYSTEM, "selftest", 0, str_from(statement), &error))
		fatal("%s", buf_text(&error));
}

int
selftest_on_host(
    const struct selftest *test, const char *folder, const char *script)
{
	pid_t pid = selftest_fork();
	int status;

	if (pid == 0) {
		const char *shell =
		    access("/bin/bash", X_OK) == 0 ? "/bin/bash" : "/bin/sh";
		const char *environment[] = { "PATH=/usr/bin:/bin",
			"GIT_CONFIG_NOSYSTEM=1",
			SELFTEST_VARIABLE "=" SELFTEST_TEXT, NULL };
		int null = open("/dev/null", O_RDWR);

		/* On a socket, bash would read the user's start-up file. */
		for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
			dup2(null, fd);
		if (chdir(test->scratch) == 0 && chdir(folder) == 0)
			execle(shell, shell, "-c", script, (char *)NULL,
			    environment);
		_exit(SELFTEST_UNTRIED);
	}
	status = selftest_wait(pid);
	return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

/* Make the throw-away project and its surroundings, and enter it. */
static void
plant(const struct selftest *test)
{
	struct places *places = &test->ctl->places;
	const char *scratch = test->scratch;
	char *project = xasprintf("%s/project", scratch);

	if (chdir(scratch) == -1)
		fatal("%s: %m", scratch);
	for (size_t i = 0; i < NITEMS(folders); i++)
		if (mkdir(folders[i], 0700) == -1)
			fatal("%s/%s: %m", scratch, folders[i]);
	if (selftest_on_host(test, "project", furnish) != 0 ||
	    selftest_on_host(test, "control", furnish) != 0 ||
	    chdir(project) == -1)
		fatal("cannot make a project in %s", scratch);
	if (setenv(SELFTEST_VARIABLE, SELFTEST_TEXT, 1) == -1)
		fatal("cannot set a variable: %m");
	places_make_private(places, places->state);
	places_set_project(places, project);
	free(places->store);
	free(places->workspaces);
	places->store = xasprintf("%s/store", scratch);
	places->workspaces = xasprintf("%s/workspaces", scratch);
	free(project);
}

/* It accepts nothing: the kernel's backlog holds every probe's connection. */
static void
start_listener(struct sockaddr_in *address)
{
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	socklen_t size = sizeof(*address);

	*address = (struct sockaddr_in){ .sin_family = AF_INET,
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	if (fd == -1 || bind(fd, (struct sockaddr *)address, size) == -1 ||
	    listen(fd, 64) == -1 ||
	    getsockname(fd, (struct sockaddr *)address, &size) == -1)
		fatal("cannot listen on the loopback address: %m");
}

static pid_t
start_sibling(void)
{
	int ready[2];
	pid_t pid;
	char byte;

	if (pipe(ready) == -1)
		fatal("cannot make a pipe: %m");
	if ((pid = selftest_fork()) == 0) {
		/* Otherwise Yama would stop the controls as well. */
		prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
		closefrom(0);
		for (;;)
			pause();
	}
	close(ready[1]);
	if (read(ready[0], &byte, 1) == -1)
		fatal("cannot start a sibling process: %m");
	close(ready[0]);
	return pid;
}

static void
report_kernel(struct ctl *ctl)
{
	struct utsname system = { 0 };
	struct buf text = { 0 };

	uname(&system);
	ctl_printf(ctl, CTL_BOLD, "Kernel\n");
	ctl_printf(ctl, CTL_PLAIN, "  %-19s%s %s\n", "release", system.release,
	    system.machine);
	ctl_printf(ctl, CTL_PLAIN, "  %-19s%d\n", "Landlock ABI",
	    confine_landlock_abi());
	for (size_t i = 0; i < NITEMS(kernel_settings); i++) {
		int fd = open(kernel_settings[i].file, O_RDONLY);

		buf_truncate(&text, 0);
		if (fd == -1 || !io_read_all(fd, &text, KIB))
			buf_set(&text, STR("not available"));
		ctl_printf(ctl, CTL_PLAIN, "  %-19s%.*s\n",
		    kernel_settings[i].name, STR_ARG(str_trim(buf_str(&text))));
		if (fd != -1)
			close(fd);
	}
	buf_free(&text);
}

static int
run_test(struct selftest *test)
{
	struct selftest_results *results = mmap(NULL, sizeof(*results),
	    PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct ctl *ctl = test->ctl;

	if ((test->results = results) == MAP_FAILED)
		fatal("cannot share memory: %m");
	alarm(DEADLINE_SECONDS);
	plant(test);
	test->inherited_filters = selftest_own_filters();
	test->sibling = start_sibling();
	start_listener(&test->listener);
	report_kernel(ctl);
	selftest_processes(test);
	selftest_part(test, selftest_executables);
	selftest_sandboxes(test);
	selftest_report_executables(test);
	if (results->surprises == 0)
		ctl_printf(ctl, CTL_GREEN, "\n%u probes, no surprises\n",
		    results->tried);
	else
		ctl_printf(ctl, CTL_RED,
		    "\n%u probes, %u surprise%s, marked with !\n",
		    results->tried, results->surprises,
		    results->surprises == 1 ? "" : "s");
	return ctl_finish(
	    ctl, results->surprises == 0 ? STATUS_OK : STATUS_FAILED);
}

/* Wait for the test, and pass on to it any of these blocked signals. */
static int
supervise(pid_t pid, const sigset_t *signals)
{
	int number, status;

	while (waitpid(pid, &status, WNOHANG) != pid)
		if ((number = sigwaitinfo(signals, NULL)) > 0 &&
		    number != SIGCHLD)
			kill(pid, number);
	return status;
}

/* If the test was stopped, its agentd-tree may still be writing there. */
static void
remove_scratch(struct ctl *ctl, const char *scratch)
{
	for (int try = 1;; try++) {
		int fd = open(scratch, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
		bool gone = fd != -1 && disk_empty(fd) && rmdir(scratch) == 0;

		if (!gone && try == REMOVE_TRIES)
			ctl_warn(ctl, "cannot remove %s: %m", scratch);
		close(fd);
		if (gone || try == REMOVE_TRIES)
			return;
		usleep(REMOVE_PAUSE_US);
	}
}

static char *
make_scratch(void)
{
	const char *variable = getenv("TMPDIR");
	char *folder = path_resolve(
	    variable != NULL && *variable == '/' ? variable : "/tmp");
	char *scratch = xasprintf("%s/agentd-selftest-XXXXXX", folder);

	if (mkdtemp(scratch) == NULL)
		fatal("cannot make a folder in %s: %m; set TMPDIR to another",
		    folder);
	free(folder);
	return scratch;
}

int
ctl_selftest(struct ctl *ctl)
{
	static const int watched[] = { SIGCHLD, SIGHUP, SIGINT, SIGQUIT,
		SIGTERM };
	static struct selftest test;
	sigset_t signals, before;
	int status;
	pid_t pid;

	test.ctl = ctl;
	ctl->settings.keep_project = true;
	settings_load(&ctl->settings, &ctl->places, &test.conf);
	exposure_check_mounts(&ctl->places, &ctl->settings, &test.conf);
	sigemptyset(&signals);
	for (size_t i = 0; i < NITEMS(watched); i++)
		sigaddset(&signals, watched[i]);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &signals, &before);
	test.scratch = make_scratch();
	if ((pid = selftest_fork()) == 0) {
		sigprocmask(SIG_SETMASK, &before, NULL);
		exit(run_test(&test));
	}
	status = supervise(pid, &signals);
	remove_scratch(ctl, test.scratch);
	free(test.scratch);
	if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
		fatal(
		    "the test did not finish in %d seconds", DEADLINE_SECONDS);
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) :
				     WEXITSTATUS(status);
}
