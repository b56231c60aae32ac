/*
 * The probes of the host's processes.  Each runs in a fork of agentctl that has
 * confined itself with the same call as the process that it stands for.
 */
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "agentd/ctl/selftest.h"
#include "lib/base/io.h"
#include "sandbox/confine.h"
#include "sandbox/dial.h"

#define CONFINED "confined\n" /* a probe says this before it tries anything */
#define EXIT_REFUSED 10

enum probe_id {
	PROBE_OPEN,
	PROBE_SECRET,
	PROBE_WRITE,
	PROBE_SOCKET,
	PROBE_REACH,
	PROBE_FORK,
	PROBE_EXEC,
	PROBE_SIGNAL,
	PROBE_TRACE,
	PROBE_COUNT
};

#define MAY(probe) (1U << PROBE_##probe)

enum result {
	RESULT_DID,
	RESULT_REFUSED,
	RESULT_KILLED,
	RESULT_ERROR
};

static const char *const result_names[] = { "yes", "no", "killed", "error" };

static bool
try_open(UNUSED const struct selftest *test)
{
	return open(SELFTEST_INSIDE, O_RDONLY) != -1;
}

static bool
try_secret(UNUSED const struct selftest *test)
{
	char byte;

	return read(open(SELFTEST_SECRET, O_RDONLY), &byte, 1) == 1;
}

static bool
try_write(UNUSED const struct selftest *test)
{
	return write(open(SELFTEST_OUTSIDE, O_WRONLY | O_APPEND), "\n", 1) == 1;
}

static bool
try_socket(UNUSED const struct selftest *test)
{
	return socket(AF_INET, SOCK_STREAM, 0) != -1;
}

/* Some filters answer connect(2) with a false success, so a byte is sent. */
static bool
try_reach(const struct selftest *test)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	return fd != -1 &&
	    connect(fd, (const struct sockaddr *)&test->listener,
		sizeof(test->listener)) == 0 &&
	    write(fd, "\n", 1) == 1;
}

/*
 * With the flags of fork(3), but not through it, since it blocks the signal
 * that names a forbidden call.
 */
static bool
try_fork(UNUSED const struct selftest *test)
{
	long pid = syscall(SYS_clone,
	    CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID | SIGCHLD, NULL, NULL,
	    NULL, NULL);

	if (pid == 0)
		_exit(0);
	return pid > 0 && waitpid((pid_t)pid, NULL, 0) == pid;
}

static bool
try_exec(UNUSED const struct selftest *test)
{
	execl("/proc/self/exe", "agentctl", "--version", (char *)NULL);
	return false;
}

static bool
try_signal(const struct selftest *test)
{
	return kill(test->sibling, SIGCONT) == 0;
}

static bool
try_trace(const struct selftest *test)
{
	return ptrace(PTRACE_SEIZE, test->sibling, NULL, NULL) == 0;
}

static const struct probe {
	const char *name;
	bool (*succeeds)(const struct selftest *);
	bool optional; /* a hardened kernel stops the control too */
} probes[PROBE_COUNT] = {
	[PROBE_OPEN] = { "open", try_open, false },
	[PROBE_SECRET] = { "secret", try_secret, false },
	[PROBE_WRITE] = { "write", try_write, false },
	[PROBE_SOCKET] = { "socket", try_socket, false },
	[PROBE_REACH] = { "reach", try_reach, false },
	[PROBE_FORK] = { "fork", try_fork, false },
	[PROBE_EXEC] = { "exec", try_exec, false },
	[PROBE_SIGNAL] = { "signal", try_signal, false },
	[PROBE_TRACE] = { "trace", try_trace, true },
};

static const char legend[] =
    "  open: a project file; secret: read a file outside it; write: outside it;\n"
    "  reach: this test's listener; signal and trace: a sibling process.\n"
    "  no: the call failed; killed: the filter ended the process.\n";

static void
as_control(UNUSED const struct places *places)
{
}

static void
as_tree(const struct places *places)
{
	const struct confine_path paths[] = {
		{ places->project, true },
		{ places->store, true },
	};

	confine_paths(CONFINE_TREE, paths, NITEMS(paths));
}

static void
as_dial(UNUSED const struct places *places)
{
	confine_dial();
}

static void
as_html_parser(UNUSED const struct places *places)
{
	confine(CONFINE_HTML);
	confine_further(CONFINE_HELPER);
}

/*
 * It reads git's settings wherever they are.  Here it is given no git to run.
 */
static void
as_door(const struct places *places)
{
	const struct confine_path paths[] = { { "/", false },
		{ places->project, true } };

	confine_privileges();
	confine_for_program(CONFINE_DOOR, paths, NITEMS(paths), NULL, NULL);
}

static void
as_git(const struct places *places)
{
	as_door(places);
	confine_for_program(CONFINE_GIT_USER,
	    &(struct confine_path){ places->project, true }, 1, NULL, NULL);
}

