/* What the supervisor does with each message from its children. */
#include <signal.h>

#include "agentd/core/session.h"
#include "agentd/shutdown.h"
#include "lib/base/fields.h"
#include "lib/tools/tools.h"

#define NOTICES_MAX (256 * KIB) /* from each process, in each turn */
#define OUTPUT_LINE_MAX MIB

static void
on_ready(void *context, const struct imsg *message)
{
	struct session *session = context;

	session->phase = PHASE_IDLE;
	buf_set(&session->project_rules, message->ready.rules);
}

static void
on_sandbox_ready(void *context, const struct imsg *message)
{
	struct session *session = context;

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
	front_notice(session->front, (enum notice_level)message->notice.level,
	    message->notice.text);
}

static void
on_show_after(void *session, const struct imsg *message)
{
	order_await(session, message->from, message->show_after.clock);
}

static void
on_reply_begin(void *context, const struct imsg *message)
{
	struct session *session = context;

	children_release(&session->children);
	session_end_reply(session, REPLY_BROKEN);
	session->phase = PHASE_REPLY;
	session->is_summary = message->reply_begin.is_summary != 0;
	session->answered = false;
	front_reply_begin(session->front);
	front_busy(
	    session->front, session->is_summary ? "summarising" : "thinking");
	order_await(session, PROC_LLM, message->reply_begin.clock);
}

static void
on_reply_text(void *context, const struct imsg *message)
{
	struct session *session = context;
	enum front_text kind =
	    session->is_summary ? FRONT_SUMMARY : FRONT_SPEECH;

	if (message->reply_text.is_reasoning)
		kind = FRONT_REASONING;
	if (kind == FRONT_SPEECH && str_trim(message->reply_text.text).len > 0)
		session->answered = true;
	if (!front_reply_text(session->front, kind, message->reply_text.text))
		channel_violation(message, "the reply is too long");
}

static void
on_reply_end(void *session, const struct imsg *message)
{
	if (message->reply_end.kind > REPLY_BROKEN)
		channel_violation(message, "no such kind");
	session_end_reply(session, (enum reply_kind)message->reply_end.kind);
}

static bool
is_hook(struct str name)
{
	return str_is(name, conf_hook_name(HOOK_AFTER_EDIT)) ||
	    str_is(name, conf_hook_name(HOOK_BEFORE_FINISH));
}

static void
on_call(void *context, const struct imsg *message)
{
	struct session *session = context;
	const struct tool_spec *tool;
	struct toolset set;

	order_catch_up(session);
	toolset_init(&set, &session->conf);
	tool = toolset_find(&set, message->show_call.tool);
	session->declined = false;
	session->quiet_call = tool != NULL && tool->quiet;
	session->is_command = tool != NULL ? tool->executor == EXECUTOR_SHELL :
					     is_hook(message->show_call.tool);
	front_call(session->front, message->show_call.tool,
	    message->show_call.subject);
	front_busy(session->front, "working");
	order_tick(session);
}

static void
on_tail(void *context, const struct imsg *message)
{
	struct session *session = context;

	front_progress(session->front, message->show_tail.line);
}

static void
on_result(void *context, const struct imsg *message)
{
	struct session *session = context;
	bool users_own = session->turn_kind == TURN_COMMAND;
	/* Whoever has just said no needs no explanation. */
	bool declined = session->declined &&
	    str_is(message->show_result.summary, "refused");

	channel_drain(&session->hub, PROC_TOOL);
	front_result(session->front,
	    &(struct front_result){ .failed = message->show_result.failed != 0,
		.quiet = users_own || session->quiet_call,
		.whole = users_own,
		.is_command = session->is_command,
		.summary = message->show_result.summary,
		.detail = declined ? STR("") : message->show_result.detail,
		.diff = message->show_result.diff });
	front_busy(session->front, "thinking");
	order_tick(session);
}

