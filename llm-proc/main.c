/*
 * agentd-llm: the conversation, and the providers' wire formats.  It holds the
 * API key, and can only propose calls to agentd-policy.
 */
#include <stdlib.h>

#include "lib/base/secret.h"
#include "llm-proc/conversation.h"
#include "llm-proc/system_prompt.h"
#include "sandbox/confine.h"

struct llm {
	struct hub hub;
	struct setup setup;
	struct conf conf;
	struct toolset toolset;
	struct host_facts facts;
	struct buf system;
	struct endpoint endpoint;
	struct exchange exchange;
	struct probe probe;
	struct replay replay;
	struct conversation conversation;
};

static void
on_secret(void *argument, const struct imsg *message)
{
	struct llm *llm = argument;
	struct fingerprint print;

	llm->endpoint.key = llm->conf.key_command[0] != NULL ?
	    secret_read_line(
		message->fd, "the first line from \"key command\"") :
	    secret_read(message->fd, "the API key");
	if (llm->endpoint.key.len < SECRET_REDACT_MIN)
		return;
	print = secret_fingerprint(llm->endpoint.key, llm->setup.hash_key);
	SEND(&llm->hub, PROC_POLICY, fingerprint, .length = print.length,
	    .rolling = print.rolling, .hash = print.hash);
}

static void
receive_key(struct llm *llm)
{
	struct imsg end;

	if (!channel_await(&llm->hub, PROC_AGENTD, MSG_secrets_end, &end))
		exit(STATUS_OK);
	llm->conversation.phase = PHASE_STARTING;
	SEND(&llm->hub, PROC_POLICY, fingerprints_end, 0);
	if (llm->endpoint.key.len > 0 && !endpoint_sends_key(&llm->endpoint))
		child_notice(&llm->hub, NOTICE_WARNING,
		    "the API key is not sent to %s, which is plain HTTP; use an https url",
		    llm->conf.url);
}

/* One record of the log that is being resumed or replayed. */
static void
on_record(void *argument, const struct imsg *message)
{
	struct conversation *conv = &((struct llm *)argument)->conversation;
	struct str event = message->record.event;
	struct str fields = message->record.fields;

	if (!fields_valid(fields))
		channel_violation(message, "malformed fields");
	if (conv->replay != NULL)
		replay_add_record(conv->replay, event, fields);
	else
		history_apply(&conv->history, event, fields);
}

static void
record_system_prompt(struct llm *llm)
{
	struct buf fields = { 0 }, tools = { 0 };

	for (size_t i = 0; i < llm->toolset.count; i++)
		if (llm->toolset.offered & TOOL_BIT(i))
			fields_add_text(&tools, "", llm->toolset.tools[i].name);
	fields_add_string(&fields, "text", buf_str(&llm->system));
	fields_add_array(&fields, "tools", buf_str(&tools));
	history_apply(
	    &llm->conversation.history, STR("system_prompt"), buf_str(&fields));
	child_log(&llm->hub, "system_prompt", &fields);
	buf_free(&tools);
}

static void
on_instructions(void *argument, const struct imsg *message)
{
	struct llm *llm = argument;
	struct str key = llm->endpoint.key;

	system_prompt_build(&llm->system, &llm->conf, &llm->facts,
	    llm->setup.project, message->instructions.content);
	if (key.len >= SECRET_REDACT_MIN &&
	    str_find(buf_str(&llm->system), key) != STR_NONE)
		fatal_status(STATUS_USAGE,
		    "the system prompt would contain the API key; remove it from AGENTS.md, the project's path and the configuration");
	record_system_prompt(llm);
	llm->conversation.wire.system = buf_str(&llm->system);
	llm->conversation.phase = PHASE_IDLE;
}

/* The model and the limits decide which tools there are, and their schemas. */
static void
apply_settings(struct llm *llm)
{
	unsigned offered = llm->toolset.offered;

	toolset_init(&llm->toolset, &llm->conf);
	if (llm->system.len > 0 && llm->toolset.offered != offered)
		record_system_prompt(llm);
	llm->conversation.settings_changed = true;
}

/* /mode or /model.  A new model takes effect at the next request. */
static void
on_statement(void *argument, const struct imsg *message)
{
	struct llm *llm = argument;
	const char *model = llm->conf.model;

	child_statement(&llm->conf, message);
	if (llm->conf.model != model)
		apply_settings(llm);
}

