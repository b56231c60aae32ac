/*
 * agentd-policy: decides each call and connection, and holds every budget.
 *
 * A handler passes its message to the object that it concerns.  Then advance()
 * takes everything as far as it can go.  Calls go one way: from here to a
 * conversation, to its calls, to their steps, to the session.
 */
#include "policy-proc/conversation.h"
#include "policy-proc/egress.h"
#include "policy-proc/start.h"
#include "sandbox/confine.h"

#define TODO_MAX (32 * KIB)

struct policy {
	struct session session;
	struct start start;
	struct egress egress;
	struct conversation conversation; /* the user's own, whose id is 0 */
};

static void
on_start(void *policy, const struct imsg *message)
{
	start_take(&((struct policy *)policy)->start, message);
}

/* /mode and /model. */
static void
on_statement(void *context, const struct imsg *message)
{
	struct session *session = &((struct policy *)context)->session;
	enum conf_mode mode = session->conf.mode;
	struct buf note = { 0 };

	child_statement(&session->conf, message);
	toolset_init(&session->tools, &session->conf);
	if (session->conf.mode == mode)
		return;
	buf_printf(&note, "The user has changed the mode to %s.",
	    conf_choice_name(CONF_MODE, session->conf.mode));
	session_note(session, buf_str(&note));
	buf_free(&note);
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
	if (policy->conversation.phase <= PHASE_IDLE)
		return;
	egress_withdraw(&policy->egress);
	conversation_cancel(&policy->conversation);
}

static void
on_conversation(void *context, const struct imsg *message)
{
	static conversation_handler *const takers[MSG_COUNT] = {
		[MSG_turn_start] = conversation_turn_start,
		[MSG_request] = conversation_request,
		[MSG_usage] = conversation_usage,
		[MSG_call] = conversation_call,
		[MSG_prompt_done] = conversation_prompt_done,
		[MSG_checkpoint_ready] = conversation_checkpoint_ready,
	};
	struct conversation *conversation =
	    &((struct policy *)context)->conversation;

	/* Each of agentd-llm's messages begins with its conversation's id. */
	if (message->from == PROC_LLM && message->first != conversation->id)
		channel_violation(message, "no such conversation");
	takers[message->type](conversation, message);
}

static void
on_checkpoint_ended(void *policy, const struct imsg *message UNUSED)
{
	((struct policy *)policy)->conversation.phase = PHASE_CLOSED;
}

/* The call that waits for this, which then waits no more; or NULL. */
static struct call *
find_call(struct policy *policy, enum awaited awaited, uint64_t id)
{
	for (size_t i = 0; i < policy->conversation.call_count; i++) {
		struct call *call = policy->conversation.calls[i];

		if (call->awaited == awaited &&
		    (awaited < AWAIT_RUN || call->run_id == id)) {
			call->awaited = AWAIT_NOTHING;
			return call;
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
		require_call(
		    policy, message, AWAIT_FILE, message->file_ready.id);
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
on_connect(void *policy, const struct imsg *message)
{
	egress_connect(&((struct policy *)policy)->egress, message);
}

static void
on_use(void *policy, const struct imsg *message)
{
	egress_use(&((struct policy *)policy)->egress, message);
}

/* An interrupted fetch no longer waits for its socket. */
static void
on_grant_done(void *context, const struct imsg *message)
{
	struct policy *policy = context;
	struct call *call;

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
	[MSG_turn_start] = { on_conversation, IN(PHASE_IDLE), MANY },
	[MSG_request] = { on_conversation, IN(PHASE_WORKING), MANY },
	[MSG_usage] = { on_conversation, IN(PHASE_REPLYING), MANY },
	[MSG_call] = { on_conversation, IN(PHASE_WORKING) | IN(PHASE_CALLING), MANY },
	[MSG_prompt_done] = { on_conversation, IN(PHASE_WORKING), MANY },
	[MSG_checkpoint_ready] = { on_conversation, ANY_PHASE, MANY },
	[MSG_checkpoint_ended] = { on_checkpoint_ended, IN(PHASE_CLOSING), MANY },
	[MSG_preview] = { on_call_reply, IN(PHASE_CALLING) | IN(PHASE_COMMAND), MANY },
	[MSG_file_ready] = { on_call_reply, IN(PHASE_CALLING), MANY },
	[MSG_plan] = { on_call_reply, IN(PHASE_CALLING), MANY },
	[MSG_run_result] = { on_call_reply, IN(PHASE_CALLING) | IN(PHASE_COMMAND), MANY },
	[MSG_page] = { on_call_reply, IN(PHASE_CALLING), MANY },
	/* A background job may want the network at any time. */
	[MSG_connect] = { on_connect, ANY_PHASE, MANY },
	[MSG_use] = { on_use, ANY_PHASE, MANY },
	[MSG_grant_done] = { on_grant_done, ANY_PHASE, MANY },
};

static const struct handler check_handlers[MSG_COUNT] = {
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
	[PHASE_CLOSING] = "the turn is ending",
	[PHASE_CLOSED] = "the turn has ended",
};

static unsigned
phase(void *policy, const struct imsg *message UNUSED)
{
	return ((struct policy *)policy)->conversation.phase;
}

/* Egress goes twice, since either side may free the question for the other. */
static void
advance(void *context)
{
	struct policy *policy = context;
	struct conversation *conversation = &policy->conversation;

	if (conversation->phase == PHASE_STARTING &&
	    start_finish(&policy->start))
		conversation->phase = PHASE_IDLE;
	egress_advance(&policy->egress);
	conversation_advance(conversation);
	egress_advance(&policy->egress);
	for (size_t i = 0; i < conversation->call_count; i++)
		timer_follow_question(conversation->calls[i]);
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
	confine(CONFINE_POLICY);

	if (session->setup.job == JOB_CHECK)
		session->hub.handlers = check_handlers;
	session->hub.phase = phase;
	session->hub.phase_names = phase_names;
	session->hub.handled = advance;
	session->egress = &policy.egress;
	policy.start.session = policy.egress.session =
	    policy.conversation.session = session;
	policy.egress.turn = &policy.conversation.turn;
	if ((session->setup.flags & (FLAG_RESUME | FLAG_REPLAY)) != 0)
		child_records(&session->hub, on_record);
	start_init(&policy.start);
	return hub_loop(&session->hub);
}
