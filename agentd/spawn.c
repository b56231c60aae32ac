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

#include "agentd/sessions.h"
#include "agentd/spawn.h"
#include "agentd/toolchains.h"
#include "imsg/child.h"
#include "lib/base/secret.h"

#define FIRST_FREE_FD (CHILD_FD_BASE + PROC_COUNT)
#define TOKEN_BYTES 24

/* Who has a channel to whom.  Each pair is listed once. */
static const unsigned links[PROC_COUNT] = {
	[PROC_AGENTD] = P_CHILDREN | P(MARKDOWN),
	[PROC_AUDIT] = P_CHILDREN & ~P(AUDIT),
	[PROC_POLICY] = P(LLM) | P(TOOL) | P(TREE) | P(DIAL) | P(WEB) |
	    P(BROKER) | P(SHELL) | P(CONF),
	[PROC_TREE] = P(TOOL) | P(DIFF) | P(GIT) | P(DOOR),
	[PROC_DIAL] = P(LLM) | P(TOOL) | P(WEB) | P(BROKER),
	[PROC_WEB] = P(HTML),
};

/* Those that the first request needs start first, the slowest of them leading.
 */
static const enum proc_id order[] = { PROC_LLM, PROC_AUDIT, PROC_TREE,
	PROC_POLICY, PROC_DOOR, PROC_GIT, PROC_CONF, PROC_DIAL, PROC_BROKER,
	PROC_TOOL, PROC_WEB, PROC_SHELL, PROC_DIFF, PROC_MARKDOWN, PROC_HTML };

struct wiring {
	int fds[PROC_COUNT][PROC_COUNT]; /* [owner][peer] */
	unsigned peers[PROC_COUNT];
};

static void
wire(struct wiring *wiring, unsigned present)
{
	for (enum proc_id a = 0; a < PROC_COUNT; a++)
		for (enum proc_id b = 0; b < PROC_COUNT; b++) {
			int pair[2];

			if ((present & PROC_BIT(a)) == 0 ||
			    (present & links[a] & PROC_BIT(b)) == 0)
				continue;
			if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0,
				pair) < 0)
				fatal("cannot make a channel: %m");
			wiring->fds[a][b] = pair[0];
			wiring->fds[b][a] = pair[1];
			wiring->peers[a] |= PROC_BIT(b);
			wiring->peers[b] |= PROC_BIT(a);
		}
}

/*
 * Leave /dev/null, the pipe as standard error, the channels, and no more.  A
 * helper's one channel is its standard input.
 */
static void
arrange_descriptors(const struct wiring *wiring, enum proc_id id, int said)
{
	int wanted[FIRST_FREE_FD];

	wanted[STDIN_FILENO] = wanted[STDOUT_FILENO] =
	    open("/dev/null", O_RDWR);
	wanted[STDERR_FILENO] = said;
	if (wanted[STDIN_FILENO] < 0)
		fatal("/dev/null: %m");
	for (enum proc_id peer = 0; peer < PROC_COUNT; peer++)
		wanted[CHILD_FD_BASE + peer] =
		    (wiring->peers[id] & PROC_BIT(peer)) != 0 ?
		    wiring->fds[id][peer] :
		    -1;
	if ((P_HELPERS & PROC_BIT(id)) != 0) {
		wanted[STDIN_FILENO] = wiring->fds[id][proc_client(id)];
		wanted[CHILD_FD_BASE + proc_client(id)] = -1;
	}
	for (int fd = 0; fd < FIRST_FREE_FD; fd++)
		if (wanted[fd] >= 0 &&
		    (wanted[fd] = fcntl(wanted[fd], F_DUPFD, FIRST_FREE_FD)) <
			0)
			fatal("cannot copy a descriptor: %m");
	for (int fd = 0; fd < FIRST_FREE_FD; fd++)
		if (wanted[fd] < 0)
			close(fd);
		else if (dup2(wanted[fd], fd) < 0)
			fatal("cannot copy a descriptor: %m");
	if (close_range(FIRST_FREE_FD, ~0U, 0) < 0)
		fatal("cannot close descriptors: %m");
}

/* When we die, tree and audit get to finish what they are writing. */
_Noreturn static void
become(char *path, enum proc_id id, pid_t parent)
{
	int farewell = id == PROC_TREE || id == PROC_AUDIT ? SIGTERM : SIGKILL;
	char *arguments[] = { path, NULL }, *environment[] = { NULL };
	sigset_t none;

	if (setsid() < 0 || chdir("/") < 0 ||
	    prctl(PR_SET_PDEATHSIG, farewell) < 0)
		fatal("cannot detach %s: %m", proc_name(id));
	if (getppid() != parent)
		_exit(STATUS_PEER);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	execve(path, arguments, environment);
	fatal("cannot run %s: %m", path);
}

