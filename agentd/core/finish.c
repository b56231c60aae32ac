/*
 * End the session, however it came to end: the sandbox first, so that nothing
 * can change the workspace any more, then the gate, and the log last.
 */
#include <signal.h>
#include <string.h>

#include "agentd/core/session.h"
#include "agentd/sessions.h"
#include "lib/base/fields.h"
#include "lib/base/io.h"

#define LOG_WAIT_MS 10000
#define LAST_TO_GO (P(TREE) | P(AUDIT))

static void
log_abort(struct session *session)
{
	struct buf fields = { 0 }, reason = { 0 };

	if (session->signal != 0)
		buf_printf(&reason, "SIG%s", sigabbrev_np(session->signal));
	for (enum proc_id id = 0; id < PROC_COUNT && reason.len == 0; id++)
		if ((session->lost & PROC_BIT(id)) != 0)
			buf_printf(&reason, "%s ended", proc_name(id));
	fields_add_string(&fields, "reason", buf_str(&reason));
	session_log(session, "session_abort", &fields);
	if (session->signal != 0)
		notice_say(
		    session, NOTICE_WARNING, "aborted by %s", reason.ptr);
	buf_free(&reason);
}

/* Only after an interrupt is someone known to be there. */
static bool
should_undo(struct session *session)
{
	struct question question = { .open = true };
	bool undo;

	if (session->conf.on_abort != ON_ABORT_ASK)
		return session->conf.on_abort == ON_ABORT_UNDO;
	if (session->signal != SIGINT ||
	    (session->flags & FLAG_INTERACTIVE) == 0)
		return false;
	buf_add_text(
	    &question.text.title, "Undo all of this session's changes?");
	session->interrupted = false;
	undo = ask_user(session, &question, NULL) == FRONT_YES;
	ask_free(&question);
	return undo;
}

static void
apply_on_abort(struct session *session)
{
	bool undone = session->signal != 0 && should_undo(session) &&
	    session_job(session, TREE_UNDO, TURN_ALL, STR("")) == STATUS_OK;

	notice_say(session, NOTICE_INFO, "the changes are %s",
	    undone ? "undone" : "kept");
	front_copyable(session->front,
	    undone ? "to have them back: agentctl redo %s" :
		     "to undo them: agentctl undo %s all",
	    session->id);
}

static void
close_log(struct session *session, int status)
{
	uint64_t deadline = io_now_ms() + LOG_WAIT_MS;
	struct buf fields = { 0 };

	fields_add_integer(&fields, "status", status);
	session_log(session, "session_end", &fields);
	session->phase = PHASE_CLOSING;
	SEND(&session->hub, PROC_AUDIT, log_close, 0);
	while (session->log_hash == NULL &&
	    channel_is_open(&session->hub, PROC_AUDIT) &&
	    io_now_ms() < deadline)
		session_wait_ms(session, LOG_WAIT_MS);
	children_stop(&session->children, P(AUDIT));
}

/* A child that died by another's fault says nothing, so name them all. */
static void
report_lost(struct session *session)
{
	for (enum proc_id id = 0; id < PROC_COUNT; id++) {
		const struct child *child = &session->children.each[id];

		if ((session->lost & PROC_BIT(id)) != 0 && child->status == 0)
			notice_say(session, NOTICE_ERROR, "%s ended unasked",
			    proc_name(id));
	}
}

static int
choose_status(
    const struct session *session, enum status status, enum status children)
{
	if (session->signal != 0)
		return 128 + session->signal;
	if (children != STATUS_OK)
		return children;
	return session->lost != 0 || session->answer_lost ? STATUS_FAILED :
							    (int)status;
}

static void
say_farewell(struct session *session)
{
	const char *hash = session->log_hash;

	if (session->had_turn &&
	    (session_is_over(session) ||
		(session->flags & (FLAG_INTERACTIVE | FLAG_REPLAY)) ==
		    FLAG_INTERACTIVE))
		front_copyable(
		    session->front, "to resume: agentd -r %s", session->id);
	/* Only digits, so that agentd-audit cannot add words of its own. */
	if (hash != NULL)
		front_copyable(session->front, "log %s %.*s", session->id,
		    (int)strspn(hash, "0123456789abcdef"), hash);
}

int
session_finish(struct session *session, enum status status)
{
	struct children *children = &session->children;
	bool aborted = session_is_over(session);
	enum status verdict, audit;
	int code;

	session->finishing = true;
	order_update(session);
	order_catch_up(session);
	session_end_reply(session, REPLY_BROKEN);
	front_queued(session->front, STR(""));
	front_idle(session->front);
	if (aborted)
		log_abort(session);
	front_flush(session->front);
	children_stop(children, session->procs & ~LAST_TO_GO);
	session_job(session, TREE_FINISH, 0, STR(""));
	if (aborted && session->changed)
		apply_on_abort(session);
	children_stop(children, P(TREE));

	verdict = children_verdict(children, session->procs & ~P(AUDIT));
	code = choose_status(session, status, verdict);
	close_log(session, code);
	if ((audit = children_verdict(children, P(AUDIT))) > verdict)
		verdict = audit;
	if (verdict == STATUS_OK)
		report_lost(session);
	code = choose_status(session, status, verdict);
	if (code == STATUS_OK && session->log_hash == NULL) {
		notice_say(session, NOTICE_ERROR,
		    "agentd-audit did not close the log");
		code = STATUS_FAILED;
	}
	sessions_touch(session->order_fd, session->id);
	say_farewell(session);
	front_close(session->front);
	return code;
}
