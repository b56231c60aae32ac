/* A turn, from the user's message to its end. */
#include "policy-proc/turn.h"

#define CHANGED_LINGERING 2

static void
open_checkpoint(struct turns *turns)
{
	struct session *session = turns->conversation.session;

	turns->checkpoints_due++;
	SEND(&session->hub, PROC_TREE, checkpoint_begin, .turn = session->turn);
}

void
turn_checkpoint_ready(struct turns *turns, const struct imsg *message)
{
	struct turn *turn = &turns->turn;

	if (turns->checkpoints_due-- == 0)
		channel_violation(message, "not asked for");
	if (message->checkpoint_ready.turn != turns->conversation.session->turn)
		return;
	turn->has_checkpoint = message->checkpoint_ready.error.len == 0;
	turn->wants_checkpoint = false;
	turn->tracks_hidden = message->checkpoint_ready.tracks_hidden != 0;
	buf_set(&turn->checkpoint_error, message->checkpoint_ready.error);
}

static void
prompt(struct conversation *conversation, enum turn_kind kind, uint64_t turn,
    struct str content)
{
	conversation->phase = PHASE_WORKING;
	SEND(&conversation->session->hub, PROC_LLM, prompt, .kind = kind,
	    .turn = turn, .content = content);
}

/* A script that offers no tool may well put a stranger's text in its prompt. */
static void
add_mentions(struct turns *turns, struct str paths)
{
	struct session *session = turns->conversation.session;
	const struct tool_spec *tool =
	    toolset_find(&session->tools, STR("read_file"));

	if ((session->tools.offered & TOOL_BIT(tool->id)) != 0)
		buf_add_str(&turns->mentions, paths);
	else if (paths.len > 0)
		child_notice(&session->hub, NOTICE_INFO,
		    "no @path is attached, since \"tools\" leaves out read_file");
}

static void
begin_message(struct turns *turns, const struct imsg *message)
{
	struct session *session = turns->conversation.session;
	struct buf fields;

	turns->conversation.phase = PHASE_ATTACHING;
	buf_set(&turns->text, message->turn_start.text);
	buf_set(&turns->attachment, message->turn_start.attachment);
	add_mentions(turns, message->turn_start.mentions);
	if (message->turn_start.plan_approved == 0)
		return;
	turns->turn.plan_approved = true;
	fields = record_begin(session);
	child_log(&session->hub, "plan_approved", &fields);
}

/* A mention is a call that reads the file, or lists the folder. */
static bool
queue_mention(struct turns *turns)
{
	struct session *session = turns->conversation.session;
	struct buf path = { 0 }, arguments = { 0 };
	struct call *call;
	struct str rest = buf_str(&turns->mentions), word;
	bool is_folder;

	if (turns->turn.halted || !str_split(&rest, '\0', &word))
		return false;
	/* A waiting request asks again later; the call may need a question. */
	for (size_t i = 0; i < METER_COUNT; i++)
		question_withdraw(session, &session->budget.used[i]);
	is_folder = str_ends(word, "/");
	session_locate(session, &path, word);
	fields_add_string(&arguments, "path", buf_str(&path));
	if (is_folder)
		fields_add_text(&arguments, "pattern", "*");
	else
		fields_add_integer(&arguments, "limit", TOOL_LINES_MAX);
	call = queue_add(&turns->conversation, STR(""),
	    is_folder ? STR("glob_files") : STR("read_file"),
	    buf_str(&arguments));
	call->origin = ORIGIN_MENTION;
	buf_set(&call->subject, word);
	buf_consume(&turns->mentions, turns->mentions.len - rest.len);
	buf_free(&path);
	buf_free(&arguments);
	return true;
}

static void
send_message(struct turns *turns)
{
	struct session *session = turns->conversation.session;
	struct buf content = { 0 };

	input_message(session, &content, buf_str(&turns->text),
	    buf_str(&turns->attachment), &turns->turn.mentioned);
	prompt(&turns->conversation, TURN_MESSAGE, session->turn,
	    buf_str(&content));
	buf_free(&content);
	buf_free(&turns->text);
	buf_free(&turns->attachment);
}

static void
begin_command(struct conversation *conversation, struct str command)
{
	struct session *session = conversation->session;
	struct buf fields = record_begin(session);

	conversation->phase = PHASE_COMMAND;
	record_add_redacted(session, &fields, "command", command);
	session_learn_typed(
	    session, fields_string(buf_str(&fields), "command"));
	child_log(&session->hub, "user_command", &fields);
	queue_add_command(conversation, command, 0)->origin = ORIGIN_COMMAND;
}

static bool
may_change_files(enum turn_kind kind)
{
	return kind == TURN_MESSAGE || kind == TURN_COMMAND;
}

static void
reset(struct turns *turns, enum turn_kind kind)
{
	struct session *session = turns->conversation.session;

	turns->had_checkpoint |= turns->turn.has_checkpoint;
	buf_free(&turns->turn.last_call);
	buf_free(&turns->turn.checkpoint_error);
	buf_free(&turns->turn.edited);
	buf_free(&turns->turn.mentioned);
	buf_free(&turns->mentions);
	turns->turn = (struct turn){ .kind = kind };
	turns->hooks.next = turns->hooks.returns = 0;
	turns->conversation.late_calls = 0;
	turns->conversation.requests = (struct requests){ 0 };
	buf_free(&session->steering);
	session->steering_count = 0;
	budget_begin_turn(&session->budget);
}