static void
on_delegate(void *context, const struct imsg *message)
{
	struct session *session = context;

	order_catch_up(session);
	front_delegate(session->front,
	    &(struct front_delegate){
		.number = message->show_delegate.conversation,
		.failed = message->show_delegate.failed != 0,
		.kind = message->show_delegate.kind,
		.tool = message->show_delegate.tool,
		.subject = message->show_delegate.subject,
		.summary = message->show_delegate.summary });
}

static void
on_skills(void *context, const struct imsg *message)
{
	struct session *session = context;

	buf_set(&session->skills, message->show_skills.skills);
}

static void
on_todo(void *context, const struct imsg *message)
{
	struct session *session = context;

	front_todo(session->front, message->show_todo.items);
}

static void
on_changes(void *context, const struct imsg *message)
{
	struct session *session = context;
	struct str rest = message->show_changes.lines;
	struct field line;

	session->changed |= message->show_changes.crossed != 0;
	channel_drain(&session->hub, PROC_LLM);
	if (message->show_changes.total > 0)
		front_changes(session->front, message->show_changes.files,
		    message->show_changes.total);
	while (fields_next(&rest, &line))
		front_account(session->front, fields_bool(line.bytes, "waits"),
		    fields_string(line.bytes, "text"),
		    fields_string(line.bytes, "command"));
}

static void
on_turn_end(void *context, const struct imsg *message)
{
	struct session *session = context;

	if (message->turn_end.outcome > OUTCOME_LIMIT)
		channel_violation(message, "no such outcome");
	order_end_turn(session);
	session_end_reply(session, REPLY_BROKEN);
	session->phase = PHASE_IDLE;
	order_update(session);
	session->turn_end = *message;
	session->turn_model = session->conf.model;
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
	question->text.kind = (enum ask_kind)message->ask.kind;
	buf_set(&question->text.title, message->ask.title);
	buf_set(&question->text.body, message->ask.body);
	buf_set(&question->text.reason, message->ask.reason);
	buf_set(&question->text.grant, message->ask.grant);
	buf_set(&question->text.rules,
	    session->rules_fd >= 0 ? message->ask.rules : STR(""));
}

static void
on_ask_withdraw(void *context, const struct imsg *message)
{
	struct session *session = context;

	if (session->question.id == message->ask_withdraw.id)
		session->question.open = false;
}

static void
on_offer(void *context, const struct imsg *message)
{
	struct session *session = context;
	struct question *question;

	if ((session->flags & FLAG_INTERACTIVE) == 0 ||
	    session->offer_count == OFFERS_MAX)
		return;
	if (session->offers == NULL)
		session->offers = xcalloc(OFFERS_MAX, sizeof(*question));
	question = &session->offers[session->offer_count++];
	*question = (struct question){ .open = true, .id = message->offer.id };
	question->text.kind = message->offer.is_diff ? ASK_DIFF : ASK_CALL;
	question->text.can_split = message->offer.can_split != 0;
	buf_set(&question->text.title, message->offer.title);
	buf_set(&question->text.body, message->offer.body);
	buf_set(&question->text.reason, message->offer.reason);
}

static void
on_copying(void *context, const struct imsg *message)
{
	struct session *session = context;

	front_copying(session->front, message->show_copying.done,
	    message->show_copying.total);
}

static void
on_output(void *context, const struct imsg *message)
{
	struct session *session = context;
	struct buf *pending = &session->job_output;
	struct str lines;

	buf_add_str(pending, message->output.bytes);
	lines = buf_str(pending);
	while (pending->len <= OUTPUT_LINE_MAX && lines.len > 0 &&
	    !str_ends(lines, "\n"))
		lines.len--;
	/* An interrupt skips the rest of a long diff. */
	if (session->job != TREE_DIFF)
		front_output(session->front, lines);
	else if (!session->interrupted)
		front_diff(session->front, lines);
	buf_consume(pending, lines.len);
}

