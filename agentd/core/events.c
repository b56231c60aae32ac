/* The event loop: messages from the children, and signals. */
#include <event2/event.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "agentd/core/session.h"
#include "agentd/term/shutdown.h"

#define NOTICES_MAX (256 * KIB) /* from each process, in each turn */

static void
on_ready(void *context, const struct imsg *message)
{
	struct session *session = context;

	if (session->ready)
		channel_violation(message, "twice");
	session->ready = true;
	buf_set(&session->project_rules, message->ready.rules);
}

static void
on_sandbox_ready(void *context, const struct imsg *message)
{
	struct session *session = context;

	if (session->engine != NULL)
		channel_violation(message, "twice");
	session->engine = str_dup(message->sandbox_ready.engine);
}

static void
on_notice(void *context, const struct imsg *message)
{
	struct session *session = context;
	size_t *heard = &session->notice_bytes[message->from];

	if (message->notice.level > NOTICE_ERROR)
		channel_violation(message, "no such level");
	if (*heard > NOTICES_MAX)
		return;
	*heard += IMSG_HEADER + message->notice.text.len;
	if (*heard > NOTICES_MAX) {
		notice_say(session, NOTICE_WARNING,
		    "%s says too much; the rest is dropped until the next turn",
		    proc_name(message->from));
		return;
	}
	if (message->from == PROC_POLICY)
		order_catch_up(session);
	notice_show(context, (enum notice_level)message->notice.level,
	    message->notice.text);
}

static void
on_turn_end(void *context, const struct imsg *message)
{
	struct session *session = context;

	if (!session->in_turn || message->turn_end.outcome > OUTCOME_LIMIT)
		channel_violation(message, "no such turn");
	order_catch_up(session);
	session->in_turn = false;
	order_update(session);
	session->turn_end = *message;
	session->input_tokens += message->turn_end.input_tokens;
	session->output_tokens += message->turn_end.output_tokens;
}

static void
on_ask(void *context, const struct imsg *message)
{
	struct session *session = context;
	struct question *question = &session->question;

	if ((session->flags & FLAG_INTERACTIVE) == 0 || question->open ||
	    message->ask.kind > ASK_QUESTION)
		channel_violation(message, "it cannot be asked");
	order_catch_up(session);
	question->open = true;
	question->id = message->ask.id;
	question->kind = (enum ask_kind)message->ask.kind;
	buf_set(&question->title, message->ask.title);
	buf_set(&question->body, message->ask.body);
	buf_set(&question->reason, message->ask.reason);
	buf_set(&question->grant, message->ask.grant);
}

static void
on_ask_withdraw(void *context, const struct imsg *message)
{
	struct session *session = context;

	if (session->question.id == message->ask_withdraw.id)
		session->question.open = false;
}

static void
on_set_aside(void *context, const struct imsg *message)
{
	struct session *session = context;
	struct question *question;

	notice_say(session, NOTICE_WARNING,
	    "set aside %.*s, which the host could run; if you trust it, move it back from %.*s",
	    STR_ARG(message->set_aside.path),
	    STR_ARG(message->set_aside.kept_at));
	if ((session->flags & FLAG_INTERACTIVE) == 0 ||
	    session->set_aside_count == SET_ASIDE_MAX)
		return;
	question = &session->set_aside[session->set_aside_count++];
	*question =
	    (struct question){ .open = true, .id = message->set_aside.id };
	buf_printf(&question->title, "Put back %.*s?",
	    STR_ARG(message->set_aside.path));
	buf_set(&question->body, message->set_aside.content);
	buf_add_text(&question->reason,
	    "your own programs may run what it holds, outside the sandbox");
}

static void
on_job_done(void *context, const struct imsg *message)
{
	struct session *session = context;

	if (!session->in_job)
		channel_violation(message, "no job is under way");
	session->in_job = false;
	session->job_status =
	    message->job_done.status == 0 ? STATUS_OK : STATUS_FAILED;
	if (message->job_done.error.len > 0)
		notice_show(session, NOTICE_ERROR, message->job_done.error);
}

static void
on_log_line(void *context, const struct imsg *message)
{
	struct session *session = context;

	if (!session->options.stream)
		channel_violation(message, "not asked for");
	screen_status(&session->screen, STR(""));
	if (!shutdown_write(STDOUT_FILENO, message->log_line.bytes) &&
	    session->signal == 0 && !shutdown_has_begun())
		session->signal = SIGPIPE;
}

static void
on_log_closed(void *context, const struct imsg *message)
{
	struct session *session = context;

	if (!session->finishing || session->log_hash != NULL)
		channel_violation(message, "not asked for");
	session->log_hash = str_dup(message->log_closed.hash);
}

