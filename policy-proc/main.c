/*
 * agentd-policy: decides each call and connection, and holds every budget.
 *
 * A handler passes its message to the object that it concerns.  Then advance()
 * takes everything as far as it can go.  Calls go one way: from here to a turn
 * or a delegate, to its conversation, to its calls, to their steps, to the
 * session.
 */
#include "lib/text/utf8.h"
#include "policy-proc/delegate.h"
#include "policy-proc/egress.h"
#include "policy-proc/mcp.h"
#include "policy-proc/start.h"
#include "policy-proc/turn.h"
#include "sandbox/confine.h"

#define TODO_MAX (32 * KIB)
#define INSTRUCTIONS_MAX (500 * KIB)
#define HISTORY_ENTRY_MAX (60 * KIB)
#define CONVERSATIONS_MAX (1 + DELEGATES_MAX)

struct policy {
	struct session session;
	struct start start;
	struct egress egress;
	struct mcp mcp;
	struct turns turns;
	struct delegation delegates[DELEGATES_MAX];
	bool instructions_due; /* agentd-llm has asked, and tree not answered */
};

/* The user's, then each slot for a delegate.  A free slot has no calls. */
static struct conversation *
nth_conversation(struct policy *policy, size_t nth)
{
	return nth == 0 ? &policy->turns.conversation :
			  &policy->delegates[nth - 1].conversation;
}

/* The delegate that a message is about, or NULL.  These begin with its id. */
static struct delegation *
delegation_of(struct policy *policy, const struct imsg *message)
{
	static const bool has_id[MSG_COUNT] = { [MSG_request] = true,
		[MSG_usage] = true,
		[MSG_call] = true,
		[MSG_prompt_done] = true };
	struct delegation *slot;

	if (!has_id[message->type] || message->first == 0)
		return NULL;
	if ((slot = delegate_find(policy->delegates, message->first)) == NULL)
		channel_violation(message, "no such conversation");
	return slot;
}

static struct conversation *
conversation_of(struct policy *policy, const struct imsg *message)
{
	struct delegation *slot = delegation_of(policy, message);

	return slot != NULL ? &slot->conversation : &policy->turns.conversation;
}

static void
on_start(void *policy, const struct imsg *message)
{
	start_take(&((struct policy *)policy)->start, message);
}

/* /mode, /model and /forward. */
static void
on_statement(void *context, const struct imsg *message)
{
	struct session *session = &((struct policy *)context)->session;

	child_statement(&session->conf, message);
	toolset_init(&session->tools, &session->conf);
}

static void
on_note(void *policy, const struct imsg *message)
{
	session_note(&((struct policy *)policy)->session, message->note.text);
}

static void
on_todo_text(void *context, const struct imsg *message)
{
	struct session *session = &((struct policy *)context)->session;
	struct buf text = { 0 };

	session_clean(session, &text, message->todo_text.text);
	wrap_cap(&text, TODO_MAX);
	SEND(&session->hub, PROC_LLM, todo_text, .text = buf_str(&text));
	buf_free(&text);
}

static void
on_history_redact(void *context, const struct imsg *message)
{
	struct session *session = &((struct policy *)context)->session;
	struct buf text = { 0 };

	redact_text(&session->redactor, &text, message->history_redact.text);
	SEND(&session->hub, PROC_AGENTD, history_entry,
	    .text = utf8_head(buf_str(&text), HISTORY_ENTRY_MAX));
	buf_free(&text);
}

static void
on_image(void *context, const struct imsg *message)
{
	struct session *session = &((struct policy *)context)->session;
	const char *error =
	    input_image(session, 0, message->image.source, message->image.data);

	if (error != NULL)
		child_notice(&session->hub, NOTICE_WARNING,
		    "%.*s is left out: %s", STR_ARG(message->image.source),
		    error);
}

static void
on_instructions_get(void *context, const struct imsg *message)
{
	struct policy *policy = context;

	if (policy->instructions_due)
		channel_violation(message, "too many");
	policy->instructions_due = true;
	SEND(&policy->session.hub, PROC_TREE, instructions_get,
	    .is_skill = message->instructions_get.is_skill,
	    .path = message->instructions_get.path);
}

