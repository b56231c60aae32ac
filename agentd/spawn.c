/* Wire the processes together and start each with only what it needs. */
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agentd/servers.h"
#include "agentd/sessions.h"
#include "agentd/spawn.h"
#include "agentd/toolchains.h"
#include "imsg/child.h"
#include "lib/base/secret.h"

#define FIRST_FREE_FD (CHILD_HOLD_FD + 1)
#define TOKEN_BYTES 24
#define GIT_ENVIRONMENT_MAX (32 * KIB)

/* Who has a channel to whom.  Each pair is listed once. */
static const unsigned links[PROC_COUNT] = {
	[PROC_AGENTD] = P_CHILDREN | P(MARKDOWN) | P_MCP,
	[PROC_AUDIT] = P_CHILDREN & ~P(AUDIT),
	[PROC_POLICY] = P(LLM) | P(TOOL) | P(TREE) | P(DIAL) | P(WEB) |
	    P(BROKER) | P(SHELL) | P(CONF) | P(SCHEMA) | P_MCP,
	[PROC_TREE] = P(TOOL) | P(DIFF) | P(DOOR),
	[PROC_DIAL] = P(LLM) | P(TOOL) | P(WEB) | P(BROKER) | P_MCP,
	[PROC_TOOL] = P(MCP_TOOL),
	[PROC_WEB] = P(HTML),
	[PROC_MCP] = P(MCP_TOOL), /* of the same server */
};

/*
 * The first request needs none of these, and would compete with them.  It needs
 * agentd-tree, which holds back only its work on the workspace.
 */
#define P_LATE (P(TOOL) | P(WEB) | P(DIFF) | P(HTML) | P(SCHEMA) | P_MCP)

/* What the processes of one job are started with. */
struct plan {
	const struct launch *launch;
	struct server servers[SERVERS_MAX];
	char *token;
	char *hash_key;
	struct str toolchains;
	int hold; /* a pipe that hangs up when the late ones may run; or -1 */
	int fds[PEER_COUNT][PEER_COUNT]; /* [owner][peer] */
	uint64_t peers[PEER_COUNT];
};

/* A server's two processes know each other by their kinds. */
static void
attach(struct plan *plan, enum proc_id owner, enum proc_id peer, int fd)
{
	if (owner >= PROC_COUNT)
		peer = proc_kind(peer);
	plan->fds[owner][peer] = fd;
	plan->peers[owner] |= PEER_BIT(peer);
}

static bool
are_linked(const struct plan *plan, enum proc_id a, enum proc_id b)
{
	if ((links[proc_kind(a)] & PROC_BIT(proc_kind(b))) == 0)
		return false;
	if (a >= PROC_COUNT)
		return proc_server(a) == proc_server(b);
	/* agentd-tool tells a server's sandbox where the workspace is. */
	return a != PROC_TOOL ||
	    plan->servers[proc_server(b)].conf->project != ACCESS_NONE;
}

static void
wire(struct plan *plan, uint64_t present)
{
	for (enum proc_id a = 0; a < PEER_COUNT; a++)
		for (enum proc_id b = 0; b < PEER_COUNT; b++) {
			int pair[2];

			if ((present & PEER_BIT(a)) == 0 ||
			    (present & PEER_BIT(b)) == 0 ||
			    !are_linked(plan, a, b))
				continue;
			if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0,
				pair) < 0)
				fatal("cannot make a channel: %m");
			attach(plan, a, b, pair[0]);
			attach(plan, b, a, pair[1]);
		}
}

/*
 * Leave /dev/null, the pipe as standard error, the channels, and no more but
 * hold, at CHILD_HOLD_FD.  A helper's one channel is its standard input.
 */
static void
arrange_descriptors(
    const struct plan *plan, enum proc_id id, int said, int hold)
{
	int wanted[FIRST_FREE_FD];
	unsigned unwanted = 0; /* the first that may still be open */

	wanted[STDIN_FILENO] = wanted[STDOUT_FILENO] =
	    open("/dev/null", O_RDWR);
	wanted[STDERR_FILENO] = said;
	wanted[CHILD_HOLD_FD] = hold;
	if (wanted[STDIN_FILENO] < 0)
		fatal("/dev/null: %m");
	for (enum proc_id peer = 0; peer < PEER_COUNT; peer++)
		wanted[CHILD_FD_BASE + peer] =
		    (plan->peers[id] & PEER_BIT(peer)) != 0 ?
		    plan->fds[id][peer] :
		    -1;
	if ((P_HELPERS & PEER_BIT(id)) != 0) {
		wanted[STDIN_FILENO] = plan->fds[id][proc_client(id)];
		wanted[CHILD_FD_BASE + proc_client(id)] = -1;
	}
	for (int fd = 0; fd < FIRST_FREE_FD; fd++)
		if (wanted[fd] >= 0 &&
		    (wanted[fd] = fcntl(wanted[fd], F_DUPFD, FIRST_FREE_FD)) <
			0)
			fatal("cannot copy a descriptor: %m");
	for (unsigned fd = 0; fd < FIRST_FREE_FD; fd++) {
		if (wanted[fd] < 0)
			continue;
		if (dup2(wanted[fd], (int)fd) < 0 ||
		    (unwanted < fd && close_range(unwanted, fd - 1, 0) < 0))
			fatal("cannot arrange descriptors: %m");
		unwanted = fd + 1;
	}
	if (close_range(unwanted, ~0U, 0) < 0)
		fatal("cannot close descriptors: %m");
}

