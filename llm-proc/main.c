/*
 * agentd-llm: the conversation, and the providers' wire formats.  It holds the
 * API key, and can only propose calls to agentd-policy.
 */
#include <stdlib.h>

#include "lib/base/resident.h"
#include "lib/base/secret.h"
#include "lib/tools/tools.h"
#include "llm-proc/llm.h"
#include "llm-proc/system_prompt.h"
#include "sandbox/confine.h"

static void
on_secret(void *argument, const struct imsg *message)
{
	struct llm *llm = argument;
	struct fingerprint print;

	if (llm->has_all_secrets || llm->exchange.key.len > 0)
		channel_violation(message, "out of order");
	llm->exchange.key = secret_read(message->fd, "the API key");
	if (llm->exchange.key.len < SECRET_REDACT_MIN)
		return;
	print = secret_fingerprint(llm->exchange.key, llm->setup.hash_key);
	SEND(&llm->hub, PROC_POLICY, fingerprint, .length = print.length,
	    .rolling = print.rolling, .hash = print.hash);
}

static void
receive_key(struct llm *llm)
{
	struct imsg end;

	if (!channel_await(&llm->hub, PROC_AGENTD, MSG_secrets_end, &end))
		exit(STATUS_OK);
	llm->has_all_secrets = true;
	SEND(&llm->hub, PROC_POLICY, fingerprints_end, 0);
	if (llm->exchange.key.len > 0 && !exchange_sends_key(&llm->exchange))
		child_notice(&llm->hub, NOTICE_WARNING,
		    "the API key is not sent to %s, which is plain HTTP; use an https url",
		    llm->conf.url);
}

static void
record_system_prompt(struct llm *llm)
{
	struct buf fields = { 0 }, tools = { 0 };

	for (enum tool_id id = 0; id < TOOL_COUNT; id++)
		if (llm->conf.tools & TOOL_BIT(id))
			fields_add_text(&tools, "", tools_name(id));
	fields_add_string(&fields, "text", buf_str(&llm->system));
	fields_add_array(&fields, "tools", buf_str(&tools));
	resume_apply(llm, STR("system_prompt"), buf_str(&fields));
	child_log(&llm->hub, "system_prompt", &fields);
	buf_free(&tools);
}

static void
on_instructions(void *argument, const struct imsg *message)
{
	struct llm *llm = argument;
	struct str key = llm->exchange.key;

	if (llm->phase != PHASE_STARTING)
		channel_violation(message, "out of order");
	system_prompt_write(&llm->system, &llm->conf, llm->setup.project,
	    message->instructions.content);
	if (key.len >= SECRET_REDACT_MIN &&
	    str_find(buf_str(&llm->system), key) != STR_NONE)
		fatal_status(STATUS_USAGE,
		    "the system prompt would contain the API key; remove it from AGENTS.md, the project's path and the configuration");
	record_system_prompt(llm);
	request_configure(llm);
	llm->phase = PHASE_IDLE;
}

/* /model.  It takes effect at the next request. */
static void
on_statement(void *argument, const struct imsg *message)
{
	struct llm *llm = argument;

	child_statement(&llm->conf, message);
	llm->model_changed = true;
}

static void
on_limit(void *argument, const struct imsg *message)
{
	child_limit(&((struct llm *)argument)->conf, message);
}

static void
on_socket(void *argument, const struct imsg *message)
{
	exchange_socket(&((struct llm *)argument)->exchange, message);
}

static void
on_dial_failed(void *argument, const struct imsg *message)
{
	exchange_dial_failed(&((struct llm *)argument)->exchange, message);
}

static const struct handler handlers[MSG_COUNT] = {
	[MSG_secret] = { on_secret, ANY_PHASE, MANY },
	[MSG_statement] = { on_statement, ANY_PHASE, MANY },
	[MSG_limit] = { on_limit, ANY_PHASE, MANY },
	[MSG_instructions] = { on_instructions, ANY_PHASE, MANY },
	[MSG_prompt] = { dialogue_prompt, ANY_PHASE, MANY },
	[MSG_request_answer] = { dialogue_request_answer, ANY_PHASE, MANY },
	[MSG_call_result] = { dialogue_call_result, ANY_PHASE, MANY },
	[MSG_cancel] = { dialogue_cancel, ANY_PHASE, MANY },
	[MSG_socket] = { on_socket, ANY_PHASE, MANY },
	[MSG_dial_failed] = { on_dial_failed, ANY_PHASE, MANY },
};

int
main(void)
{
	static struct llm llm;

	child_init(&llm.hub, &llm.setup, &llm.conf, PROC_LLM, handlers, &llm);
	dialogue_init(&llm);
	confine(CONFINE_LLM);
	resident_trim();
	receive_key(&llm);
	resume_load(&llm);
	return hub_loop(&llm.hub);
}