static void
on_instructions_found(void *context, const struct imsg *message)
{
	struct policy *policy = context;
	struct session *session = &policy->session;
	struct buf text = { 0 };

	if (!policy->instructions_due)
		channel_violation(message, "not asked for");
	policy->instructions_due = false;
	session_clean(session, &text, message->instructions_found.content);
	wrap_cap(&text, INSTRUCTIONS_MAX);
	SEND(&session->hub, PROC_LLM, instructions_found,
	    .path = utf8_head(message->instructions_found.path, 8 * KIB),
	    .content = buf_str(&text));
	buf_free(&text);
}

static void
on_answer(void *policy, const struct imsg *message)
{
	question_answer(&((struct policy *)policy)->session, message);
}

static void
on_cancel(void *context, const struct imsg *message)
{
	struct policy *policy = context;

	if (message->from != PROC_AGENTD)
		channel_violation(message, "only the user cancels a turn");
	if (policy->turns.conversation.phase <= PHASE_IDLE)
		return;
	egress_withdraw(&policy->egress);
	turn_halt(&policy->turns);
	for (size_t i = 0; i < CONVERSATIONS_MAX; i++)
		conversation_interrupt(nth_conversation(policy, i));
}

static void
on_turn(void *policy, const struct imsg *message)
{
	static turn_handler *const takers[MSG_COUNT] = {
		[MSG_turn_start] = turn_start,
		[MSG_steer] = turn_steer,
		[MSG_checkpoint_ready] = turn_checkpoint_ready,
	};

	takers[message->type](&((struct policy *)policy)->turns, message);
}

static void
on_conversation(void *policy, const struct imsg *message)
{
	static conversation_handler *const takers[MSG_COUNT] = {
		[MSG_request] = conversation_request,
		[MSG_usage] = conversation_usage,
		[MSG_call] = conversation_call,
	};

	takers[message->type](conversation_of(policy, message), message);
}

static void
on_prompt_done(void *context, const struct imsg *message)
{
	struct policy *policy = context;
	struct delegation *slot = delegation_of(policy, message);

	if (message->prompt_done.outcome > OUTCOME_LIMIT)
		channel_violation(message, "no such outcome");
	if (slot != NULL)
		delegate_take_answer(slot, message);
	else
		turn_prompt_done(&policy->turns, message);
}

static void
on_checkpoint_ended(void *policy, const struct imsg *message UNUSED)
{
	((struct policy *)policy)->turns.conversation.phase = PHASE_CLOSED;
}

/* The call that waits for this, which then waits no more; or NULL. */
static struct call *
find_call(struct policy *policy, enum awaited awaited, uint64_t id)
{
	for (size_t nth = 0; nth < CONVERSATIONS_MAX; nth++) {
		struct conversation *conversation =
		    nth_conversation(policy, nth);

		for (size_t i = 0; i < conversation->call_count; i++) {
			struct call *call = conversation->calls[i];

			if (call->awaited == awaited &&
			    (awaited < AWAIT_RUN || call->run_id == id)) {
				call->awaited = AWAIT_NOTHING;
				return call;
			}
		}
	}
	return NULL;
}

static struct call *
require_call(struct policy *policy, const struct imsg *message,
    enum awaited awaited, uint64_t id)
{
	struct call *call = find_call(policy, awaited, id);

	if (call == NULL)
		channel_violation(message, "not asked for");
	return call;
}

static void
on_call_reply(void *policy, const struct imsg *message)
{
	if (message->type == MSG_preview)
		files_take_preview(
		    require_call(policy, message, AWAIT_PREVIEW, 0), message);
	else if (message->type == MSG_plan)
		ask_take_plan(
		    require_call(policy, message, AWAIT_PLAN, 0), message);
	else if (message->type == MSG_file_ready)
		files_take_ready(require_call(policy, message, AWAIT_FILE,
				     message->file_ready.id),
		    message);
	else if (message->type == MSG_page)
		fetch_take_page(
		    require_call(policy, message, AWAIT_PAGE, message->page.id),
		    message);
	else
		run_take_result(require_call(policy, message, AWAIT_RUN,
				    message->run_result.id),
		    message);
}