/*
 * This is still the supervisor's copy: it reads nothing, and handles nothing.
 */
static void
hold_back(enum proc_id id)
{
	struct sigaction action;

	for (int number = 1; number < SIGRTMIN; number++)
		if (sigaction(number, NULL, &action) == 0 &&
		    action.sa_handler != SIG_DFL &&
		    action.sa_handler != SIG_IGN)
			signal(number, SIG_DFL);
	prctl(PR_SET_NAME, proc_name(id));
	child_hold_back();
}

/* When we die, tree, its door and audit get to finish what they are writing. */
_Noreturn static void
become(char *path, enum proc_id id, pid_t parent, bool is_held)
{
	int farewell = id == PROC_TREE || id == PROC_DOOR || id == PROC_AUDIT ?
	    SIGTERM :
	    SIGKILL;
	char *arguments[] = { path, NULL }, *environment[] = { NULL };
	sigset_t none;

	if (setsid() < 0 || chdir("/") < 0 ||
	    prctl(PR_SET_PDEATHSIG, farewell) < 0)
		fatal("cannot detach %s: %m", proc_name(id));
	if (getppid() != parent)
		_exit(STATUS_PEER);
	if (is_held)
		hold_back(id);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	execve(path, arguments, environment);
	fatal("cannot run %s: %m", path);
}

static bool
is_late(enum proc_id id)
{
	return (P_LATE & PROC_BIT(proc_kind(id))) != 0;
}

static void
spawn(struct children *children, const struct plan *plan, enum proc_id id)
{
	char *path =
	    xasprintf("%s/%s", plan->launch->places->libexec, proc_name(id));
	struct child *child = &children->each[id];
	int said[2], hold = is_late(id) || id == PROC_TREE ? plan->hold : -1;
	pid_t parent = getpid();

	*child = (struct child){ .all = children };
	if (id >= PROC_COUNT)
		child->server =
		    xstrdup(plan->servers[proc_server(id)].conf->name);
	if (pipe2(said, O_CLOEXEC) < 0 || (child->pid = fork()) < 0)
		fatal("cannot start %s: %m", proc_name(id));
	if (child->pid == 0) {
		fatal_hook = NULL;
		arrange_descriptors(plan, id, said[1], hold);
		become(path, id, parent, is_late(id) && hold >= 0);
	}
	free(path);
	close(said[1]);
	for (enum proc_id peer = 0; peer < PEER_COUNT; peer++)
		if ((plan->peers[id] & PEER_BIT(peer)) != 0)
			close(plan->fds[id][peer]);
	if ((child->pidfd = (int)syscall(SYS_pidfd_open, child->pid, 0)) < 0)
		fatal("cannot watch %s: %m", proc_name(id));
	children_listen(child, said[0]);
}

static struct str
only_for(enum proc_id id, unsigned procs, struct str value)
{
	return (procs & PROC_BIT(proc_kind(id))) != 0 ? value : STR("");
}

static void
send_statements(struct hub *hub, enum proc_id id, const struct plan *plan)
{
	const struct conf *conf = plan->launch->conf;

	for (size_t i = 0; conf != NULL && i < conf->statement_count; i++) {
		const struct conf_statement *line = &conf->statements[i];

		if (id < PROC_COUNT ?
			(line->needed_by & PROC_BIT(id)) != 0 :
			servers_need(&plan->servers[proc_server(id)],
			    proc_kind(id), line))
			SEND(hub, id, statement, .layer = line->layer,
			    .line = line->line, .file = str_from(line->file),
			    .text = str_from(line->text));
	}
}

/* The variables that change git's effective configuration. */
static void
environment_for_git(struct buf *out)
{
	for (char **entry = environ; *entry != NULL; entry++) {
		struct str variable = str_from(*entry);

		if (str_starts(variable, "HOME=") ||
		    str_starts(variable, "XDG_") ||
		    str_starts(variable, "GIT_CONFIG"))
			buf_add(out, variable.ptr, variable.len + 1);
	}
	if (out->len > GIT_ENVIRONMENT_MAX)
		fatal_status(STATUS_USAGE,
		    "git's variables take more than %zu KiB",
		    GIT_ENVIRONMENT_MAX / KIB);
}

