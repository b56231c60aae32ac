/*
 * agentd-tree: the only host process that opens the project's files.  This
 * file takes messages and decides which task runs next.
 */
#include <sys/resource.h>

#include <event2/event.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sodium.h>
#include <string.h>

#include "imsg/reaper.h"
#include "lib/base/io.h"
#include "lib/text/utf8.h"
#include "sandbox/confine.h"
#include "tree-proc/names.h"
#include "tree-proc/tree.h"

#define TASK_BIT(task) (1U << (task))
#define CHANGED_LINGERING 2
#define ERROR_MAX (6 * KIB)
#define FILES_WANTED 16384

/* The rest between sweeps: in ms, and as a multiple of what the last cost. */
#define SWEEP_REST_MS 100
#define SWEEP_REST_COST 9
#define WATCH_REST_MS 1000
#define WATCH_REST_COST 49

static worker_function *const tasks[TASK_COUNT] = {
	[TASK_RESUME] = turn_resume_task,
	[TASK_SCAN] = scan_task,
	[TASK_DROP] = turn_drop_task,
	[TASK_BEGIN] = turn_begin_task,
	[TASK_END] = turn_end_task,
	[TASK_JOB] = job_task,
	[TASK_FINISH] = turn_finish_task,
	[TASK_SWEEP] = turn_sweep_task,
};

static bool
is_running(const struct tree *tree, enum task task)
{
	return tree->worker.task != NULL && tree->running == task;
}

/* A sweep is due soon after a command, and now and then while one may run. */
static bool
sweep_is_due(struct tree *tree)
{
	bool asked = (tree->wanted & TASK_BIT(TASK_SWEEP)) != 0;
	uint64_t due = tree->swept_ms +
	    (asked ? SWEEP_REST_MS : WATCH_REST_MS) +
	    tree->sweep_cost_ms * (asked ? SWEEP_REST_COST : WATCH_REST_COST);
	uint64_t now = io_now_ms();

	if (!tree->watching)
		return false;
	if (now < due)
		evtimer_add(tree->timer,
		    (&(struct timeval){ (time_t)((due - now) / 1000),
			(suseconds_t)((due - now) % 1000 * 1000) }));
	return now >= due;
}

static void
schedule(struct tree *tree)
{
	enum task task = 0;

	if (tree->worker.task != NULL)
		return;
	evtimer_del(tree->timer);
	while (task < TASK_SWEEP && (tree->wanted & TASK_BIT(task)) == 0)
		task++;
	if (task == TASK_SWEEP && !sweep_is_due(tree))
		return;
	tree->wanted &= ~TASK_BIT(task);
	tree->running = task;
	tree->request = tree->next;
	tree->started_ms = io_now_ms();
	tree->status = STATUS_OK;
	tree->cancel = false;
	buf_truncate(&tree->error, 0);
	worker_start(&tree->worker, tasks[task]);
}

static void
want(struct tree *tree, enum task task)
{
	tree->wanted |= TASK_BIT(task);
	schedule(tree);
}

static void
withdraw(struct tree *tree, enum task task)
{
	tree->wanted &= ~TASK_BIT(task);
	if (is_running(tree, task))
		tree->cancel = true;
}

static void
on_timer(int fd UNUSED, short events UNUSED, void *tree)
{
	schedule(tree);
}

static void
report_git(struct tree *tree)
{
	helpers_report(&tree->git, &tree->hub,
	    "git's files are not read, and checkpoints may take in ignored folders too");
}

static void
report_diff(struct tree *tree)
{
	helpers_report(&tree->diff, &tree->hub,
	    "file tools cannot write, and diffs show more lines as replaced");
}

