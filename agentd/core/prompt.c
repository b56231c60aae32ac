/* The prompt: read a line, and run it as a command or send it to the model. */
#include <signal.h>

#include "agentd/core/session.h"

/* False to leave the session. */
static bool
submit(struct session *session, struct str line, enum status *status)
{
	struct str text = str_trim(line);
	enum status turn = STATUS_OK;
	bool quit = false;

	if (text.len == 0)
		return true;
	if (text.ptr[0] == '!' && text.len > 1)
		session_turn(session, TURN_COMMAND,
		    str_trim(str_slice(text, 1, text.len)), STR(""));
	else if (!commands_run(session, text, &quit))
		turn = session_turn(session, TURN_MESSAGE, text, STR(""));
	/* A person saw what happened; a script that pipes lines in did not. */
	if ((session->flags & FLAG_INTERACTIVE) == 0 && *status == STATUS_OK)
		*status = turn;
	if (!quit)
		front_line_done(session->front);
	return !quit;
}

/* An interrupt clears a draft.  With none, it counts towards an abort. */
static void
interrupt(struct session *session, struct buf *draft)
{
	session->interrupted = false;
	if (draft->len > 0 && session->signal == SIGINT)
		session->signal = 0;
	if (draft->len > 0)
		session->interrupts = 0;
	else if (session->signal == 0)
		notice_say(session, NOTICE_INFO,
		    "%s again aborts the session; %s leaves it",
		    front_how_to_interrupt(session->front),
		    front_how_to_leave(session->front));
	buf_truncate(draft, 0);
}

enum status
prompt_loop(struct session *session)
{
	enum status status = STATUS_OK;
	struct buf line = { 0 };
	bool going = true;

	front_busy(session->front, "starting the sandbox");
	while ((session->phase == PHASE_STARTING || session->engine == NULL) &&
	    !session_is_over(session))
		session_wait(session);
	front_idle(session->front);
	if (!session_is_over(session))
		report_banner(session);

	while (going && !session_is_over(session)) {
		ask_offers(session);
		switch (front_read_line(session->front, &line)) {
		case FRONT_LINE:
			session->interrupts = 0;
			going = submit(session, buf_str(&line), &status);
			buf_free(&line);
			break;
		case FRONT_END:
			going = false;
			break;
		case FRONT_STOPPED:
			if (session->interrupted)
				interrupt(session, &line);
			else if (session->question.open)
				ask_for_policy(session);
			break;
		}
	}
	buf_free(&line);
	return status;
}
