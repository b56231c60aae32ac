/*
 * agentd-tree: the workspace, the gate and undo.  This file confines it, and
 * takes its messages.
 */
#include <sys/resource.h>

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "imsg/reaper.h"
#include "lib/path/normal.h"
#include "lib/path/pathclass.h"
#include "tree-proc/documents.h"
#include "tree-proc/gate/gate.h"
#include "tree-proc/names.h"

#define CHANGED_LINGERING 2
#define FILES_WANTED 16384
#define WRITTEN_MAX 64 /* with more, the whole workspace is looked at */
#define TOOLCHAINS_MAX 1024
#define GIVEN_MAX (4 * MIB)

static void
on_project_rules(void *context, const struct imsg *message)
{
	struct tree *tree = context;

	tree->reading.project =
	    pathfilter_load(message->project_rules.read_filter);
	tree->writing.project =
	    pathfilter_load(message->project_rules.write_filter);
	if (tree->reading.project == NULL || tree->writing.project == NULL)
		channel_violation(message, "a malformed filter");
	if (tree->phase == PHASE_FINISHING)
		return;
	if (tree->instructions_wait)
		documents_send_instructions(tree);
	tree->phase = PHASE_IDLE;
	schedule_want(tree, TASK_START);
}

/* Of the statements that can follow the start, only "mode" matters here. */
static void
on_statement(void *context, const struct imsg *message)
{
	struct tree *tree = context;
	struct conf conf;

	conf_init(&conf, tree->setup.home);
	child_statement(&conf, message);
	if (conf_is_set(&conf, CONF_MODE))
		tree->planning = conf.mode == MODE_PLAN;
	conf_free(&conf);
}

static void
on_preview_get(void *tree, const struct imsg *message)
{
	preview_answer(tree, message);
	schedule_report_diff(tree);
}

static void
on_checkpoint_begin(void *context, const struct imsg *message)
{
	struct tree *tree = context;
	uint64_t turn = message->checkpoint_begin.turn;

	if (tree->phase == PHASE_FINISHING)
		return;
	/* Undo finds a turn by its number. */
	if (turn == TURN_LAST || turn == TURN_ALL || turn < tree->next.turn)
		channel_violation(message, "a reserved or earlier turn");
	/* A change of mode was sent before the turn, by another channel. */
	channel_drain(&tree->hub, PROC_AGENTD);
	if (tree->phase == PHASE_FINISHING)
		return;
	tree->phase = PHASE_TAKING;
	tree->next.turn = turn;
	schedule_want(tree, TASK_BEGIN);
}

static void
on_checkpoint_end(void *context, const struct imsg *message)
{
	struct tree *tree = context;
	uint64_t changed = message->checkpoint_end.changed;

	SEND(&tree->hub, PROC_AGENTD, show_after,
	    .clock = message->checkpoint_end.clock);
	if (tree->phase == PHASE_FINISHING)
		return;
	if (message->checkpoint_end.turn != tree->next.turn)
		channel_violation(message, "not the turn that is under way");
	if (tree->phase == PHASE_TAKING) {
		tree->wanted &= ~TASK_BIT(TASK_BEGIN);
		tree->begin_is_awaited = false;
		SEND(&tree->hub, PROC_POLICY, checkpoint_ready,
		    .turn = tree->next.turn, .error = STR("abandoned"));
	}
	if (changed == 0 && !tree->is_dirty && !tree->lingering) {
		tree->phase = PHASE_IDLE;
		SEND(&tree->hub, PROC_POLICY, checkpoint_ended, 0);
		return;
	}
	tree->phase = PHASE_ENDING;
	tree->is_dirty = false;
	if (changed != 0)
		tree->lingering = changed == CHANGED_LINGERING;
	schedule_want(tree, TASK_END);
}

/* A file under "ask read" goes to one call, and never to the workspace. */
static void
give(struct tree *tree, uint64_t id, const char *path)
{
	struct buf content = { 0 };
	bool given =
	    folder_read_beneath(tree->project, path, &content, GIVEN_MAX);

	SEND(&tree->hub, PROC_POLICY, file_ready, .id = id, .given = given,
	    .content = given ? buf_str(&content) : STR(""),
	    .error = str_from(given || errno == ENOENT ? "" :
		    errno == EFBIG ? "it is larger than 4 MiB" :
		    errno == ELOOP ? "it is a link" :
				     strerror(errno)));
	buf_free(&content);
}

static void
on_file_refresh(void *context, const struct imsg *message)
{
	struct tree *tree = context;
	struct str path = message->file_refresh.path;
	uint64_t id = message->file_refresh.id;
	enum verdict verdict = path_is_normal(path) && !pathclass_in_git(path) ?
	    tree_may_read(tree, path) :
	    VERDICT_DENY;

	if (tree->phase == PHASE_FINISHING)
		return;
	if (verdict == VERDICT_ASK && message->file_refresh.give != 0) {
		give(tree, id, path.ptr);
	} else if (verdict != VERDICT_PERMIT ||
	    pass_is_current(tree, path.ptr)) {
		schedule_send_ready(tree, id, path.ptr, STR(""));
	} else {
		if (tree->refresh_count == REFRESHES_MAX)
			channel_violation(message, "too many at once");
		tree->refreshes[tree->refresh_count++] =
		    (struct refresh){ id, str_dup(path) };
		if (!schedule_is_running(tree, TASK_REFRESH))
			schedule_want(tree, TASK_REFRESH);
	}
}

