/* Handing a permitted call to agentd-tool, and taking its result. */
#include <inttypes.h>

#include "lib/text/escape.h"
#include "lib/text/utf8.h"
#include "policy-proc/egress.h"

#define SUMMARY_MAX 64
/* Of the files' names, which leaves room in the line for a hook's command. */
#define EDITED_MAX (TOOL_COMMAND_MAX - 2 * CONF_LINE_MAX)

/* Whether it may show network content, though it asks for no connection. */
static bool
shows_network(const struct call *call)
{
	bool bridge = call->session->conf.network == NETWORK_BRIDGE;

	for (size_t i = 0; i < call->line.count; i++) {
		const struct command *command = &call->line.commands[i];

		if ((command->flags & COMMAND_JOBS) != 0 ?
			bridge || call->session->egress->granted :
			bridge &&
			    (command->classes &
				NAMED_BIT(NAMED_NETWORK_CLIENTS)) != 0)
			return true;
	}
	return false;
}

static void
add_targets(struct buf *list, const struct call *call)
{
	for (size_t i = 0; i < call->target_count; i++) {
		const struct target *target = &call->targets[i];
		struct buf item = { 0 };

		fields_add_string(&item, "path", buf_str(&target->path));
		fields_add_string(&item, "source",
		    buf_str(&call->targets[target->source].path));
		fields_add_string(&item, "expect", buf_str(&target->expect));
		fields_add_object(list, "", buf_str(&item));
		buf_free(&item);
	}
}

enum step
run_tool(struct call *call)
{
	struct session *session = call->session;
	struct str arguments = buf_str(&call->arguments);
	struct buf filter = { 0 }, targets = { 0 };

	if (call->begun)
		return STEP_STOP;
	if (call->tool.search != SEARCH_NONE) {
		struct action search = files_action(call, 0, CLASS_READ);
		struct rules rules = call_rules(call);

		rules_filter(&rules, CLASS_READ,
		    call->approval >= APPROVAL_ONCE ? &search : NULL, &filter);
	} else if (call->tool.class == CLASS_RUN) {
		session->ran_command = true;
		call->result.network = shows_network(call);
		egress_begin_command(session->egress, call);
		session->last_line_ran = true;
	}
	add_targets(&targets, call);
	call->turn->wrote |= call->tool.class == CLASS_WRITE;
	call->begun = call->result.ran = true;
	call->awaited = AWAIT_RUN;
	call->run_id = ++session->last_id;
	session->runs++;
	SEND(&session->hub, PROC_TOOL, run, .id = call->run_id,
	    .tool = call->tool.id, .clock = session->clock,
	    .arguments = arguments, .read_filter = buf_str(&filter),
	    .targets = buf_str(&targets), .read_only = call->read_only,
	    .brief = call_is_planning(call), .has_given = call->has_given,
	    .given = buf_str(&call->given));
	timer_start(call, (uint64_t)fields_integer(arguments, "timeout", 0));
	buf_free(&filter);
	buf_free(&targets);
	return STEP_WAIT;
}

/* To a command a hidden file is missing, which would mislead the model. */
static void
explain_hidden(struct call *call)
{
	const struct rules untainted = { .conf = &call->session->conf };
	struct buf path = { 0 };

	if (files_find_guarded_operand(call, &untainted, &path) &&
	    !str_starts(buf_str(&path), "/"))
		result_note(call,
		    "The rules hide %s, so commands do not see the user's file of that name, if there is one.",
		    buf_text(&path));
	buf_free(&path);
}

/* Some lookers write after all, as git does when it runs a filter. */
static void
explain_read_only(struct call *call)
{
	if (str_find(buf_str(&call->result.text), STR("Permission denied")) ==
	    STR_NONE)
		return;
	call->session->failed_look = call->hash;
	result_note(call,
	    "It ran unasked, so it could not write, read a mounted folder or use the network. If it has to, make the same call again, and it is put to the user.");
}

