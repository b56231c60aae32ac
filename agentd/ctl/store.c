/* agentctl diff, undo and redo.  agentd-tree does the work. */
#include <stdlib.h>
#include <string.h>

#include "agentd/ctl/ctl.h"
#include "agentd/sessions.h"
#include "sandbox/confine.h"

#define LINE_HELD_MAX MIB

struct store_job {
	enum tree_job kind;
	struct buf pending; /* an unfinished line */
	int status;
};

static enum ctl_style
diff_style(struct str line)
{
	if (str_starts(line, "diff "))
		return CTL_BOLD;
	if (str_starts(line, "@@"))
		return CTL_CYAN;
	if (str_starts(line, "+"))
		return CTL_GREEN;
	return str_starts(line, "-") ? CTL_RED : CTL_PLAIN;
}

/* Whole lines at a time, so that no character is split. */
static void
show_lines(struct ctl *ctl, struct store_job *job, bool all)
{
	struct str rest = buf_str(&job->pending), line;

	while ((all || str_has_byte(rest, '\n')) &&
	    str_split(&rest, '\n', &line)) {
		ctl_put(ctl,
		    job->kind == TREE_DIFF ? diff_style(line) : CTL_PLAIN,
		    line);
		ctl_put(ctl, CTL_PLAIN, STR("\n"));
	}
	buf_consume(&job->pending, job->pending.len - rest.len);
}

static void
on_output(void *context, const struct imsg *message)
{
	struct ctl *ctl = context;
	struct store_job *job = ctl->command;

	if (job->kind == TREE_DIFF && !ctl->terminal) {
		/* A patch must keep every byte. */
		buf_add_str(&ctl->out, message->output.bytes);
	} else {
		buf_add_str(&job->pending, message->output.bytes);
		show_lines(ctl, job, job->pending.len > LINE_HELD_MAX);
	}
	ctl_flush(ctl);
}

static void
on_done(void *context, const struct imsg *message)
{
	struct ctl *ctl = context;
	struct store_job *job = ctl->command;

	show_lines(ctl, job, true);
	if (message->job_done.error.len > 0)
		ctl_warn(ctl, "%.*s", STR_ARG(message->job_done.error));
	job->status = message->job_done.status == STATUS_USAGE ? STATUS_USAGE :
	    message->job_done.status == STATUS_OK              ? STATUS_OK :
								 STATUS_FAILED;
	ctl->phase = CTL_ANSWERED;
}

static const struct handler store_handlers[MSG_COUNT] = {
	[MSG_notice] = { ctl_notice, ANY_PHASE, MANY },
	[MSG_output] = { on_output, IN(CTL_WAITING), MANY },
	[MSG_job_done] = { on_done, IN(CTL_WAITING), ONCE },
};

int
ctl_tree_job(
    struct ctl *ctl, const char *id, enum tree_job kind, uint64_t argument)
{
	struct store_job job = { .kind = kind };

	ctl->command = &job;
	ctl_start(ctl, store_handlers,
	    (struct launch){
		.job = JOB_STORE, .procs = P(TREE), .session = id });
	confine(CONFINE_AGENTCTL);
	SEND(
	    &ctl->hub, PROC_TREE, tree_job, .kind = kind, .argument = argument);
	ctl_wait(ctl);
	buf_free(&job.pending);
	return ctl_finish(ctl, job.status);
}

static uint64_t
parse_turn(const char *word)
{
	uint64_t turn;

	if (word == NULL || strcmp(word, "last") == 0)
		return TURN_LAST;
	if (strcmp(word, "all") == 0)
		return TURN_ALL;
	if (!str_number(str_from(word), &turn) || turn == 0 || turn > INT32_MAX)
		fatal_status(STATUS_USAGE,
		    "bad turn \"%s\"; give a number from 1, or all", word);
	return turn;
}

static int
run(struct ctl *ctl, enum tree_job kind)
{
	uint64_t turn = parse_turn(ctl->arguments[1]);
	/* "last" changes no project but the one that the user is in. */
	char *id =
	    sessions_find(&ctl->places, ctl->arguments[0], kind == TREE_DIFF ? SESSIONS_ANYWHERE : SESSIONS_HERE);
	int status;

	if (kind != TREE_DIFF)
		sessions_lock(&ctl->places, id);
	ctl_enter_project(ctl, id);
	status = ctl_tree_job(ctl, id, kind, turn);
	free(id);
	return status;
}

int
ctl_diff(struct ctl *ctl)
{
	return run(ctl, TREE_DIFF);
}

int
ctl_undo(struct ctl *ctl)
{
	return run(ctl, TREE_UNDO);
}

int
ctl_redo(struct ctl *ctl)
{
	return run(ctl, TREE_REDO);
}