static void
on_limit(void *argument, const struct imsg *message)
{
	struct llm *llm = argument;

	child_limit(&llm->conf, message);
	apply_settings(llm);
}

static void
on_todo_text(void *argument, const struct imsg *message)
{
	struct llm *llm = argument;

	buf_set(&llm->conversation.todo, message->todo_text.text);
}

static void
on_prompt(void *argument, const struct imsg *message)
{
	struct llm *llm = argument;

	/* A /model typed before this prompt came by another channel. */
	channel_drain(&llm->hub, PROC_AGENTD);
	turn_begin(&llm->conversation, message);
}

static void
on_request_answer(void *argument, const struct imsg *message)
{
	turn_request_answer(&((struct llm *)argument)->conversation, message);
}

static void
on_call_result(void *argument, const struct imsg *message)
{
	turn_call_result(&((struct llm *)argument)->conversation, message);
}

static void
on_cancel(void *argument, const struct imsg *message UNUSED)
{
	turn_cancel(&((struct llm *)argument)->conversation);
}

static void
on_socket(void *argument, const struct imsg *message)
{
	endpoint_socket(&((struct llm *)argument)->endpoint, message);
}

static void
on_dial_failed(void *argument, const struct imsg *message)
{
	endpoint_dial_failed(&((struct llm *)argument)->endpoint, message);
}

/* Any other conversation than the one last prompted has no turn under way. */
static unsigned
phase_of(void *argument, const struct imsg *message)
{
	const struct conversation *conv =
	    &((struct llm *)argument)->conversation;
	uint64_t id = conv->id;

	if (message->type == MSG_request_answer)
		id = message->request_answer.conversation;
	else if (message->type == MSG_call_result)
		id = message->call_result.conversation;
	return id == conv->id ? conv->phase : PHASE_IDLE;
}

/*
 * The dialer's answer may be for a request that has since been given up, and a
 * statement may be overtaken by a later prompt, which has another channel.
 */
static const struct handler handlers[MSG_COUNT] = {
	[MSG_secret] = { on_secret, IN(PHASE_KEYING), ONCE },
	[MSG_limit] = { on_limit, IN(PHASE_STARTING), MANY },
	[MSG_instructions] = { on_instructions, IN(PHASE_STARTING), ONCE },
	[MSG_statement] = { on_statement, ANY_PHASE, MANY },
	[MSG_todo_text] = { on_todo_text, ANY_PHASE, MANY },
	[MSG_prompt] = { on_prompt, IN(PHASE_IDLE), MANY },
	[MSG_request_answer] = { on_request_answer, IN(PHASE_ASKING), MANY },
	[MSG_call_result] = { on_call_result, IN(PHASE_CALLING), MANY },
	[MSG_cancel] = { on_cancel, ANY_PHASE, MANY },
	[MSG_socket] = { on_socket, ANY_PHASE, MANY },
	[MSG_dial_failed] = { on_dial_failed, ANY_PHASE, MANY },
};

static void
open_conversation(struct llm *llm)
{
	llm->conversation = (struct conversation){
		.wire = { .conf = &llm->conf,
		    .toolset = &llm->toolset,
		    .session = llm->setup.session },
		.hub = &llm->hub,
		.conf = &llm->conf,
		.exchange = &llm->exchange,
		.probe = &llm->probe,
		.replay = llm->setup.flags & FLAG_REPLAY ? &llm->replay : NULL,
	};
	turn_init(&llm->conversation);
	apply_settings(llm);
}

int
main(void)
{
	static struct llm llm;

	child_init(&llm.hub, &llm.setup, &llm.conf, PROC_LLM, handlers, &llm);
	llm.hub.phase = phase_of;
	endpoint_init(&llm.endpoint, &llm.hub, &llm.conf);
	exchange_init(&llm.exchange, &llm.endpoint);
	probe_init(&llm.probe, &llm.endpoint, &llm.conf);
	open_conversation(&llm);
	system_prompt_survey(&llm.facts, &llm.conf);
	confine(CONFINE_LLM);
	receive_key(&llm);
	if (llm.setup.flags & (FLAG_RESUME | FLAG_REPLAY))
		child_records(&llm.hub, on_record);
	history_close_calls(&llm.conversation.history);
	return hub_loop(&llm.hub);
}