static void
spawn(struct child *child, const struct wiring *wiring, enum proc_id id,
    const char *libexec)
{
	char *path = xasprintf("%s/%s", libexec, proc_name(id));
	pid_t parent = getpid();
	int said[2];

	if (pipe2(said, O_CLOEXEC) < 0 || (child->pid = fork()) < 0)
		fatal("cannot start %s: %m", proc_name(id));
	if (child->pid == 0) {
		fatal_hook = NULL;
		arrange_descriptors(wiring, id, said[1]);
		become(path, id, parent);
	}
	free(path);
	close(said[1]);
	for (enum proc_id peer = 0; peer < PROC_COUNT; peer++)
		if ((wiring->peers[id] & PROC_BIT(peer)) != 0)
			close(wiring->fds[id][peer]);
	if ((child->pidfd = (int)syscall(SYS_pidfd_open, child->pid, 0)) < 0)
		fatal("cannot watch %s: %m", proc_name(id));
	children_listen(child, said[0]);
}

static struct str
only_for(enum proc_id id, unsigned procs, struct str value)
{
	return (procs & PROC_BIT(id)) != 0 ? value : STR("");
}

static void
send_statements(struct hub *hub, enum proc_id id, const struct conf *conf)
{
	for (size_t i = 0; conf != NULL && i < conf->statement_count; i++) {
		const struct conf_statement *line = &conf->statements[i];

		if ((line->needed_by & PROC_BIT(id)) != 0)
			SEND(hub, id, statement, .layer = line->layer,
			    .line = line->line, .file = str_from(line->file),
			    .text = str_from(line->text));
	}
}

static void
send_setup(struct hub *hub, enum proc_id id, unsigned peers,
    const struct launch *launch, const char *token, const char *hash_key,
    struct str toolchains)
{
	const struct places *places = launch->places;
	struct buf environment = { 0 };

	if (id == PROC_TOOL)
		environment_for_engine(&environment, launch);
	SEND(hub, id, setup, .job = launch->job, .flags = launch->flags,
	    .peers = peers, .session = str_from(launch->session),
	    .project = str_from(places->project),
	    .home = str_from(places->home),
	    .store = only_for(id, launch->job == JOB_CHECK ? 0 : P(TREE),
		str_from(places->store)),
	    .workspaces =
		only_for(id, launch->job == JOB_CHECK ? 0 : P(TREE) | P(TOOL),
		    str_from(places->workspaces)),
	    .folder = str_from(places->folder),
	    .state = only_for(id, P(TOOL), str_from(places->state)),
	    .private_home =
		only_for(id, P(TOOL), str_from(places->private_home)),
	    .toolchains = only_for(id, P(TOOL) | P(LLM), toolchains),
	    .libexec = only_for(id, P(TOOL), str_from(places->libexec)),
	    .environment = buf_str(&environment),
	    .token = only_for(id, P(TOOL) | P(BROKER), str_from(token)),
	    .hash_key = only_for(
		id, P(POLICY) | P(LLM) | P(BROKER), str_from(hash_key)));
	buf_free(&environment);
	send_statements(hub, id, launch->conf);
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
		procs |= P(DIFF) | P(GIT);
	if ((procs & P(WEB)) != 0)
		procs |= P(HTML);
	if ((procs & P(POLICY)) != 0)
		procs |= P(SHELL) | (lstat(conf, &status) == 0 ? P(CONF) : 0);
	free(conf);
	return procs;
}

void
children_start(
    struct children *children, struct hub *hub, const struct launch *launch)
{
	char *token = random_hex(TOKEN_BYTES);
	char *hash_key = random_hex(SECRET_KEY_BYTES / 2);
	unsigned procs = with_helpers(launch);
	struct wiring wiring = { 0 };

	children->hub = hub;
	if ((procs & P(TOOL)) != 0)
		toolchains_find(
		    &children->toolchains, launch->places, launch->conf);
	signal(SIGCHLD, SIG_DFL);
	wire(&wiring, P(AGENTD) | procs | launch->absent);
	memcpy(children->fds, wiring.fds, sizeof(wiring.fds));
	for (size_t i = 0; i < NITEMS(order); i++) {
		enum proc_id id = order[i];

		if ((procs & PROC_BIT(id)) == 0)
			continue;
		children->each[id] = (struct child){ .all = children };
		spawn(
		    &children->each[id], &wiring, id, launch->places->libexec);
		if ((P_HELPERS & PROC_BIT(id)) != 0)
			continue;
		channel_open(hub, id, wiring.fds[PROC_AGENTD][id]);
		send_setup(hub, id, wiring.peers[id], launch, token, hash_key,
		    buf_str(&children->toolchains));
	}
	free(token);
	free(hash_key);
}
