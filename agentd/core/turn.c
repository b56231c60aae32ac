/* Wait out a turn, or a job of agentd-tree's, answering questions meanwhile. */
#include <string.h>

#include "agentd/core/session.h"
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

enum status
session_turn(struct session *session, enum turn_kind kind, struct str text,
    struct str attachment)
{
	if (text.len > KEYBOARD_MAX || attachment.len > KEYBOARD_MAX ||
	    text.len + attachment.len > KEYBOARD_MAX + 512 * KIB) {
		notice_say(session, NOTICE_ERROR,
		    "the message is longer than 1 MiB; put it in a file in the project");
		return STATUS_USAGE;
	}
	view_busy(session, "starting");
	while (!session->ready && !session_is_over(session))
		session_wait(session);
	if (session_is_over(session))
		return STATUS_FAILED;

	session->in_turn = session->had_turn = true;
	session->turn_kind = kind;
	memset(session->notice_bytes, 0, sizeof(session->notice_bytes));
	SEND(&session->hub, PROC_POLICY, turn_start, .kind = kind, .text = text,
	    .attachment = attachment);
	while (session->in_turn && !session_is_over(session)) {
		if (session->interrupted) {
			session->interrupted = session->question.open = false;
			SEND(&session->hub, PROC_POLICY, cancel, 0);
			view_busy(session, "stopping");
		} else if (session->question.open) {
			ask_for_policy(session);
		} else {
			session_wait(session);
		}
	}
	view_end_reply(session, REPLY_BROKEN);
	view_idle(session);
	if (session->in_turn)
		return STATUS_FAILED;
	report_turn(session);
	ask_put_back(session);
	return turn_status(&session->turn_end);
}

/* A job is seen through even if the session is ending: it may be a restore. */
enum status
session_job(struct session *session, enum tree_job job, uint64_t argument)
{
	uint64_t deadline = io_now_ms() + FINISH_WAIT_MS;

	session->in_job = true;
	session->job = job;
	session->job_status = STATUS_FAILED;
	SEND(&session->hub, PROC_TREE, tree_job, .kind = job,
	    .argument = argument);
	view_busy(session, "working");
	while (session->in_job && channel_is_open(&session->hub, PROC_TREE)) {
		if (!session_is_over(session) && !session->finishing)
			deadline = io_now_ms() + FINISH_WAIT_MS;
		if (io_now_ms() >= deadline)
			break;
		session_wait_ms(session, FINISH_WAIT_MS);
	}
	view_idle(session);
	return session->job_status;
}
