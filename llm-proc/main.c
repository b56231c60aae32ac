/*
 * agentd-llm: the conversations, and the providers' wire formats.  It holds the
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
	struct host_facts facts;
	struct skills skills;
	struct endpoint endpoint;
	struct probe probe;
	struct replays replays;
	struct conversation user;
	struct conversation delegates[DELEGATES_MAX];
};

/* NULL if none of that number is open. */
static struct conversation *
find(struct llm *llm, uint64_t id)
{
	for (size_t i = 0; i < DELEGATES_MAX && id != 0; i++)
		if (llm->delegates[i].phase != PHASE_CLOSED &&
		    llm->delegates[i].id == id)
			return &llm->delegates[i];
	return id == 0 ? &llm->user : NULL;
}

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
	llm->user.phase = PHASE_STARTING;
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
	struct llm *llm = argument;
	struct str event = message->record.event;
	struct str fields = message->record.fields;

	if (!fields_valid(fields))
		channel_violation(message, "malformed fields");
	if (llm->setup.flags & FLAG_REPLAY)
		replays_add_record(&llm->replays, event, fields);
	else if (fields_integer(fields, "conversation", 0) == 0)
		history_apply(&llm->user.history, event, fields);
}

static void
read_skills(struct llm *llm, struct str catalogue)
{
	struct buf warnings = { 0 }, list = { 0 };
	struct str line;

	skills_parse(&llm->skills, catalogue, &warnings);
	for (struct str rest = buf_str(&warnings);
	     str_split(&rest, '\n', &line);)
		child_notice(&llm->hub, NOTICE_WARNING, "%.*s", STR_ARG(line));
	skills_list(&list, &llm->skills);
	if (list.len > 0)
		SEND(&llm->hub, PROC_AGENTD, show_skills,
		    .skills = buf_str(&list));
	buf_free(&warnings);
	buf_free(&list);
}

static void
on_instructions(void *argument, const struct imsg *message)
{
	struct llm *llm = argument;
	struct conversation *conv = &llm->user;
	struct str key = llm->endpoint.key;

	read_skills(llm, message->instructions.skills);
	system_prompt_build(&conv->system, &llm->conf, &llm->facts,
	    message->instructions.content, &llm->skills);
	if (key.len >= SECRET_REDACT_MIN &&
	    str_find(buf_str(&conv->system), key) != STR_NONE)
		fatal_status(STATUS_USAGE,
		    "the system prompt would contain the API key; remove it from AGENTS.md, the project's path and the configuration");
	conv->first_mode = llm->conf.mode;
	conversation_record_prefix(conv);
	conv->phase = PHASE_IDLE;
}

static void
on_extra_tools(void *argument, const struct imsg *message)
{
	struct conversation *conv = &((struct llm *)argument)->user;

	if (!fields_valid(message->extra_tools.tools))
		channel_violation(message, "malformed fields");
	extra_tools_set(&conv->extra, message->extra_tools.tools);
	if (conv->phase == PHASE_STARTING)
		return;
	history_revise(&conv->history);
	conversation_record_prefix(conv);
}

/* The model and the limits decide which tools there are, and their schemas. */
static void
apply_settings(struct llm *llm)
{
	struct conversation *conv = &llm->user;
	unsigned offered = conv->toolset.offered;

	toolset_init(&conv->toolset, &llm->conf);
	if (conv->system.len > 0 && conv->toolset.offered != offered)
		conversation_record_prefix(conv);
	conv->settings_changed = true;
	for (size_t i = 0; i < DELEGATES_MAX; i++)
		llm->delegates[i].settings_changed = true;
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

	buf_set(&llm->user.todo, message->todo_text.text);
}

/* It starts from what the user's conversation has learnt of the server. */
static struct conversation *
open_delegate(struct llm *llm, const struct imsg *message)
{
	struct conversation *conv = llm->delegates;

	while (conv->phase != PHASE_CLOSED)
		if (++conv == llm->delegates + DELEGATES_MAX)
			channel_violation(message, "too many delegates");
	if (message->prompt.kind != TURN_MESSAGE)
		channel_violation(message, "a delegate needs a task");
	conv->id = message->prompt.conversation;
	conv->phase = PHASE_IDLE;
	if (llm->user.replay != NULL)
		conv->replay = replays_take(&llm->replays);
	toolset_init(&conv->toolset, &llm->conf);
	conv->toolset.offered = (unsigned)message->prompt.tools;
	system_prompt_build_delegate(
	    &conv->system, &conv->toolset, &llm->facts);
	conversation_record_prefix(conv);
	request_configure(conv);
	if (!llm->user.settings_changed)
		conv->wire.quirks = conv->proven_quirks =
		    llm->user.proven_quirks;
	return conv;
}

