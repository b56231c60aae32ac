/*
 * agentd-runner: PID 1 of the sandbox.  It runs the file tools and commands
 * that come over its standard input, and exits when that closes.  Under the
 * name agentd-job it is the command that controls background jobs.
 */
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "sandbox/command.h"
#include "tool-proc/runner/jobctl.h"
#include "tool-proc/runner/proxy.h"
#include "tool-proc/runner/runner.h"

static void
runner_reap(void *context, short revents UNUSED)
{
	struct runner *runner = context;
	struct signalfd_siginfo signal;
	int status;
	pid_t pid;

	if (read(runner->children.fd, &signal, sizeof(signal)) == -1)
		return;
	while ((pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
		if (WIFSTOPPED(status))
			continue;
		jobs_reaped(&runner->jobs, pid, status);
		worker_reaped(&runner->worker, pid);
	}
	if (pid == -1 && errno == ECHILD)
		jobs_idle(&runner->jobs);
}

/* No signal is handled or left ignored: commands start with the defaults. */
static void
runner_watch_children(struct runner *runner)
{
	static const uint64_t default_action[4];
	sigset_t signals;
	int fd;

	sigfillset(&signals);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	/* libc refuses to touch its own two, which make(1) leaves ignored. */
	for (int number = 1; number < NSIG; number++)
		syscall(SYS_rt_sigaction, number, default_action, NULL,
		    sizeof(uint64_t));
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	if ((fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK)) == -1)
		fatal("signalfd: %m");
	runner->children = (struct watch){ .fd = fd,
		.events = POLLIN,
		.ready = runner_reap,
		.context = runner };
	loop_watch(runner->loop, &runner->children);
}

static void
runner_environment(struct runner *runner, const struct imsg *setup)
{
	const char *slash = strrchr(runner->program, '/');
	struct buf environment = { 0 };

	if (slash == NULL)
		fatal("must be started by its full path");
	buf_add_str(&environment, setup->runner_setup.environment);
	jobctl_listen(&runner->jobs, &environment);
	if (setup->runner_setup.proxy.len > 0)
		runner->proxy = proxy_start(
		    runner->loop, setup->runner_setup.proxy, &environment);
	spawn_environment(&runner->jobs.spawner, buf_str(&environment),
	    (struct str){ runner->program, (size_t)(slash - runner->program) });
	buf_free(&environment);
}

static void
runner_setup(struct runner *runner, const struct imsg *setup)
{
	struct spawner *spawner = &runner->jobs.spawner;
	const char *project = setup->runner_setup.project.ptr;

	if (setup->runner_setup.version != RUNNER_VERSION)
		fatal(
		    "not of the same version as agentd-tool; install agentd again");
	spawn_init(
	    spawner, setup->runner_setup.memory, setup->runner_setup.processes);
	command_confine();
	runner->project = open(project, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (runner->project == -1 || fchdir(runner->project) == -1)
		fatal("cannot enter %s in the sandbox: %m", project);
	runner_environment(runner, setup);
	loop_send(runner->loop,
	    IMSG(runner_hello, .version = RUNNER_VERSION, .uid = getuid(),
		.gid = getgid(), .memory_by = spawner->quota.memory_by,
		.processes_by = spawner->quota.processes_by,
		.cpus_by = spawner->quota.cpus_by,
		.shell = str_from(spawner->shell)));
}

static void
runner_handle(void *context, const struct imsg *message)
{
	struct runner *runner = context;
	bool is_set_up = runner->project != -1;

	if (!is_set_up && message->type == MSG_runner_setup)
		runner_setup(runner, message);
	else if (is_set_up && message->type == MSG_run)
		call_start(runner, message);
	else if (message->type == MSG_cancel)
		call_cancel(runner);
	else if (runner->proxy == NULL ||
	    !proxy_message(runner->proxy, message))
		fatal("%s from agentd-tool is out of order",
		    imsg_name(message->type));
}

int
main(int argc, char **argv)
{
	struct runner runner = { .program = argv[0], .project = -1 };

	if (strcmp(program_invocation_short_name, "agentd-job") == 0)
		return jobctl_main(argc, argv);
	/* It kills by what it sees in /proc, which must be the sandbox alone.
	 */
	if (getpid() != 1)
		fatal("runs only as PID 1 of agentd's sandbox");
	closefrom(STDERR_FILENO + 1);
	runner.loop = loop_open(runner_handle, &runner);
	runner.jobs = (struct jobs){
		.loop = runner.loop, .answer = call_answer, .context = &runner
	};
	runner.worker = (struct worker){
		.loop = runner.loop, .answer = call_answer, .context = &runner
	};
	jobs_init(&runner.jobs);
	runner_watch_children(&runner);
	loop_run(runner.loop);
}