static void
on_finished(void *context)
{
	struct tree *tree = context;
	struct str error = utf8_head(buf_str(&tree->error), ERROR_MAX);

	report_git(tree);
	report_diff(tree);
	switch (tree->running) {
	case TASK_SCAN:
		tree->scanned = true;
		break;
	case TASK_BEGIN:
		if (tree->cancel)
			break;
		if (tree->phase == PHASE_TAKING)
			tree->phase = PHASE_TURN;
		SEND(&tree->hub, PROC_POLICY, checkpoint_ready,
		    .turn = tree->request.turn, .error = error);
		break;
	case TASK_END:
		if (tree->phase == PHASE_ENDING) {
			tree->phase = PHASE_IDLE;
			tree->watching = tree->lingering;
		}
		tree->wanted &= ~TASK_BIT(TASK_SWEEP);
		SEND(&tree->hub, PROC_POLICY, checkpoint_ended, 0);
		break;
	case TASK_JOB:
	case TASK_FINISH:
		SEND(&tree->hub, PROC_AGENTD, job_done, .status = tree->status,
		    .error = error);
		break;
	case TASK_SWEEP:
		tree->swept_ms = io_now_ms();
		tree->sweep_cost_ms = tree->swept_ms - tree->started_ms;
		break;
	default:
		break;
	}
	schedule(tree);
}

static void
on_scan(void *context, const struct imsg *message)
{
	struct tree *tree = context;

	tree->read_filter = pathfilter_load(message->project_rules.read_filter);
	if (tree->read_filter == NULL ||
	    !guard_init(&tree->guard, message->project_rules.write_filter,
		tree->conf.git == GIT_WRITABLE))
		channel_violation(message, "a malformed filter");
	if (tree->phase == PHASE_FINISHING)
		return;
	if (tree->instructions_wait)
		documents_send_instructions(tree);
	tree->phase = PHASE_IDLE;
	want(tree, TASK_SCAN);
}

static void
on_preview_get(void *tree, const struct imsg *message)
{
	preview_answer(tree, message);
	report_diff(tree);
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
	tree->phase = PHASE_TAKING;
	tree->next.turn = turn;
	want(tree, TASK_BEGIN);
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
	if (changed != 0 || tree->watching) {
		tree->phase = PHASE_ENDING;
		tree->next.lingering = changed == CHANGED_LINGERING ||
		    (changed == 0 && tree->next.lingering);
		want(tree, TASK_END);
		return;
	}
	if (tree->phase == PHASE_TAKING) {
		withdraw(tree, TASK_BEGIN);
		SEND(&tree->hub, PROC_POLICY, checkpoint_ready,
		    .turn = tree->next.turn, .error = STR("abandoned"));
	}
	tree->phase = PHASE_IDLE;
	SEND(&tree->hub, PROC_POLICY, checkpoint_ended, 0);
	want(tree, TASK_DROP);
}

static void
on_file_refresh(void *context, const struct imsg *message)
{
	SEND(&((struct tree *)context)->hub, PROC_POLICY, file_ready,
	    .id = message->file_refresh.id);
}

static void
on_toolchain(void *context UNUSED, const struct imsg *message UNUSED)
{
}

static void
on_sweep(void *context, const struct imsg *message UNUSED)
{
	struct tree *tree = context;

	if (tree->phase != PHASE_FINISHING) {
		tree->watching = true;
		want(tree, TASK_SWEEP);
	}
}

static void
finish(struct tree *tree)
{
	/* No change runs before checkpoint_ready. */
	if (tree->phase == PHASE_TAKING) {
		withdraw(tree, TASK_BEGIN);
		tree->wanted |= TASK_BIT(TASK_DROP);
	}
	withdraw(tree, TASK_SCAN);
	tree->phase = PHASE_FINISHING;
	tree->watching = false;
	want(tree, TASK_FINISH);
}