static void
on_mcp(void *policy, const struct imsg *message)
{
	mcp_take(&((struct policy *)policy)->mcp, message);
}

static void
on_connect(void *context, const struct imsg *message)
{
	struct policy *policy = context;

	if (!mcp_egress_take(&policy->mcp, message))
		egress_connect(&policy->egress, message);
}

static void
on_use(void *context, const struct imsg *message)
{
	struct policy *policy = context;

	if (!mcp_egress_take(&policy->mcp, message))
		egress_use(&policy->egress, message);
}

/* An interrupted fetch no longer waits for its socket. */
static void
on_grant_done(void *context, const struct imsg *message)
{
	struct policy *policy = context;
	struct call *call;

	if (mcp_egress_take(&policy->mcp, message))
		return;
	if (message->grant_done.holder != PROC_WEB)
		egress_take_socket(&policy->egress, message);
	else if ((call = find_call(
		      policy, AWAIT_SOCKET, message->grant_done.id)) != NULL)
		fetch_take_socket(call, message);
}

/* clang-format off */
static const struct handler handlers[MSG_COUNT] = {
	[MSG_document] = { on_start, IN(PHASE_STARTING), MANY },
	[MSG_fingerprint] = { on_start, IN(PHASE_STARTING), MANY },
	[MSG_fingerprints_end] = { on_start, IN(PHASE_STARTING), ONCE },
	[MSG_sandbox_ready] = { on_start, ANY_PHASE, ONCE },
	[MSG_statement] = { on_statement, IN(PHASE_IDLE), MANY },
	[MSG_note] = { on_note, ANY_PHASE, MANY },
	[MSG_todo_text] = { on_todo_text, ANY_PHASE, MANY },
	[MSG_answer] = { on_answer, ANY_PHASE, MANY },
	[MSG_cancel] = { on_cancel, ANY_PHASE, MANY },
	[MSG_history_redact] = { on_history_redact, ANY_PHASE, MANY },
	[MSG_image] = { on_image, IN(PHASE_IDLE), MANY },
	[MSG_turn_start] = { on_turn, IN(PHASE_IDLE), MANY },
	[MSG_steer] = { on_turn, ANY_PHASE, MANY },
	[MSG_checkpoint_ready] = { on_turn, ANY_PHASE, MANY },
	[MSG_checkpoint_ended] = { on_checkpoint_ended, IN(PHASE_CLOSING), MANY },
	[MSG_instructions_get] = { on_instructions_get, IN(PHASE_WORKING), MANY },
	/* For these, the phase is that of the conversation that they name. */
	[MSG_request] = { on_conversation, IN(PHASE_WORKING), MANY },
	[MSG_usage] = { on_conversation, IN(PHASE_REPLYING), MANY },
	[MSG_call] = { on_conversation, IN(PHASE_WORKING) | IN(PHASE_CALLING), MANY },
	[MSG_prompt_done] = { on_prompt_done, IN(PHASE_WORKING), MANY },
	/* Each of these ends the session unless it is being waited for. */
	[MSG_instructions_found] = { on_instructions_found, ANY_PHASE, MANY },
	[MSG_preview] = { on_call_reply, ANY_PHASE, MANY },
	[MSG_file_ready] = { on_call_reply, ANY_PHASE, MANY },
	[MSG_plan] = { on_call_reply, ANY_PHASE, MANY },
	[MSG_run_result] = { on_call_reply, ANY_PHASE, MANY },
	[MSG_page] = { on_call_reply, ANY_PHASE, MANY },
	/* A background job may want the network at any time. */
	[MSG_connect] = { on_connect, ANY_PHASE, MANY },
	[MSG_use] = { on_use, ANY_PHASE, MANY },
	[MSG_grant_done] = { on_grant_done, ANY_PHASE, MANY },
	/* So may an MCP server, which goes its own way. */
	[MSG_mcp_pin] = { on_mcp, IN(PHASE_STARTING), MANY },
	[MSG_mcp_sandbox] = { on_mcp, ANY_PHASE, MANY },
	[MSG_mcp_ready] = { on_mcp, ANY_PHASE, MANY },
	[MSG_mcp_down] = { on_mcp, ANY_PHASE, MANY },
	[MSG_mcp_progress] = { on_mcp, ANY_PHASE, MANY },
	[MSG_mcp_result] = { on_mcp, ANY_PHASE, MANY },
};