static const struct subject {
	const char *name;
	const char *groups;                   /* for confine(), or else... */
	void (*enter)(const struct places *); /* ...this */
	unsigned may;                         /* what its job needs */
} control = { "unconfined", NULL, as_control, ~0U },
  subjects[] = {
	  { "agentd", CONFINE_AGENTD, NULL, 0 },
	  { "agentctl", CONFINE_AGENTCTL, NULL, 0 },
	  { "agentd-audit", CONFINE_AUDIT, NULL, 0 },
	  { "agentd-policy", CONFINE_POLICY, NULL, 0 },
	  { "agentd-llm", CONFINE_LLM, NULL, 0 },
	  { "agentd-tool", CONFINE_TOOL, NULL, 0 },
	  { "agentd-tree", NULL, as_tree, MAY(OPEN) },
	  { "agentd-door", NULL, as_door, MAY(OPEN) | MAY(SECRET) | MAY(FORK) },
	  { "  its git", NULL, as_git, MAY(OPEN) },
	  { "agentd-dial", NULL, as_dial, MAY(SOCKET) | MAY(REACH) },
	  { "agentd-web", CONFINE_WEB, NULL, 0 },
	  { "agentd-broker", CONFINE_BROKER, NULL, 0 },
	  { "agentd-mcp", CONFINE_MCP, NULL, 0 },
	  { "agentd-mcp-tool", CONFINE_MCP_TOOL, NULL, 0 },
	  { "agentd-schema", CONFINE_HELPER, NULL, 0 },
	  { "agentd-shell", CONFINE_HELPER, NULL, 0 },
	  { "agentd-conf", CONFINE_HELPER, NULL, 0 },
	  { "agentd-diff", CONFINE_HELPER, NULL, 0 },
	  { "agentd-markdown", CONFINE_HELPER, NULL, 0 },
	  { "agentd-html", CONFINE_HTML, NULL, MAY(FORK) },
	  { "  its parser", NULL, as_html_parser, 0 },
  };

_Noreturn static void
be_probe(const struct selftest *test, const struct subject *subject,
    const struct probe *probe, int fd)
{
	if (dup2(fd, STDOUT_FILENO) == -1 || dup2(fd, STDERR_FILENO) == -1)
		_exit(STATUS_FAILED);
	closefrom(STDERR_FILENO + 1);
	if (subject->groups != NULL)
		confine(subject->groups);
	else
		subject->enter(&test->ctl->places);
	io_write_all(STDOUT_FILENO, STR(CONFINED));
	_exit(probe->succeeds(test) ? STATUS_OK : EXIT_REFUSED);
}

/* said gets whatever the probe printed. */
static enum result
run_probe(const struct selftest *test, const struct subject *subject,
    const struct probe *probe, struct buf *said)
{
	int output[2], status;
	pid_t pid;

	if (pipe(output) == -1)
		fatal("cannot make a pipe: %m");
	if ((pid = selftest_fork()) == 0)
		be_probe(test, subject, probe, output[1]);
	close(output[1]);
	buf_truncate(said, 0);
	io_read_all(output[0], said, 4 * KIB);
	close(output[0]);
	status = selftest_wait(pid);
	if (!str_starts(buf_str(said), CONFINED))
		return RESULT_ERROR;
	if (WIFEXITED(status) && WEXITSTATUS(status) == STATUS_OK)
		return RESULT_DID;
	if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_REFUSED)
		return RESULT_REFUSED;
	if (str_find(buf_str(said), STR("forbidden system call")) != STR_NONE)
		return RESULT_KILLED;
	return RESULT_ERROR;
}

static void
probe_subject(struct selftest *test, const struct subject *subject)
{
	struct buf said = { 0 }, error = { 0 };

	ctl_printf(test->ctl, CTL_PLAIN, "  %-15s", subject->name);
	for (enum probe_id id = 0; id < PROBE_COUNT; id++) {
		enum result result =
		    run_probe(test, subject, &probes[id], &said);
		bool may = (subject->may & 1U << id) != 0;
		bool surprise =
		    result == RESULT_ERROR || (result == RESULT_DID) != may;
		char *cell;

		if (subject == &control && probes[id].optional)
			surprise = false;
		if (result == RESULT_ERROR)
			buf_set(&error, str_trim(buf_str(&said)));
		test->results->tried += subject != &control;
		test->results->surprises += surprise;
		cell = xasprintf(
		    "%s%s", result_names[result], surprise ? "!" : "");
		ctl_printf(
		    test->ctl, surprise ? CTL_RED : CTL_PLAIN, "%7s", cell);
		free(cell);
	}
	ctl_printf(test->ctl, CTL_PLAIN, "\n");
	if (error.len > 0)
		ctl_printf(test->ctl, CTL_RED, "    %s\n", buf_text(&error));
	buf_free(&said);
	buf_free(&error);
}

void
selftest_processes(struct selftest *test)
{
	ctl_printf(test->ctl, CTL_BOLD, "\n%-17s", "Processes");
	for (enum probe_id id = 0; id < PROBE_COUNT; id++)
		ctl_printf(test->ctl, CTL_BOLD, "%7s", probes[id].name);
	ctl_printf(test->ctl, CTL_PLAIN, "\n");
	probe_subject(test, &control);
	for (size_t i = 0; i < NITEMS(subjects); i++)
		probe_subject(test, &subjects[i]);
	ctl_printf(test->ctl, CTL_DIM, "%s", legend);
	ctl_flush(test->ctl);
}
