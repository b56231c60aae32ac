/* Wait out a turn, or a job of agentd-tree's, answering questions meanwhile. */
#include <string.h>

#include "agentd/core/session.h"
#include "agentd/core/status.h"
#include "agentd/sessions.h"
#include "lib/base/io.h"

/* How long agentd-tree may take to finish, once the session is ending. */
#define FINISH_WAIT_MS 120000

static enum status
turn_status(const struct imsg *end)
{
	if (end->turn_end.outcome == OUTCOME_LIMIT)
		return STATUS_LIMIT;
	if (end->turn_end.outcome != OUTCOME_DONE)
		return STATUS_FAILED;
	return end->turn_end.refused > 0 ? STATUS_REFUSED : STATUS_OK;
}

bool
session_in_turn(const struct session *session)
{
	return session->phase == PHASE_TURN || session->phase == PHASE_REPLY;
}

/* There may be no reply to end. */
void
session_end_reply(struct session *session, enum reply_kind kind)
{
	if (session->phase != PHASE_REPLY)
		return;
	session->phase = PHASE_TURN;
	if (!front_reply_end(session->front, kind))
		session->answer_lost = true;
}

static void
advise(struct session *session)
{
	struct buf text = { 0 };

	if (status_advice(session, &text))
		notice_say(session, NOTICE_ERROR, "%s", text.ptr);
	buf_free(&text);
}

bool
session_await_ready(struct session *session)
{
	front_busy(session->front, "starting");
	while (session->phase == PHASE_STARTING && !session_is_over(session))
		session_wait(session);
	return !session_is_over(session);
}

/* Wait for something to happen, while the user may type.  False at the end of
 * input. */
static bool
hear_user(struct session *session)
{
	struct buf typed = { 0 };
	enum front_input input;
	struct str line;

	session->reading_ahead = true;
	input = front_read_ahead(session->front, &typed);
	session->reading_ahead = false;
	line = str_trim(buf_str(&typed));
	if (input == FRONT_ESCAPE)
		session->interrupted = true;
	if (input == FRONT_END)
		queue_append(session, STR("/exit"));
	if (line.len > 0) {
		session->interrupts = 0;
		history_add(session, buf_str(&typed));
		if (commands_only_shows(line)) {
			front_prompt(session->front, line);
			commands_run(session, line);
		} else {
			queue_append(session, line);
		}
	}
	buf_free(&typed);
	return input != FRONT_END;
}

/* After Esc, what is queued goes on to be sent.  An interrupt drops it. */
static void
stop_turn(struct session *session)
{
	session->interrupted = session->question.open = false;
	SEND(&session->hub, PROC_POLICY, cancel, 0);
	front_busy(session->front, "stopping");
	if (session->interrupts > 0) {
		queue_clear(session);
		front_set_draft(session->front, STR(""));
	}
}

static void
follow_turn(struct session *session)
{
	bool typed_at = (session->flags & (FLAG_INTERACTIVE | FLAG_REPLAY)) ==
	    FLAG_INTERACTIVE;

	while (session_in_turn(session) && !session_is_over(session)) {
		if (session->interrupted)
			stop_turn(session);
		else if (ask_is_due(session))
			ask_for_policy(session);
		else if (typed_at)
			typed_at = hear_user(session);
		else
			session_wait(session);
	}
	session->queue.steered = session->queue.dropped = 0;
}

enum status
session_turn(struct session *session, const struct imsg *start)
{
	if (!session_await_ready(session))
		return STATUS_FAILED;
	session->phase = PHASE_TURN;
	session->had_turn = true;
	session->answered = false;
	session->turn_kind = (enum turn_kind)start->turn_start.kind;
	memset(session->notice_bytes, 0, sizeof(session->notice_bytes));
	channel_send(&session->hub, PROC_POLICY, start);
	sessions_touch(session->order_fd, session->id);
	queue_steer(session);
	follow_turn(session);
	session_end_reply(session, REPLY_BROKEN);
	front_idle(session->front);
	if (session_in_turn(session))
		return STATUS_FAILED;
	advise(session);
	report_turn(session);
	ask_offers(session);
	session_log_turn_end(session);
	return turn_status(&session->turn_end);
}

/* A job is seen through even if the session is ending: it may be a restore. */
enum status
session_job(struct session *session, enum tree_job job, uint64_t argument,
    struct str paths)
{
	uint64_t deadline = io_now_ms() + FINISH_WAIT_MS;

	session->phase = PHASE_JOB;
	session->job = job;
	session->job_status = STATUS_FAILED;
	SEND(&session->hub, PROC_TREE, tree_job, .kind = job,
	    .argument = argument, .paths = paths);
	front_busy(session->front, "working");
	while (session->phase == PHASE_JOB &&
	    channel_is_open(&session->hub, PROC_TREE)) {
		if (!session_is_over(session) && !session->finishing)
			deadline = io_now_ms() + FINISH_WAIT_MS;
		if (io_now_ms() >= deadline)
			break;
		session_wait_ms(session, FINISH_WAIT_MS);
	}
	front_idle(session->front);
	return session->job_status;
}
