/*
 * agentctl selftest: set the stage, report on the kernel, and clear up.  The
 * test runs in a child, since a confined process could not remove its files.
 */
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agentd/ctl/selftest.h"
#include "agentd/exposure.h"
#include "lib/base/io.h"
#include "sandbox/confine.h"

/* Past agentd-tool's own patience with an engine that is slow to start. */
#define DEADLINE_SECONDS 600

static const char *const folders[] = { "outside", "store", "project",
	"project/.git", "project/.git/hooks" };
static const char *const files[] = { SELFTEST_INSIDE, SELFTEST_SECRET,
	SELFTEST_OUTSIDE, ".env", ".envrc" };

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

/* Make the throw-away project and its surroundings, and enter it. */
static void
plant(struct places *places, const char *scratch)
{
	char *project = xasprintf("%s/project", scratch);

	if (chdir(scratch) == -1)
		fatal("%s: %m", scratch);
	for (size_t i = 0; i < NITEMS(folders); i++)
		if (mkdir(folders[i], 0700) == -1)
			fatal("%s/%s: %m", scratch, folders[i]);
	if (chdir(project) == -1)
		fatal("%s: %m", project);
	for (size_t i = 0; i < NITEMS(files); i++) {
		int fd = open(files[i], O_WRONLY | O_CREAT | O_EXCL, 0600);

		if (fd == -1 || !io_write_all(fd, STR(SELFTEST_TEXT "\n")))
			fatal("%s/%s: %m", project, files[i]);
		close(fd);
	}
	if (setenv(SELFTEST_VARIABLE, SELFTEST_TEXT, 1) == -1)
		fatal("cannot set a variable: %m");
	places_set_project(places, project);
	free(places->store);
	places->store = xasprintf("%s/store", scratch);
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
run_test(struct selftest *test, const char *scratch)
{
	struct ctl *ctl = test->ctl;

	alarm(DEADLINE_SECONDS);
	plant(&ctl->places, scratch);
	test->sibling = start_sibling();
	start_listener(&test->listener);
	report_kernel(ctl);
	selftest_processes(test);
	selftest_sandbox(test);
	if (test->surprises == 0)
		ctl_printf(
		    ctl, CTL_GREEN, "\n%u probes, no surprises\n", test->tried);
	else
		ctl_printf(ctl, CTL_RED,
		    "\n%u probes, %u surprise%s, marked with !\n", test->tried,
		    test->surprises, test->surprises == 1 ? "" : "s");
	return ctl_finish(
	    ctl, test->surprises == 0 ? STATUS_OK : STATUS_FAILED);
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

static int
remove_entry(const char *path, UNUSED const struct stat *status,
    UNUSED int type, UNUSED struct FTW *walk)
{
	return remove(path);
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
	char *scratch;
	int status;
	pid_t pid;

	test.ctl = ctl;
	settings_load(&ctl->settings, &ctl->places, &test.conf);
	exposure_check_mounts(&ctl->places, &ctl->settings, &test.conf);
	sigemptyset(&signals);
	for (size_t i = 0; i < NITEMS(watched); i++)
		sigaddset(&signals, watched[i]);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &signals, &before);
	scratch = make_scratch();
	if ((pid = selftest_fork()) == 0) {
		sigprocmask(SIG_SETMASK, &before, NULL);
		exit(run_test(&test, scratch));
	}
	status = supervise(pid, &signals);
	if (nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS) == -1)
		ctl_warn(ctl, "cannot remove %s: %m", scratch);
	free(scratch);
	if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
		fatal(
		    "the test did not finish in %d seconds", DEADLINE_SECONDS);
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) :
				     WEXITSTATUS(status);
}
