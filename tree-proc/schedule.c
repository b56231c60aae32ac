/* Decide which task runs next, and answer whoever awaited the last. */
#include <event2/event.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/io.h"
#include "lib/text/utf8.h"
#include "tree-proc/tree.h"

#define ERROR_MAX (6 * KIB)

/* The rest between passes: in ms, and as a multiple of what the last cost. */
#define SWEEP_REST_MS 50
#define SWEEP_REST_COST 4
#define FOLLOW_REST_MS 1000
#define FOLLOW_REST_COST 4
#define REST_MAX_MS 5000

static worker_function *const tasks[TASK_COUNT] = {
	[TASK_RESUME] = turn_resume_task,
	[TASK_START] = turn_start_task,
	[TASK_BEGIN] = turn_begin_task,
	[TASK_REFRESH] = turn_refresh_task,
	[TASK_CARRY] = turn_carry_task,
	[TASK_END] = turn_end_task,
	[TASK_JOB] = job_task,
	[TASK_FINISH] = turn_finish_task,
	[TASK_SAVE] = turn_save_task,
	[TASK_SWEEP] = turn_sweep_task,
	[TASK_FOLLOW] = turn_follow_task,
};

bool
schedule_is_running(const struct tree *tree, enum task task)
{
	return tree->worker.task != NULL && tree->running == task;
}

static void
start(struct tree *tree, enum task task)
{
	struct request *request = &tree->request;

	request->turn = tree->next.turn;
	buf_truncate(&request->paths, 0);
	if (task == TASK_JOB) {
		request->job = tree->next.job;
		request->argument = tree->next.argument;
		buf_set(&request->paths, buf_str(&tree->next.paths));
	} else if (task == TASK_REFRESH) {
		buf_add_text(&request->paths, tree->refreshes[0].path);
	} else if (task == TASK_CARRY) {
		for (size_t i = 0; i < tree->written.count; i++)
			buf_add(&request->paths, tree->written.each[i],
			    strlen(tree->written.each[i]) + 1);
		paths_free(&tree->written);
	}
	tree->wanted &= ~TASK_BIT(task);
	tree->running = task;
	tree->begin_is_awaited = task == TASK_BEGIN;
	tree->started_ms = io_now_ms();
	tree->status = STATUS_OK;
	tree->cancel = tree->yield = false;
	buf_truncate(&tree->error, 0);
	worker_begin(&tree->worker, tasks[task]);
}

static void
schedule(struct tree *tree)
{
	uint64_t now = io_now_ms(), soonest = UINT64_MAX;

	if (tree->worker.task != NULL) {
		if ((tree->wanted & (TASK_BIT(TASK_SAVE) - 1)) != 0)
			tree->yield = true;
		return;
	}
	evtimer_del(tree->timer);
	if (tree->lingering)
		tree->wanted |= TASK_BIT(TASK_FOLLOW);
	else
		tree->wanted &= ~TASK_BIT(TASK_FOLLOW);
	for (enum task task = 0; task < TASK_COUNT; task++) {
		if ((tree->wanted & TASK_BIT(task)) == 0)
			continue;
		if (tree->due_ms[task] <= now) {
			start(tree, task);
			return;
		}
		if (tree->due_ms[task] - now < soonest)
			soonest = tree->due_ms[task] - now;
	}
	if (soonest != UINT64_MAX)
		evtimer_add(tree->timer,
		    (&(struct timeval){ (time_t)(soonest / 1000),
			(suseconds_t)(soonest % 1000 * 1000) }));
}

void
schedule_want(struct tree *tree, enum task task)
{
	tree->wanted |= TASK_BIT(task);
	schedule(tree);
}

void
schedule_withdraw(struct tree *tree, enum task task)
{
	tree->wanted &= ~TASK_BIT(task);
	if (schedule_is_running(tree, task))
		tree->cancel = true;
}

static void
on_timer(int fd UNUSED, short events UNUSED, void *tree)
{
	schedule(tree);
}

void
schedule_report_diff(struct tree *tree)
{
	helpers_report(&tree->diff, &tree->hub,
	    "file tools cannot write, and diffs show more lines as replaced");
}

static void
rest(struct tree *tree, uint64_t least_ms, uint64_t times)
{
	uint64_t now = io_now_ms(), wait = (now - tree->started_ms) * times;

	tree->due_ms[tree->running] = now +
	    (wait < least_ms           ? least_ms :
		    wait < REST_MAX_MS ? wait :
					 REST_MAX_MS);
}

void
schedule_send_ready(
    struct tree *tree, uint64_t id, const char *path, struct str error)
{
	bool is_news;

	pthread_mutex_lock(&tree->mutex);
	is_news = paths_remove(&tree->news, str_from(path));
	pthread_mutex_unlock(&tree->mutex);
	SEND(&tree->hub, PROC_POLICY, file_ready, .id = id, .error = error,
	    .is_news = is_news);
}

static void
answer_refresh(struct tree *tree, struct str error)
{
	schedule_send_ready(
	    tree, tree->refreshes[0].id, tree->refreshes[0].path, error);
	free(tree->refreshes[0].path);
	memmove(tree->refreshes, tree->refreshes + 1,
	    --tree->refresh_count * sizeof(*tree->refreshes));
	if (tree->refresh_count > 0 && tree->phase != PHASE_FINISHING)
		tree->wanted |= TASK_BIT(TASK_REFRESH);
}

static void
on_finished(void *context)
{
	struct tree *tree = context;
	struct str error = utf8_head(buf_str(&tree->error), ERROR_MAX);

	schedule_report_diff(tree);
	switch (tree->running) {
	case TASK_START:
		tree->wanted |= TASK_BIT(TASK_SAVE);
		break;
	case TASK_BEGIN:
		if (!tree->begin_is_awaited || tree->phase != PHASE_TAKING)
			break;
		tree->phase = PHASE_TURN;
		SEND(&tree->hub, PROC_POLICY, checkpoint_ready,
		    .turn = tree->request.turn, .error = error,
		    .tracks_hidden = tree->tracks_hidden);
		break;
	case TASK_REFRESH:
		answer_refresh(tree, error);
		break;
	case TASK_END:
		if (tree->phase == PHASE_ENDING)
			tree->phase = PHASE_IDLE;
		tree->wanted &= ~TASK_BIT(TASK_SWEEP);
		tree->wanted |= TASK_BIT(TASK_SAVE);
		SEND(&tree->hub, PROC_POLICY, checkpoint_ended, 0);
		break;
	case TASK_JOB:
	case TASK_FINISH:
		SEND(&tree->hub, PROC_AGENTD, job_done, .status = tree->status,
		    .error = error);
		break;
	case TASK_SWEEP:
		if (tree->yield && tree->phase == PHASE_TURN)
			tree->wanted |= TASK_BIT(TASK_SWEEP);
		rest(tree, SWEEP_REST_MS, SWEEP_REST_COST);
		break;
	case TASK_FOLLOW:
		rest(tree, FOLLOW_REST_MS, FOLLOW_REST_COST);
		break;
	default:
		break;
	}
	schedule(tree);
}

void
schedule_init(struct tree *tree)
{
	if ((tree->timer = evtimer_new(tree->hub.base, on_timer, tree)) == NULL)
		fatal("cannot start");
	worker_init(&tree->worker, &tree->hub, on_finished);
}