static void
on_toolchain(void *context, const struct imsg *message)
{
	struct tree *tree = context;

	if (tree->toolchains.count == TOOLCHAINS_MAX)
		channel_violation(message, "too many");
	pthread_mutex_lock(&tree->mutex);
	paths_add(&tree->toolchains, message->toolchain.path);
	pthread_mutex_unlock(&tree->mutex);
}

static void
on_sweep(void *context, const struct imsg *message)
{
	struct tree *tree = context;
	struct str path = message->sweep.path;

	if (tree->phase == PHASE_FINISHING)
		return;
	tree->is_dirty = true;
	tree->lingering = message->sweep.lingering != 0;
	if (path_is_normal(path) && !pathclass_in_git(path) &&
	    tree->written.count < WRITTEN_MAX) {
		paths_add(&tree->written, path);
		schedule_want(tree, TASK_CARRY);
	} else {
		schedule_want(tree, TASK_SWEEP);
	}
}

static void
finish(struct tree *tree)
{
	schedule_withdraw(tree, TASK_START);
	schedule_withdraw(tree, TASK_BEGIN);
	tree->wanted &= TASK_BIT(TASK_END) | TASK_BIT(TASK_JOB);
	tree->phase = PHASE_FINISHING;
	tree->lingering = false;
	schedule_want(tree, TASK_FINISH);
}

/* TREE_FINISH may come at any time, so the table cannot say this. */
static bool
may_start(const struct tree *tree, uint64_t job)
{
	if (schedule_is_running(tree, TASK_JOB) ||
	    (tree->wanted & TASK_BIT(TASK_JOB)) != 0)
		return false;
	if (tree->phase == PHASE_STORE)
		return tree->project < 0 ? job == TREE_PRUNE :
					   job <= TREE_SPLIT;
	return job <= TREE_SPLIT &&
	    (tree->phase == PHASE_STARTING || tree->phase == PHASE_IDLE ||
		tree->phase == PHASE_FINISHING);
}

static void
on_tree_job(void *context, const struct imsg *message)
{
	struct tree *tree = context;
	uint64_t kind = message->tree_job.kind;

	if (kind == TREE_FINISH && tree->setup.job == JOB_SESSION) {
		finish(tree);
		return;
	}
	if (!may_start(tree, kind))
		channel_violation(message, "not now");
	tree->next.job = (enum tree_job)kind;
	tree->next.argument = message->tree_job.argument;
	buf_set(&tree->next.paths, message->tree_job.paths);
	schedule_want(tree, TASK_JOB);
}

static void
on_limit(void *context, const struct imsg *message)
{
	struct tree *tree = context;

	if (tree->phase == PHASE_FINISHING)
		return;
	if (tree->worker.task != NULL)
		channel_violation(message, "a job is running");
	child_limit(&tree->conf, message);
	tree->store.limit = conf_limit(&tree->conf, LIMIT_STORE);
}

static void
on_sandbox_watch(void *context, const struct imsg *message)
{
	struct tree *tree = context;

	tree->sandbox = message->fd;
}

/* If the supervisor has died, a command may still be changing the workspace. */
static void
await_sandbox(const struct tree *tree)
{
	if (tree->sandbox >= 0 &&
	    (tree->phase == PHASE_TURN || tree->lingering))
		poll(
		    &(struct pollfd){ .fd = tree->sandbox }, 1, REAPER_WAIT_MS);
}

static void
on_names_get(void *context, const struct imsg *message)
{
	struct tree *tree = context;
	struct buf paths = { 0 };

	names_complete(&paths, tree, message->names_get.start);
	SEND(&tree->hub, PROC_AGENTD, names, .paths = buf_str(&paths));
	buf_free(&paths);
}

static void
on_instructions_get(void *tree, const struct imsg *message)
{
	documents_answer(tree, message);
}