static const struct handler handlers[MSG_COUNT] = {
	[MSG_ready] = { on_ready, ANY_PHASE, MANY },
	[MSG_sandbox_ready] = { on_sandbox_ready, ANY_PHASE, MANY },
	[MSG_notice] = { on_notice, ANY_PHASE, MANY },
	[MSG_turn_end] = { on_turn_end, ANY_PHASE, MANY },
	[MSG_ask] = { on_ask, ANY_PHASE, MANY },
	[MSG_ask_withdraw] = { on_ask_withdraw, ANY_PHASE, MANY },
	[MSG_set_aside] = { on_set_aside, ANY_PHASE, MANY },
	[MSG_job_done] = { on_job_done, ANY_PHASE, MANY },
	[MSG_log_line] = { on_log_line, ANY_PHASE, MANY },
	[MSG_log_closed] = { on_log_closed, ANY_PHASE, MANY },
	[MSG_show_after] = { order_show_after, ANY_PHASE, MANY },
	[MSG_reply_begin] = { view_reply_begin, ANY_PHASE, MANY },
	[MSG_reply_text] = { view_reply_text, ANY_PHASE, MANY },
	[MSG_reply_end] = { view_reply_end, ANY_PHASE, MANY },
	[MSG_show_call] = { view_call, ANY_PHASE, MANY },
	[MSG_show_tail] = { view_tail, ANY_PHASE, MANY },
	[MSG_show_result] = { view_result, ANY_PHASE, MANY },
	[MSG_show_todo] = { report_todo, ANY_PHASE, MANY },
	[MSG_show_changes] = { report_changes, ANY_PHASE, MANY },
	[MSG_output] = { report_output, ANY_PHASE, MANY },
};

static void
on_closed(void *context, enum proc_id peer)
{
	struct session *session = context;

	if (peer != PROC_AUDIT || session->log_hash == NULL)
		session->lost |= PROC_BIT(peer);
}

static void
on_complaint(void *context, struct str line)
{
	struct session *session = context;
	bool ours = str_starts(line, "agentd");

	margin_paragraph(&session->screen, STYLE_BAD, ours ? "agentd" : "  ",
	    str_slice(line, ours ? sizeof("agentd") - 1 : 0, line.len));
}

/* The first Ctrl-C stops what is under way; the second ends the session. */
static void
on_interrupt(struct session *session)
{
	session->interrupted = true;
	/* Or a line that was typed ahead would start the next turn at once. */
	if (session->keyboard.tty)
		buf_truncate(&session->keyboard.typed, 0);
	if (session->screen.width > 0 && !session->keyboard.raw)
		session->screen.midline = true; /* the terminal echoed ^C */
	if (++session->interrupts > 1 ||
	    (session->flags & FLAG_INTERACTIVE) == 0 ||
	    (session->flags & FLAG_REPLAY) != 0 || session->engine == NULL)
		session->signal = SIGINT;
}

static void
on_signal(int number, short events UNUSED, void *context)
{
	struct session *session = context;

	if (number == SIGTSTP) {
		screen_end_line(&session->screen);
		screen_status(&session->screen, STR(""));
		keyboard_suspend(&session->keyboard, session->self_pidfd);
		session->editor.at_line_start = true;
		session->ask_again = true;
	}
	if (number == SIGTSTP || number == SIGWINCH) {
		screen_measure(&session->screen);
		session->editor.resized = true;
	} else if (number == SIGINT && session->signal == 0) {
		on_interrupt(session);
	} else {
		session->interrupted = true;
		if (session->signal == 0)
			session->signal = number;
	}
}

static bool
editor_interrupted(void *context)
{
	const struct session *session = context;

	if (session->interrupted ||
	    (session_is_over(session) && !session->finishing))
		return true;
	if (session->asking == NULL)
		return session->question.open;
	return session->ask_again || !session->asking->open ||
	    session->asking->id != session->asking_id;
}

static void
wait_once(void *session)
{
	session_wait(session);
}

/* Nothing comes between a question and its answer, or scrolls it away. */
static void
editor_wait(void *context)
{
	struct session *session = context;

	if (session->asking != NULL)
		screen_defer(&session->screen, wait_once, session);
	else
		session_wait(session);
}

/* As with nohup, a signal that was ignored stays so. */
static void
catch_signal(struct session *session, int number)
{
	struct sigaction before;
	struct event *event;

	if (number == SIGHUP && sigaction(number, NULL, &before) == 0 &&
	    before.sa_handler == SIG_IGN)
		return;
	event = evsignal_new(session->hub.base, number, on_signal, session);
	if (event == NULL || event_add(event, NULL) < 0)
		fatal("cannot catch signal %d", number);
}

void
session_listen(struct session *session)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT,
		SIGTSTP, SIGWINCH };

	hub_init(&session->hub, PROC_AGENTD, handlers, session);
	session->hub.closed = on_closed;
	session->children.complaint = on_complaint;
	session->self_pidfd = -1;
	session->editor = (struct editor){ .screen = &session->screen,
		.keyboard = &session->keyboard,
		.context = session,
		.interrupted = editor_interrupted,
		.wait = editor_wait,
		.completion = commands_completion,
		.vi = session->conf.editor == EDITOR_VI };
	for (size_t i = 0; i < NITEMS(signals); i++)
		catch_signal(session, signals[i]);
	shutdown_on(SIGTERM);
	shutdown_on(SIGHUP);
	shutdown_on(SIGQUIT);
	if (session->options.prompt != NULL)
		shutdown_on(SIGINT);
}

bool
session_is_over(const struct session *session)
{
	return session->signal != 0 || session->lost != 0;
}

void
session_wait(struct session *session)
{
	screen_flush(&session->screen);
	if (event_base_loop(session->hub.base, EVLOOP_ONCE) != 0)
		fatal("the event loop failed");
}

static void
on_timer(int fd UNUSED, short events UNUSED, void *context UNUSED)
{
}

void
session_wait_ms(struct session *session, uint64_t most)
{
	struct event *timer = evtimer_new(session->hub.base, on_timer, NULL);
	struct timeval wait = { (time_t)(most / 1000),
		(suseconds_t)(most % 1000 * 1000) };

	if (timer == NULL || event_add(timer, &wait) < 0)
		fatal("cannot set a timer");
	session_wait(session);
	event_free(timer);
}