static void
on_prompt(void *argument, const struct imsg *message)
{
	struct llm *llm = argument;

	/* A /model typed before this prompt came by another channel. */
	channel_drain(&llm->hub, PROC_AGENTD);
	turn_begin(message->prompt.conversation == 0 ?
		&llm->user :
		open_delegate(llm, message),
	    message);
}

static void
on_image(void *argument, const struct imsg *message)
{
	struct conversation *conv = find(argument, message->image.conversation);
	struct buf error = { 0 };

	if (!history_add_image(&conv->history, message->image.source,
		message->image.data, &error))
		conversation_notice(conv, NOTICE_WARNING,
		    "the model is not shown %.*s: %s",
		    STR_ARG(message->image.source), buf_text(&error));
	buf_free(&error);
}

static void
on_instructions_found(void *argument, const struct imsg *message)
{
	turn_instructions_found(&((struct llm *)argument)->user, message);
}

static void
on_request_answer(void *argument, const struct imsg *message)
{
	turn_request_answer(
	    find(argument, message->request_answer.conversation), message);
}

static void
on_call_result(void *argument, const struct imsg *message)
{
	turn_call_result(
	    find(argument, message->call_result.conversation), message);
}

static void
on_cancel(void *argument, const struct imsg *message)
{
	struct llm *llm = argument;
	uint64_t id = message->cancel.id;

	if (id == 0)
		turn_cancel(&llm->user);
	for (size_t i = 0; i < DELEGATES_MAX; i++)
		if (id == 0 || id == llm->delegates[i].id)
			turn_cancel(&llm->delegates[i]);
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

/* That of the conversation which the message names. */
static unsigned
phase_of(void *argument, const struct imsg *message)
{
	struct llm *llm = argument;
	const struct conversation *conv = &llm->user;

	if (conv->phase == PHASE_KEYING || conv->phase == PHASE_STARTING)
		return conv->phase;
	if (message->type == MSG_prompt)
		conv = find(llm, message->prompt.conversation);
	else if (message->type == MSG_image)
		conv = find(llm, message->image.conversation);
	else if (message->type == MSG_request_answer)
		conv = find(llm, message->request_answer.conversation);
	else if (message->type == MSG_call_result)
		conv = find(llm, message->call_result.conversation);
	return conv != NULL ? conv->phase : PHASE_CLOSED;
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
	[MSG_extra_tools] = { on_extra_tools, ANY_PHASE, MANY },
	[MSG_prompt] = { on_prompt, IN(PHASE_IDLE) | IN(PHASE_CLOSED), MANY },
	[MSG_image] = { on_image,
	    IN(PHASE_IDLE) | IN(PHASE_ASKING) | IN(PHASE_CALLING), MANY },
	[MSG_instructions_found] = { on_instructions_found, IN(PHASE_LOADING),
	    MANY },
	[MSG_request_answer] = { on_request_answer, IN(PHASE_ASKING), MANY },
	[MSG_call_result] = { on_call_result, IN(PHASE_CALLING), MANY },
	[MSG_cancel] = { on_cancel, ANY_PHASE, MANY },
	[MSG_socket] = { on_socket, ANY_PHASE, MANY },
	[MSG_dial_failed] = { on_dial_failed, ANY_PHASE, MANY },
};

static void
init_conversation(struct llm *llm, struct conversation *conv, enum phase phase)
{
	conv->phase = phase;
	conv->wire = (struct wire){ .conf = &llm->conf,
		.toolset = &conv->toolset,
		.extra = &conv->extra,
		.session = llm->setup.session };
	conv->hub = &llm->hub;
	conv->conf = &llm->conf;
	conv->setup = &llm->setup;
	conv->skills = &llm->skills;
	conv->probe = &llm->probe;
	exchange_init(&conv->exchange, &llm->endpoint);
	conv->exchange.is_silent = conv != &llm->user;
	turn_init(conv);
}

int
main(void)
{
	static struct llm llm;

	child_init(&llm.hub, &llm.setup, &llm.conf, PROC_LLM, handlers, &llm);
	llm.hub.phase = phase_of;
	endpoint_init(&llm.endpoint, &llm.hub, &llm.conf);
	probe_init(&llm.probe, &llm.endpoint, &llm.conf);
	init_conversation(&llm, &llm.user, PHASE_KEYING);
	for (size_t i = 0; i < DELEGATES_MAX; i++)
		init_conversation(&llm, &llm.delegates[i], PHASE_CLOSED);
	apply_settings(&llm);
	system_prompt_survey(&llm.facts, &llm.conf, &llm.setup);
	confine(CONFINE_LLM);
	receive_key(&llm);
	if (llm.setup.flags & (FLAG_RESUME | FLAG_REPLAY))
		child_records(&llm.hub, on_record);
	if (llm.setup.flags & FLAG_REPLAY)
		llm.user.replay = replays_take(&llm.replays);
	history_settle(&llm.user.history);
	return hub_loop(&llm.hub);
}