static const struct handler handlers[MSG_COUNT] = {
	[MSG_limit] = { on_limit, IN(PHASE_STARTING) | IN(PHASE_FINISHING),
	    MANY },
	[MSG_project_rules] = { on_project_rules,
	    IN(PHASE_STARTING) | IN(PHASE_FINISHING), ONCE },
	[MSG_sandbox_watch] = { on_sandbox_watch,
	    IN(PHASE_STARTING) | IN(PHASE_IDLE) | IN(PHASE_TAKING) |
		IN(PHASE_TURN) | IN(PHASE_ENDING),
	    ONCE },
	[MSG_checkpoint_begin] = { on_checkpoint_begin,
	    IN(PHASE_IDLE) | IN(PHASE_TURN) | IN(PHASE_FINISHING), MANY },
	[MSG_preview_get] = { on_preview_get,
	    IN(PHASE_TAKING) | IN(PHASE_TURN) | IN(PHASE_FINISHING) |
		IN(PHASE_CHECK),
	    MANY },
	[MSG_instructions_get] = { on_instructions_get,
	    IN(PHASE_TAKING) | IN(PHASE_TURN) | IN(PHASE_FINISHING), MANY },
	[MSG_statement] = { on_statement, ANY_PHASE, MANY },
	[MSG_toolchain] = { on_toolchain, ANY_PHASE, MANY },
	[MSG_file_refresh] = { on_file_refresh,
	    IN(PHASE_TURN) | IN(PHASE_FINISHING), MANY },
	[MSG_sweep] = { on_sweep,
	    IN(PHASE_TAKING) | IN(PHASE_TURN) | IN(PHASE_FINISHING), MANY },
	[MSG_checkpoint_end] = { on_checkpoint_end,
	    IN(PHASE_TAKING) | IN(PHASE_TURN) | IN(PHASE_FINISHING), MANY },
	[MSG_names_get] = { on_names_get, ANY_PHASE, MANY },
	[MSG_tree_job] = { on_tree_job, ANY_PHASE, MANY },
};

static unsigned
current_phase(void *tree, const struct imsg *message UNUSED)
{
	return ((struct tree *)tree)->phase;
}

static int
open_root(const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		fatal("%s: %m", path);
	return fd;
}

/* Pruning names no session, and is given no project. */
static void
tree_init(struct tree *tree)
{
	const struct setup *setup = &tree->setup;
	bool has_store = setup->job != JOB_CHECK;
	bool has_project = setup->job != JOB_STORE || setup->session[0] != '\0';
	struct confine_path paths[4 + 3 * ABOVE_MAX + CONF_MOUNTS_MAX];
	struct rlimit files;
	size_t count = 0;

	/* SIGTERM comes when the supervisor dies; the turn must still be
	 * closed. */
	signal(SIGTERM, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGIO, SIG_IGN); /* a lease that someone breaks */
	if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
		files.rlim_cur = files.rlim_max < FILES_WANTED ?
		    files.rlim_max :
		    FILES_WANTED;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	/* Left to itself, malloc would keep each pass's large listings. */
	mallopt(M_MMAP_THRESHOLD, MIB);
	if (sodium_init() < 0)
		fatal("cannot start");
	schedule_init(tree);
	helpers_open(&tree->diff, setup, PROC_DIFF);
	rules_init(tree);
	tree->hub.phase = current_phase;
	if (setup->job != JOB_SESSION)
		tree->phase = has_store ? PHASE_STORE : PHASE_CHECK;
	tree->journal = JOURNAL_CLOSED;
	tree->project = has_project ? open_root(setup->project) : -1;
	store_init(&tree->store, has_store ? open_root(setup->store) : -1,
	    conf_limit(&tree->conf, LIMIT_STORE), &tree->cancel);
	tree->session = setup->session;
	tree->planning = tree->conf.mode == MODE_PLAN;
	tree->workspace = (struct workspace){ .folder = -1,
		.root = -1,
		.all = has_store ? open_root(setup->workspaces) : -1 };
	tree->agent.root = -1;
	if (has_project) {
		side_init(&tree->user, tree->project, false);
		count = above_find(tree, paths);
		paths[count++] =
		    (struct confine_path){ setup->project, has_store };
	}
	count += git_open(tree, &paths[count]);
	if (has_store) {
		paths[count++] = (struct confine_path){ setup->store, true };
		paths[count++] =
		    (struct confine_path){ setup->workspaces, true };
	}
	for (size_t i = 0; i < tree->conf.mount_count; i++)
		if (tree->conf.mounts[i].skills && setup->job == JOB_SESSION)
			paths[count++] =
			    (struct confine_path){ tree->conf.mounts[i].path,
				    false };
	confine_paths(CONFINE_TREE, paths, count);
}

int
main(void)
{
	static struct tree tree = { .sandbox = -1,
		.mutex = PTHREAD_MUTEX_INITIALIZER };
	int status;

	tree.is_held = fcntl(CHILD_HOLD_FD, F_GETFD) >= 0;
	child_init(
	    &tree.hub, &tree.setup, &tree.conf, PROC_TREE, handlers, &tree);
	tree_init(&tree);
	/* Policy awaits the documents, so it hears of an undo before a turn. */
	if (tree.setup.job == JOB_SESSION &&
	    (tree.setup.flags & FLAG_RESUME) != 0) {
		schedule_want(&tree, TASK_RESUME);
		worker_wait(&tree.worker);
	}
	if (tree.setup.job != JOB_STORE)
		documents_send(&tree);
	status = hub_loop(&tree.hub);

	schedule_withdraw(&tree, TASK_JOB);
	await_sandbox(&tree);
	if (tree.setup.job == JOB_SESSION)
		finish(&tree);
	worker_wait(&tree.worker);
	return status;
}
