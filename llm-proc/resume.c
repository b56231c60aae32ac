/* Rebuild the conversation from its records, or take a script from them. */
#include "llm-proc/llm.h"

static void
on_system_prompt(struct llm *llm, struct str fields)
{
	struct buf now = { 0 };

	buf_add_str(&now, fields_string(fields, "text"));
	buf_add_str(&now, fields_list(fields, "tools"));
	if (!str_equal(buf_str(&now), buf_str(&llm->logged_system)))
		history_prefix_changed(&llm->history);
	buf_free(&llm->logged_system);
	llm->logged_system = now;
}

static void
on_user_message(struct llm *llm, struct str fields)
{
	struct str content = fields_string(fields, "content");

	if (content.len > 0)
		history_add_request(&llm->history, content);
}

static void
on_llm_response(struct llm *llm, struct str fields)
{
	if (!fields_bool(fields, "summary"))
		history_add_reply(&llm->history, fields);
}

/* The user's own !command has a result too, but answers no call. */
static void
on_tool_result(struct llm *llm, struct str fields)
{
	struct str call;

	if (history_next_call(&llm->history, &call) &&
	    str_equal(fields_string(call, "id"), fields_string(fields, "call")))
		history_add_result(&llm->history,
		    fields_bool(fields, "is_error"),
		    fields_string(fields, "content"));
}

static void
on_context_trimmed(struct llm *llm, struct str fields)
{
	history_trim(&llm->history, fields);
}

static void
on_context_cleared(struct llm *llm, struct str fields UNUSED)
{
	history_clear(&llm->history);
}

void
resume_apply(struct llm *llm, struct str event, struct str fields)
{
	static const struct {
		const char *event;
		void (*apply)(struct llm *, struct str fields);
	} table[] = {
		{ "system_prompt", on_system_prompt },
		{ "user_message", on_user_message },
		{ "llm_response", on_llm_response },
		{ "tool_result", on_tool_result },
		{ "context_trimmed", on_context_trimmed },
		{ "context_cleared", on_context_cleared },
	};

	for (size_t i = 0; i < NITEMS(table); i++)
		if (str_is(event, table[i].event))
			table[i].apply(llm, fields);
}

/* The script is a list of replies, with an empty item where a turn starts. */
static void
add_to_script(struct llm *llm, struct str event, struct str fields)
{
	if (str_is(event, "user_message") &&
	    str_is(fields_string(fields, "kind"), "message"))
		buf_add_counted(&llm->script, STR(""));
	else if (str_is(event, "llm_response") && fields.len > 0 &&
	    !fields_bool(fields, "summary") &&
	    !str_is(fields_string(fields, "stop"), "cancelled"))
		buf_add_counted(&llm->script, fields);
}

static void
on_record(void *argument, const struct imsg *message)
{
	struct llm *llm = argument;

	if (!fields_valid(message->record.fields))
		channel_violation(message, "malformed fields");
	if (llm->setup.flags & FLAG_REPLAY)
		add_to_script(
		    llm, message->record.event, message->record.fields);
	else
		resume_apply(
		    llm, message->record.event, message->record.fields);
}

void
resume_load(struct llm *llm)
{
	if (llm->setup.flags & (FLAG_RESUME | FLAG_REPLAY))
		child_records(&llm->hub, on_record);
	history_close_calls(&llm->history);
	llm->script_cursor.rest = buf_str(&llm->script);
}

void
resume_next_turn(struct llm *llm)
{
	while (llm->script_cursor.rest.len > 0 &&
	    cursor_counted(&llm->script_cursor).len > 0)
		continue;
}

bool
resume_has_reply(const struct llm *llm)
{
	struct cursor ahead = llm->script_cursor;

	return cursor_counted(&ahead).len > 0;
}

void
resume_play_reply(struct llm *llm)
{
	struct exchange *exchange = &llm->exchange;

	reply_from_record(
	    &exchange->reply, cursor_counted(&llm->script_cursor));
	exchange_show(exchange, true);
	reply_settle(&exchange->reply, exchange->key);
}