/* TREE_FINISH may come at any time, so the table cannot say this. */
static bool
may_start(const struct tree *tree, uint64_t job)
{
	if (is_running(tree, TASK_JOB) ||
	    (tree->wanted & TASK_BIT(TASK_JOB)) != 0)
		return false;
	if (tree->phase == PHASE_STORE)
		return tree->project < 0 ? job == TREE_PRUNE : job <= TREE_REDO;
	return job <= TREE_ACCEPT &&
	    (tree->phase == PHASE_STARTING || tree->phase == PHASE_IDLE ||
		tree->phase == PHASE_FINISHING);
}

static void
on_tree_job(void *context, const struct imsg *message)
{
	struct tree *tree = context;
	uint64_t kind = message->tree_job.kind;

	if (kind == TREE_FINISH) {
		finish(tree);
		return;
	}
	if (!may_start(tree, kind))
		channel_violation(message, "not now");
	tree->next.job = (enum tree_job)kind;
	tree->next.argument = message->tree_job.argument;
	want(tree, TASK_JOB);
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

/* If the supervisor has died, a command may still be changing the project. */
static void
await_sandbox(const struct tree *tree)
{
	if (tree->sandbox >= 0 && (tree->phase == PHASE_TURN || tree->watching))
		poll(
		    &(struct pollfd){ .fd = tree->sandbox }, 1, REAPER_WAIT_MS);
}

static void
on_names_get(void *context, const struct imsg *message)
{
	struct tree *tree = context;
	struct buf paths = { 0 };

	names_complete(
	    &paths, tree->project, tree->read_filter, message->names_get.start);
	SEND(&tree->hub, PROC_AGENTD, names, .paths = buf_str(&paths));
	buf_free(&paths);
}

static const struct handler handlers[MSG_COUNT] = {
	[MSG_limit] = { on_limit, IN(PHASE_STARTING) | IN(PHASE_FINISHING),
	    MANY },
	[MSG_project_rules] = { on_scan,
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
	struct confine_path paths[2];
	struct rlimit files;
	size_t count = 0;

	/* SIGTERM comes when the supervisor dies; the turn must still be
	 * closed. */
	signal(SIGTERM, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
		files.rlim_cur = files.rlim_max < FILES_WANTED ?
		    files.rlim_max :
		    FILES_WANTED;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	if (sodium_init() < 0 ||
	    (tree->timer = evtimer_new(tree->hub.base, on_timer, tree)) == NULL)
		fatal("cannot start");
	worker_init(&tree->worker, &tree->hub, on_finished);
	helpers_open(&tree->diff, setup, PROC_DIFF);
	helpers_open(&tree->git, setup, PROC_GIT);
	tree->hub.phase = current_phase;
	if (setup->job != JOB_SESSION)
		tree->phase = has_store ? PHASE_STORE : PHASE_CHECK;
	tree->journal = JOURNAL_CLOSED;
	tree->project = has_project ? open_root(setup->project) : -1;
	store_init(&tree->store, has_store ? open_root(setup->store) : -1,
	    conf_limit(&tree->conf, LIMIT_STORE), &tree->cancel);
	if (has_project)
		paths[count++] =
		    (struct confine_path){ setup->project, has_store };
	if (has_store)
		paths[count++] = (struct confine_path){ setup->store, true };
	confine_paths(CONFINE_TREE, paths, count);
}

int
main(void)
{
	static struct tree tree = { .sandbox = -1 };
	int status;

	child_init(
	    &tree.hub, &tree.setup, &tree.conf, PROC_TREE, handlers, &tree);
	tree_init(&tree);
	/* Policy awaits the documents, so it hears of an undo before a turn. */
	if (tree.setup.job == JOB_SESSION &&
	    (tree.setup.flags & FLAG_RESUME) != 0) {
		want(&tree, TASK_RESUME);
		worker_wait(&tree.worker);
	}
	if (tree.setup.job != JOB_STORE)
		documents_send(&tree);
	status = hub_loop(&tree.hub);

	tree.orphaned = true;
	withdraw(&tree, TASK_JOB);
	await_sandbox(&tree);
	finish(&tree);
	worker_wait(&tree.worker);
	return status;
}