static void
send_setup(struct hub *hub, enum proc_id id, const struct plan *plan)
{
	const struct launch *launch = plan->launch;
	const struct places *places = launch->places;
	const char *workspaces = places->workspaces,
		   *home = places->private_home;
	unsigned launchers = P(TOOL) | P(MCP_TOOL);
	struct buf environment = { 0 };

	if ((launchers & PROC_BIT(proc_kind(id))) != 0)
		environment_for_engine(&environment, launch);
	else if (id == PROC_TREE)
		environment_for_git(&environment);
	if (id >= PROC_COUNT) {
		home = plan->servers[proc_server(id)].home;
		if (launch->job == JOB_MCP)
			workspaces = plan->servers[proc_server(id)].stand_in;
	}
	SEND(hub, id, setup, .job = launch->job, .flags = launch->flags,
	    .peers = plan->peers[id], .session = str_from(launch->session),
	    .project = str_from(places->project),
	    .home = str_from(places->home),
	    .store = only_for(id, launch->job == JOB_CHECK ? 0 : P(TREE),
		str_from(places->store)),
	    .workspaces =
		only_for(id, launch->job == JOB_CHECK ? 0 : P(TREE) | launchers,
		    str_from(workspaces)),
	    .folder = str_from(places->folder),
	    .state = only_for(id, launchers, str_from(places->state)),
	    .private_home = only_for(id, launchers, str_from(home)),
	    .toolchains = only_for(id, launchers | P(LLM), plan->toolchains),
	    .libexec =
		only_for(id, launchers | P(TREE), str_from(places->libexec)),
	    .environment = buf_str(&environment),
	    .token = only_for(
		id, P(TOOL) | P(BROKER) | P_MCP, str_from(plan->token)),
	    .hash_key = only_for(
		id, P(POLICY) | P(LLM) | P(BROKER), str_from(plan->hash_key)));
	buf_free(&environment);
	send_statements(hub, id, plan);
	SEND(hub, id, start, 0);
}

/* Add the helpers that these processes need for this job. */
static unsigned
with_helpers(const struct launch *launch)
{
	char *conf = xasprintf("%s/%s",
	    launch->places->project != NULL ? launch->places->project : "",
	    CONF_PROJECT_FILE);
	unsigned procs = launch->procs;
	struct stat status;

	if ((procs & P(TREE)) != 0)
		procs |= P(DIFF) | P(DOOR);
	if ((procs & P(WEB)) != 0)
		procs |= P(HTML);
	if ((procs & P(POLICY)) != 0)
		procs |= P(SHELL) | (lstat(conf, &status) == 0 ? P(CONF) : 0);
	free(conf);
	return procs;
}

static void
introduce(struct hub *hub, const struct plan *plan, enum proc_id id)
{
	if ((P_HELPERS & PEER_BIT(id)) != 0)
		return;
	channel_open(hub, id, plan->fds[PROC_AGENTD][id]);
	send_setup(hub, id, plan);
}

static void
start_each(struct children *children, const struct plan *plan, uint64_t procs,
    bool late)
{
	for (enum proc_id id = 0; id < PEER_COUNT; id++)
		if ((procs & PEER_BIT(id)) != 0 && is_late(id) == late) {
			spawn(children, plan, id);
			introduce(children->hub, plan, id);
		}
}

/* At a terminal the user types first, so there nothing is held back. */
static int
open_hold(struct children *children, const struct launch *launch)
{
	int ends[2];

	if ((launch->procs & P(LLM)) == 0 ||
	    (launch->flags & FLAG_INTERACTIVE) != 0)
		return -1;
	if (pipe2(ends, O_CLOEXEC) < 0)
		fatal("cannot make a pipe: %m");
	children->holding = true;
	children->hold = ends[1];
	return ends[0];
}

void
children_start(
    struct children *children, struct hub *hub, const struct launch *launch)
{
	struct plan plan = { .launch = launch,
		.token = random_hex(TOKEN_BYTES),
		.hash_key = random_hex(SECRET_KEY_BYTES / 2),
		.hold = open_hold(children, launch) };
	uint64_t procs =
	    with_helpers(launch) | servers_load(plan.servers, launch);

	children->hub = hub;
	signal(SIGCHLD, SIG_DFL);
	wire(&plan, P(AGENTD) | procs | launch->absent);
	for (enum proc_id id = 0; id < PROC_COUNT; id++)
		memcpy(
		    children->fds[id], plan.fds[id], sizeof(children->fds[id]));
	/* All the rest happens while agentd-llm loads its libraries. */
	if ((procs & P(LLM)) != 0)
		spawn(children, &plan, PROC_LLM);
	start_each(children, &plan, procs & ~(uint64_t)P(LLM), false);
	if ((procs & P(TOOL)) != 0 || launch->job == JOB_MCP)
		toolchains_find(
		    &children->toolchains, launch->places, launch->conf);
	plan.toolchains = buf_str(&children->toolchains);
	if ((procs & P(LLM)) != 0)
		introduce(hub, &plan, PROC_LLM);
	start_each(children, &plan, procs, true);
	servers_announce(plan.servers, hub);
	if (plan.hold >= 0)
		close(plan.hold);
	free(plan.token);
	free(plan.hash_key);
}
