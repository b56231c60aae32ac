/*
 * agentd-runner: PID 1 of the sandbox.  It runs the file tools and commands
 * that come over its standard input, and exits when that closes.  Under the
 * name agentd-job it is the command that controls background jobs.  With the
 * word "connect" it carries ssh through the proxy.
 */
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "imsg/channel.h"
#include "sandbox/command.h"
#include "sandbox/read_only.h"
#include "tool-proc/runner/connect.h"
#include "tool-proc/runner/jobctl.h"
#include "tool-proc/runner/proxy.h"
#include "tool-proc/runner/runner.h"

enum phase {
	PHASE_STARTING, /* not yet confined: only runner_setup may come */
	PHASE_IDLE,    /* no call is under way, though background jobs may be */
	PHASE_READING, /* calls of the class read are; more may join them */
	PHASE_RUNNING, /* a command is; a write never outlasts its handler */
	PHASE_SERVING  /* an MCP server is running, and there are no calls */
};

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
		if (runner->server != NULL &&
		    server_reaped(runner->server, pid, status))
			runner->server = NULL;
		for (size_t i = 0; i < NITEMS(runner->calls); i++)
			worker_reaped(&runner->calls[i].worker, pid);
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
	runner->proxy =
	    proxy_start(runner->loop, setup->runner_setup.proxy, &environment);
	listening_init(&runner->listening, runner->loop, runner->proxy);
	spawn_environment(&runner->jobs.spawner, buf_str(&environment),
	    (struct str){ runner->program, (size_t)(slash - runner->program) });
	buf_free(&environment);
}

static void
on_setup(void *context, const struct imsg *setup)
{
	struct runner *runner = context;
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
	buf_add_text(&runner->project_path, project);
	spawner->project = runner->project_path.ptr;
	buf_set(&spawner->mounts, setup->runner_setup.mounts);
	if (setup->runner_setup.folder.len > 0)
		spawner->folder = str_dup(setup->runner_setup.folder);
	runner_environment(runner, setup);
	loop_send(runner->loop,
	    IMSG(runner_hello, .version = RUNNER_VERSION, .uid = getuid(),
		.gid = getgid(), .memory_by = spawner->quota.memory_by,
		.processes_by = spawner->quota.processes_by,
		.cpus_by = spawner->quota.cpus_by,
		.can_read_only = read_only_is_possible(),
		.shell = str_from(spawner->shell)));
}

static void
on_run(void *runner, const struct imsg *message)
{
	calls_start(runner, message);
}

static void
on_cancel(void *runner, const struct imsg *message)
{
	calls_cancel(runner, message->cancel.id);
}

static void
on_stream(void *context, const struct imsg *message)
{
	struct runner *runner = context;

	if (!proxy_message(runner->proxy, message))
		fatal("agentd-tool sent %s: no stream expects it",
		    imsg_name(message->type));
}

static void
on_port_forward(void *context, const struct imsg *message)
{
	proxy_forward(((struct runner *)context)->proxy, message);
}

static void
on_server_start(void *context, const struct imsg *message)
{
	struct runner *runner = context;

	runner->server =
	    server_start(&runner->jobs, message->server_start.words);
}

/* It may cross server_ended. */
static void
on_server_data(void *context, const struct imsg *message)
{
	struct runner *runner = context;

	if (runner->server != NULL)
		server_feed(runner->server, message->server_data.bytes);
}

/* clang-format off */
static const struct handler handlers[MSG_COUNT] = {
	[MSG_runner_setup] = { on_setup, IN(PHASE_STARTING), ONCE },
	[MSG_run] = { on_run, IN(PHASE_IDLE) | IN(PHASE_READING), MANY },
	[MSG_cancel] = { on_cancel, ANY_PHASE, MANY },
	[MSG_server_start] = { on_server_start, IN(PHASE_IDLE), MANY },
	[MSG_server_data] = { on_server_data, IN(PHASE_IDLE) | IN(PHASE_SERVING), MANY },
	[MSG_port_forward] = { on_port_forward, IN(PHASE_IDLE) | IN(PHASE_READING) | IN(PHASE_RUNNING) | IN(PHASE_SERVING), MANY },
	[MSG_stream_open] = { on_stream, IN(PHASE_IDLE) | IN(PHASE_READING) | IN(PHASE_RUNNING) | IN(PHASE_SERVING), MANY },
	[MSG_stream_ready] = { on_stream, IN(PHASE_IDLE) | IN(PHASE_READING) | IN(PHASE_RUNNING) | IN(PHASE_SERVING), MANY },
	[MSG_stream_data] = { on_stream, IN(PHASE_IDLE) | IN(PHASE_READING) | IN(PHASE_RUNNING) | IN(PHASE_SERVING), MANY },
	[MSG_stream_credit] = { on_stream, IN(PHASE_IDLE) | IN(PHASE_READING) | IN(PHASE_RUNNING) | IN(PHASE_SERVING), MANY },
	[MSG_stream_close] = { on_stream, IN(PHASE_IDLE) | IN(PHASE_READING) | IN(PHASE_RUNNING) | IN(PHASE_SERVING), MANY },
};
/* clang-format on */

static enum phase
runner_phase(const struct runner *runner)
{
	const struct tool_spec *running = calls_running(runner);

	if (runner->project == -1)
		return PHASE_STARTING;
	if (runner->server != NULL)
		return PHASE_SERVING;
	if (running == NULL)
		return PHASE_IDLE;
	return running->class == CLASS_READ ? PHASE_READING : PHASE_RUNNING;
}

/* The one message that may come ONCE ends its own phase, so none is counted. */
static void
runner_handle(void *runner, const struct imsg *message)
{
	const struct handler *row = &handlers[message->type];

	if ((row->phases & IN(runner_phase(runner))) == 0)
		fatal("agentd-tool sent %s: out of order",
		    imsg_name(message->type));
	row->run(runner, message);
}

int
main(int argc, char **argv)
{
	struct runner runner = { .program = argv[0], .project = -1 };

	if (strcmp(program_invocation_short_name, "agentd-job") == 0)
		return jobctl_main(argc, argv);
	if (argc == 4 && strcmp(argv[1], "connect") == 0)
		return connect_main(argv[2], argv[3]);
	/* It kills processes that it finds in /proc: never the host's. */
	if (getpid() != 1)
		fatal("runs only as PID 1 of agentd's sandbox");
	closefrom(STDERR_FILENO + 1);
	runner.loop = loop_open(runner_handle, &runner);
	calls_init(&runner);
	runner_watch_children(&runner);
	loop_run(runner.loop);
}