static const struct handler check_handlers[MSG_COUNT] = {
	[MSG_mcp_pin] = { on_mcp, IN(PHASE_STARTING), MANY },
	[MSG_document] = { on_start, IN(PHASE_STARTING), MANY },
	[MSG_call] = { on_conversation, IN(PHASE_IDLE) | IN(PHASE_WORKING), MANY },
	[MSG_preview] = { on_call_reply, IN(PHASE_CALLING), MANY },
};
/* clang-format on */

static const char *const phase_names[] = {
	[PHASE_STARTING] = "starting",
	[PHASE_IDLE] = "no turn is under way",
	[PHASE_WORKING] = "nothing is awaited",
	[PHASE_REQUESTING] = "a request waits for leave",
	[PHASE_REPLYING] = "a request's usage is due",
	[PHASE_CALLING] = "a call is under way",
	[PHASE_COMMAND] = "the user's command runs",
	[PHASE_ATTACHING] = "mentioned files are being read",
	[PHASE_FINISHING] = "hooks are running",
	[PHASE_CLOSING] = "the turn is ending",
	[PHASE_CLOSED] = "the turn has ended",
};

static unsigned
phase(void *policy, const struct imsg *message)
{
	return conversation_of(policy, message)->phase;
}

/*
 * It takes two rounds, since a later one may free the question for an earlier
 * one, halt the turn, or leave it something to do.
 */
static void
advance(void *context)
{
	struct policy *policy = context;
	struct conversation *user = &policy->turns.conversation;

	if (user->phase == PHASE_STARTING && start_finish(&policy->start))
		user->phase = PHASE_IDLE;
	if (user->phase != PHASE_STARTING)
		mcp_advance(&policy->mcp, user->turn);
	for (int round = 0; round < 2; round++) {
		egress_advance(&policy->egress);
		turn_advance(&policy->turns);
		delegate_open_waiting(policy->delegates, user);
		for (size_t i = 1; i < CONVERSATIONS_MAX; i++)
			conversation_advance(nth_conversation(policy, i));
	}
	for (size_t nth = 0; nth < CONVERSATIONS_MAX; nth++) {
		struct conversation *conversation =
		    nth_conversation(policy, nth);

		for (size_t i = 0; i < conversation->call_count; i++)
			timer_follow_question(conversation->calls[i]);
	}
}

static void
on_server_closed(void *policy, enum proc_id peer)
{
	mcp_take_end(&((struct policy *)policy)->mcp, peer);
	advance(policy);
}

static void
on_record(void *context, const struct imsg *message)
{
	struct session *session = &((struct policy *)context)->session;

	((session->setup.flags & FLAG_RESUME) != 0 ? resume_record :
						     replay_record)(
	    session, message->record.event, message->record.fields);
}

int
main(void)
{
	static struct policy policy;
	struct session *session = &policy.session;

	child_init(&session->hub, &session->setup, &session->conf, PROC_POLICY,
	    handlers, &policy);
	child_helper(&session->shell, &session->setup, PROC_SHELL);
	child_helper(&policy.start.conf_parser, &session->setup, PROC_CONF);
	child_helper(&policy.mcp.schema, &session->setup, PROC_SCHEMA);
	confine(CONFINE_POLICY);

	if (session->setup.job == JOB_CHECK)
		session->hub.handlers = check_handlers;
	session->hub.phase = phase;
	session->hub.phase_names = phase_names;
	session->hub.handled = advance;
	session->hub.server_closed = on_server_closed;
	session->egress = &policy.egress;
	session->mcp = &policy.mcp;
	policy.mcp.session = session;
	policy.start.session = policy.egress.session =
	    policy.turns.conversation.session = session;
	policy.egress.turn = policy.turns.conversation.turn =
	    &policy.turns.turn;
	if ((session->setup.flags & (FLAG_RESUME | FLAG_REPLAY)) != 0)
		child_records(&session->hub, on_record);
	start_init(&policy.start);
	return hub_loop(&session->hub);
}