/* Quote a file for the after-edit hooks, once. */
static void
note_edit(struct call *call, struct str path)
{
	struct buf *edited = &call->turn->edited, whole = { 0 }, word = { 0 };

	buf_printf(
	    &whole, "%s/%.*s", call->session->setup.project, STR_ARG(path));
	buf_add_text(&word, " '");
	for (size_t i = 0; i < whole.len; i++)
		if (whole.ptr[i] == '\'')
			buf_add_text(&word, "'\\''");
		else
			buf_add_byte(&word, whole.ptr[i]);
	buf_add_byte(&word, '\'');
	if (str_find(buf_str(edited), buf_str(&word)) == STR_NONE &&
	    edited->len + word.len <= EDITED_MAX)
		buf_add_str(edited, buf_str(&word));
	buf_free(&whole);
	buf_free(&word);
}

/* Have the gate look at what the call may have changed. */
static void
sweep(struct call *call, bool done)
{
	struct session *session = call->session;

	if (call->tool.class == CLASS_RUN &&
	    (!call->read_only || session->lingering))
		SEND(&session->hub, PROC_TREE, sweep,
		    .lingering = session->lingering);
	if (call->tool.class != CLASS_WRITE || files_are_outside(call))
		return;
	for (size_t i = 0; i < call->target_count; i++) {
		struct str path = buf_str(&call->targets[i].path);

		SEND(&session->hub, PROC_TREE, sweep, .path = path,
		    .lingering = session->lingering);
		if (done && !call->targets[i].removes)
			note_edit(call, path);
	}
}

/* Otherwise a model copies the spelling into the file that it writes back. */
static void
explain_escapes(struct call *call)
{
	struct buf revealed = { 0 };

	escape_reveal(&revealed, buf_str(&call->result.text));
	if (revealed.len != call->result.text.len)
		result_note(call,
		    "Invisible characters and bytes that are not UTF-8 are shown as \\u{N} and \\xNN, which is not what the file holds. Edit around them.");
	buf_free(&revealed);
}

static void
summarise(struct call *call, struct str runners)
{
	struct result *result = &call->result;
	struct buf *summary = &result->summary;
	size_t lines;

	if (result->exited) {
		buf_printf(summary, "exit %" PRIu64, result->exit_status);
	} else if (result->failed) {
		buf_add_text(summary, "failed");
	} else if (call->tool.class == CLASS_WRITE &&
	    !files_are_outside(call)) {
		buf_printf(summary, "+%" PRIu64 " -%" PRIu64,
		    call->preview.added, call->preview.removed);
	} else if (runners.len > 0) {
		session_clean(
		    call->session, summary, utf8_head(runners, SUMMARY_MAX));
	} else if (call->tool.class == CLASS_READ) {
		lines = str_count_lines(buf_str(&result->text));
		buf_printf(summary, "%zu line%s", lines, lines == 1 ? "" : "s");
	} else {
		buf_add_text(summary,
		    call->tool.class == CLASS_RUN ? "started" : "done");
	}
}

void
run_take_result(struct call *call, const struct imsg *message)
{
	struct session *session = call->session;
	struct result *result = &call->result;
	bool done = message->run_result.outcome == OUTCOME_DONE;

	session->runs--;
	session->lingering =
	    message->run_result.lingering != 0 || session->has_writer;
	if (!done && call->timer.state != TIMER_GRACE &&
	    files_follow_link(
		call, message->run_result.target, message->run_result.link)) {
		timer_stop(call);
		return;
	}
	if (call->tool.class == CLASS_RUN) {
		result->exit_status = message->run_result.exit_status & 0xffff;
		result->exited = done &&
		    (result->exit_status != 0 ||
			!fields_bool(buf_str(&call->arguments), "background"));
		wrap_uncolour(&result->text, message->run_result.content);
		if (result->exit_status != 0)
			explain_hidden(call);
		if (call->read_only)
			explain_read_only(call);
		egress_end_command(session->egress);
	} else {
		buf_set(&result->text, message->run_result.content);
	}
	sweep(call, done);
	if (call->tool.class == CLASS_READ && message->run_result.image.len > 0)
		result_add_image(call, buf_str(&call->targets[0].path),
		    message->run_result.image);
	if (call->tool.class == CLASS_READ && call->tool.search == SEARCH_NONE)
		explain_escapes(call);
	result->failed = !done || result->exit_status != 0;
	result_keep_size(result, message->run_result.full_size,
	    message->run_result.full_hash);
	if (done || !timer_explain(call))
		summarise(call, message->run_result.summary);
	/* Its next step may have to wait for an earlier call's question. */
	timer_stop(call);
}
