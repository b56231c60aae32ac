/* The prompt: read a line, and run it as a command or send it to the model. */
#include <signal.h>

#include "agentd/core/session.h"

static void
submit(struct session *session, struct str line, enum status *status)
{
	struct str text = str_trim(line);
	enum status turn = STATUS_OK;

	if (!mode_commit(session) || text.len == 0)
		return;
	if (commands_is_message(session, text))
		turn = mode_converse(session, text);
	else
		commands_run(session, text);
	/* A person saw what happened; a script that pipes lines in did not. */
	if ((session->flags & FLAG_INTERACTIVE) == 0 && *status == STATUS_OK)
		*status = turn;
	ask_offers(session);
	if (!session->leaving)
		front_line_done(session->front);
}

/* An interrupt clears a draft.  With none, it counts towards an abort. */
static void
interrupt(struct session *session)
{
	bool had_draft;

	session->interrupted = false;
	/* Esc has already stopped all that it stops. */
	if (session->interrupts == 0)
		return;
	had_draft = front_set_draft(session->front, STR(""));
	queue_clear(session);
	if (had_draft && session->signal == SIGINT)
		session->signal = 0;
	if (had_draft)
		session->interrupts = 0;
	else if (session->signal == 0)
		notice_say(session, NOTICE_INFO,
		    "%s again aborts the session; %s leaves it",
		    front_how_to_interrupt(session->front),
		    front_how_to_leave(session->front));
}

static void
read_line(struct session *session, enum status *status)
{
	struct buf line = { 0 };

	switch (front_read_line(session->front, mode_hint(session), &line)) {
	case FRONT_LINE:
		session->interrupts = 0;
		history_add(session, buf_str(&line));
		submit(session, buf_str(&line), status);
		break;
	case FRONT_END:
		session->leaving = true;
		break;
	case FRONT_NEXT_MODE:
		mode_choose_next(session);
		break;
	case FRONT_ESCAPE:
	case FRONT_STOPPED:
		if (session->interrupted)
			interrupt(session);
		else if (session->question.open)
			ask_for_policy(session);
		break;
	}
	buf_free(&line);
}

enum status
prompt_loop(struct session *session)
{
	struct str task = str_trim(str_from(session->options.task));
	enum status status = STATUS_OK;
	struct buf line = { 0 };

	front_busy(session->front, "starting the sandbox");
	while ((session->phase == PHASE_STARTING || session->engine == NULL) &&
	    !session_is_over(session))
		session_wait(session);
	front_idle(session->front);
	if (session_is_over(session))
		return status;
	mode_init(session);
	report_banner(session);
	if (task.len > 0) {
		history_add(session, task);
		front_prompt(session->front, task);
		mode_converse(session, task);
		front_line_done(session->front);
	}
	while (!session->leaving && !session_is_over(session)) {
		ask_offers(session);
		if (!session->interrupted && queue_take(session, &line))
			submit(session, buf_str(&line), &status);
		else
			read_line(session, &status);
	}
	history_wait(session);
	buf_free(&line);
	return status;
}
