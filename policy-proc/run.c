/* Handing a permitted call to agentd-tool, and taking its result. */
#include <inttypes.h>

#include "policy-proc/policy.h"

/* Whether it may show network content, though it asks for no connection. */
static bool
shows_network(const struct policy *policy)
{
	const struct shell_line *line = &policy->call.line;
	bool bridge = policy->conf.network == NETWORK_BRIDGE;

	for (size_t i = 0; i < line->count; i++) {
		const struct shell_command *command = line->commands[i];

		if (str_is(command->program, "agentd-job") ?
			bridge || policy->egress.granted :
			bridge &&
			    shell_in_class(command, NAMED_NETWORK_CLIENTS))
			return true;
	}
	return false;
}

static void
begin(struct policy *policy)
{
	struct call *call = &policy->call;
	struct str arguments = buf_str(&call->arguments);
	uint64_t seconds = conf_limit(&policy->conf, LIMIT_TOOL_TIME);
	int64_t timeout = fields_integer(arguments, "timeout", 0);
	struct buf filter = { 0 }, target = { 0 }, targets = { 0 };

	fields_add_string(&target, "path", buf_str(&call->path));
	fields_add_string(&target, "source", buf_str(&call->path));
	fields_add_string(&target, "expect", buf_str(&call->preview.expect));
	fields_add_object(&targets, "", buf_str(&target));
	if (call->tool == TOOL_GREP || call->tool == TOOL_GLOB_FILES) {
		struct action search = judge_file_action(call, CLASS_READ);

		rules_filter(&policy->rules, CLASS_READ,
		    call->approval >= APPROVAL_ONCE ? &search : NULL, &filter);
	} else if (call->tool == TOOL_RUN_BASH) {
		policy->ran_command = true;
		call->result.network = shows_network(policy);
		egress_forget(policy);
		intent_note_ran(&policy->intent, &call->line);
	}
	policy->turn.wrote |= call_class(call) == CLASS_WRITE;
	call->begun = call->result.ran = true;
	call->awaited = AWAIT_RUN;
	call->serial = ++policy->serial;
	SEND(&policy->hub, PROC_TOOL, run, .id = call->serial,
	    .tool = call->tool, .clock = policy->clock, .arguments = arguments,
	    .read_filter = buf_str(&filter), .targets = buf_str(&targets),
	    .expect = buf_str(&call->preview.expect));
	if (timeout > 0 && (uint64_t)timeout < seconds)
		seconds = (uint64_t)timeout;
	timer_start(policy, seconds);
	buf_free(&filter);
	buf_free(&target);
	buf_free(&targets);
}

enum step
run_tool(struct policy *policy)
{
	if (!policy->call.begun) {
		begin(policy);
		return STEP_WAIT;
	}
	if (policy->call.tool == TOOL_RUN_BASH) {
		/* Nothing is left to want the connections still in question. */
		if (!policy->lingering)
			egress_withdraw(policy);
		egress_forget(policy);
		SEND(&policy->hub, PROC_TREE, sweep, 0);
	}
	return STEP_STOP;
}

static void
summarise(struct call *call)
{
	struct result *result = &call->result;

	if (result->exited) {
		buf_printf(
		    &result->summary, "exit %" PRIu64, result->exit_status);
	} else if (result->failed) {
		buf_add_text(&result->summary, "failed");
	} else if (call_class(call) == CLASS_WRITE) {
		buf_printf(&result->summary, "+%" PRIu64 " -%" PRIu64,
		    call->preview.added, call->preview.removed);
	} else if (call_class(call) == CLASS_READ) {
		size_t lines = str_count_lines(buf_str(&result->text));

		buf_printf(&result->summary, "%zu line%s", lines,
		    lines == 1 ? "" : "s");
	} else {
		buf_add_text(&result->summary,
		    call->tool == TOOL_RUN_BASH ? "started" : "done");
	}
}

void
run_on_result(struct policy *policy, const struct imsg *message)
{
	struct call *call = &policy->call;
	struct result *result = &call->result;
	bool done = message->run_result.outcome == OUTCOME_DONE;

	call_receive(policy, message, AWAIT_RUN);
	if (message->run_result.id != call->serial)
		channel_violation(message, "for another call");
	if (call->tool == TOOL_RUN_BASH) {
		result->exit_status = message->run_result.exit_status & 0xffff;
		result->exited = done &&
		    (result->exit_status != 0 ||
			!fields_bool(buf_str(&call->arguments), "background"));
		wrap_uncolour(&result->text, message->run_result.content);
		hints_for_command(policy);
	} else {
		buf_set(&result->text, message->run_result.content);
	}
	if (call->tool == TOOL_READ_FILE)
		hints_for_file(policy);
	policy->lingering = message->run_result.lingering != 0;
	result->failed = !done || result->exit_status != 0;
	result_keep_size(result, message->run_result.full_size,
	    message->run_result.full_hash);
	if (done || !timer_explain(policy))
		summarise(call);
}