void
turn_start(struct turns *turns, const struct imsg *message)
{
	struct conversation *conversation = &turns->conversation;
	struct session *session = conversation->session;
	enum turn_kind kind = (enum turn_kind)message->turn_start.kind;
	struct buf fields;

	if (message->turn_start.kind > TURN_REWIND)
		channel_violation(message, "no such kind");
	reset(turns, kind);
	if (may_change_files(kind)) {
		session->turn++;
		open_checkpoint(turns);
	}
	if (kind == TURN_CLEAR) {
		fields = record_begin(session);
		child_log(&session->hub, "context_cleared", &fields);
	}
	if (kind == TURN_CLEAR || kind == TURN_REWIND) {
		buf_free(&session->pending);
		session->budget.turn.context = 0;
	}
	if (kind == TURN_MESSAGE)
		begin_message(turns, message);
	else if (kind == TURN_COMMAND)
		begin_command(conversation, message->turn_start.text);
	else
		prompt(conversation, kind,
		    kind == TURN_REWIND ? message->turn_start.turn :
					  session->turn,
		    STR(""));
}

/* It may cross the turn's end.  Then the next turn_start drops it. */
void
turn_steer(struct turns *turns, const struct imsg *message)
{
	struct session *session = turns->conversation.session;

	if (session->steering_count++ > 0)
		buf_add_text(&session->steering, "\n\n");
	buf_add_str(&session->steering, message->steer.text);
	add_mentions(turns, message->steer.mentions);
}

void
turn_halt(struct turns *turns)
{
	struct session *session = turns->conversation.session;

	turns->turn.outcome = OUTCOME_CANCELLED;
	turns->turn.halted = true;
	if (turns->conversation.phase < PHASE_COMMAND)
		SEND(&session->hub, PROC_LLM, cancel, 0);
	question_withdraw(session, session->question.asker);
}

/* The runner's word that nothing lingers does not skip a checkpoint. */
static void
close_turn(struct turns *turns, enum outcome outcome)
{
	struct session *session = turns->conversation.session;
	struct turn *turn = &turns->turn;

	if (!turn->halted)
		turn->outcome = outcome;
	turns->conversation.phase =
	    may_change_files(turn->kind) ? PHASE_CLOSING : PHASE_CLOSED;
	if (turns->conversation.phase == PHASE_CLOSING)
		SEND(&session->hub, PROC_TREE, checkpoint_end,
		    .turn = session->turn, .clock = session->clock,
		    .changed = session->lingering ?
			CHANGED_LINGERING :
			turn->wrote || session->ran_command);
}

void
turn_prompt_done(struct turns *turns, const struct imsg *message)
{
	if (turns->turn.kind == TURN_MESSAGE &&
	    message->prompt_done.outcome == OUTCOME_DONE)
		turns->conversation.phase = PHASE_FINISHING;
	else
		close_turn(turns, (enum outcome)message->prompt_done.outcome);
}

static void
end_turn(struct turns *turns)
{
	struct session *session = turns->conversation.session;
	const struct budget *budget = &session->budget;

	turns->conversation.phase = PHASE_IDLE;
	SEND(&session->hub, PROC_AGENTD, turn_end, .turn = session->turn,
	    .outcome = turns->turn.outcome, .refused = turns->turn.refused,
	    .input_tokens = budget->turn.input,
	    .output_tokens = budget->turn.output,
	    .cached_tokens = budget->turn.cached,
	    .context_tokens = budget->turn.context,
	    .context_limit = conf_limit(&session->conf, LIMIT_CONTEXT),
	    .cost = budget->used[METER_COST], .estimated = budget->estimated,
	    .tool_calls = budget->used[METER_TOOL_CALLS],
	    .tainted = session->rules.tainted,
	    .price_source = budget->price_source,
	    .context_source = conf_context_source(&session->conf));
}

/* Queue the next call that is due in this phase, and is not the model's. */
static bool
queue_own_call(struct turns *turns)
{
	struct conversation *conversation = &turns->conversation;

	if (conversation->phase == PHASE_ATTACHING)
		return queue_mention(turns);
	if (conversation->phase == PHASE_REQUESTING)
		return hooks_queue(
			   &turns->hooks, conversation, HOOK_AFTER_EDIT) ||
		    (!conversation->is_summary && queue_mention(turns));
	return conversation->phase == PHASE_FINISHING &&
	    hooks_queue(&turns->hooks, conversation, HOOK_BEFORE_FINISH);
}

/* After the first turn, a checkpoint brings word of the user's changes. */
static bool
awaits_news(const struct turns *turns)
{
	return turns->had_checkpoint && turns->checkpoints_due > 0 &&
	    !turns->turn.halted;
}

void
turn_advance(struct turns *turns)
{
	struct conversation *conversation = &turns->conversation;
	struct session *session = conversation->session;

	do
		queue_advance(conversation);
	while (conversation->call_count == 0 && queue_own_call(turns));
	conversation_advance(conversation);
	if (conversation->call_count > 0) {
		if (turns->turn.wants_checkpoint && turns->checkpoints_due == 0)
			open_checkpoint(turns);
	} else if (conversation->phase == PHASE_ATTACHING) {
		if (!awaits_news(turns))
			send_message(turns);
	} else if (conversation->phase == PHASE_FINISHING &&
	    hooks_send_back(&turns->hooks, conversation)) {
		prompt(conversation, TURN_CONTINUE, session->turn, STR(""));
	} else if (conversation->phase == PHASE_FINISHING ||
	    conversation->phase == PHASE_COMMAND) {
		close_turn(turns, OUTCOME_DONE);
	}
	/* A sandbox that cannot start fails even a turn that needed none. */
	if (conversation->phase == PHASE_CLOSED &&
	    (session->sandbox_ready ||
		turns->turn.outcome == OUTCOME_CANCELLED))
		end_turn(turns);
}