static void
on_job_done(void *context, const struct imsg *message)
{
	struct session *session = context;

	session->phase = PHASE_IDLE;
	session->job_status =
	    message->job_done.status == 0 ? STATUS_OK : STATUS_FAILED;
	if (message->job_done.error.len > 0)
		front_notice(
		    session->front, NOTICE_ERROR, message->job_done.error);
}

static void
on_log_line(void *context, const struct imsg *message)
{
	struct session *session = context;

	if (!session->options.stream)
		channel_violation(message, "not asked for");
	if (!front_log_line(session->front, message->log_line.bytes) &&
	    session->signal == 0 && !shutdown_has_begun())
		session->signal = SIGPIPE;
}

static void
on_log_closed(void *context, const struct imsg *message)
{
	struct session *session = context;

	session->log_hash = str_dup(message->log_closed.hash);
}

/*
 * The phases are in session.h.  agentd-tool and agentd-tree do not keep step
 * with them: the sandbox may come up during a turn, and background jobs cause
 * reports and questions between turns.
 */
const struct handler session_handlers[MSG_COUNT] = {
	[MSG_ready] = { on_ready, IN(PHASE_STARTING), ONCE },
	[MSG_sandbox_ready] = { on_sandbox_ready, ANY_PHASE, ONCE },
	[MSG_notice] = { on_notice, ANY_PHASE, MANY },
	[MSG_show_after] = { on_show_after, ANY_PHASE, MANY },
	[MSG_reply_begin] = { on_reply_begin, IN(PHASE_TURN) | IN(PHASE_REPLY),
	    MANY },
	[MSG_reply_text] = { on_reply_text, IN(PHASE_REPLY), MANY },
	[MSG_reply_end] = { on_reply_end, IN(PHASE_REPLY), MANY },
	[MSG_show_call] = { on_call, IN(PHASE_TURN) | IN(PHASE_REPLY), MANY },
	[MSG_show_tail] = { on_tail, ANY_PHASE, MANY },
	[MSG_show_result] = { on_result, IN(PHASE_TURN) | IN(PHASE_REPLY),
	    MANY },
	[MSG_show_delegate] = { on_delegate, IN(PHASE_TURN) | IN(PHASE_REPLY),
	    MANY },
	[MSG_steer_taken] = { queue_on_taken, IN(PHASE_TURN) | IN(PHASE_REPLY),
	    MANY },
	[MSG_history_entry] = { history_on_entry, ANY_PHASE, MANY },
	[MSG_names] = { complete_on_names, ANY_PHASE, MANY },
	[MSG_show_skills] = { on_skills, ANY_PHASE, ONCE },
	[MSG_show_todo] = { on_todo, ANY_PHASE, MANY },
	[MSG_show_changes] = { on_changes, ANY_PHASE, MANY },
	[MSG_turn_end] = { on_turn_end, IN(PHASE_TURN) | IN(PHASE_REPLY),
	    MANY },
	[MSG_ask] = { on_ask,
	    IN(PHASE_IDLE) | IN(PHASE_TURN) | IN(PHASE_REPLY) | IN(PHASE_JOB),
	    MANY },
	[MSG_ask_withdraw] = { on_ask_withdraw,
	    IN(PHASE_IDLE) | IN(PHASE_TURN) | IN(PHASE_REPLY) | IN(PHASE_JOB),
	    MANY },
	[MSG_offer] = { on_offer, ANY_PHASE, MANY },
	[MSG_show_copying] = { on_copying, ANY_PHASE, MANY },
	[MSG_output] = { on_output, IN(PHASE_JOB), MANY },
	[MSG_job_done] = { on_job_done, IN(PHASE_JOB), MANY },
	[MSG_log_line] = { on_log_line, ANY_PHASE, MANY },
	[MSG_log_closed] = { on_log_closed, IN(PHASE_CLOSING), ONCE },
};
