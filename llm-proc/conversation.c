/* What a conversation records and tells the user, and the end of a delegate. */
#include "llm-proc/conversation.h"

void
conversation_log(
    struct conversation *conv, const char *event, struct buf *fields)
{
	if (conversation_is_delegate(conv))
		fields_add_integer(fields, "conversation", (int64_t)conv->id);
	child_log(conv->hub, event, fields);
}

void
conversation_apply(
    struct conversation *conv, const char *event, struct buf *fields)
{
	history_apply(&conv->history, str_from(event), buf_str(fields));
	conversation_log(conv, event, fields);
}

void
conversation_notice(
    struct conversation *conv, enum notice_level level, const char *format, ...)
{
	struct buf text = { 0 };
	va_list arguments;

	va_start(arguments, format);
	buf_vprintf(&text, format, arguments);
	va_end(arguments);
	child_notice(conv->hub, level, "%s%s",
	    conversation_is_delegate(conv) ? "a delegate: " : "",
	    buf_text(&text));
	buf_free(&text);
}

void
conversation_record_prefix(struct conversation *conv)
{
	struct buf fields = { 0 }, tools = { 0 };

	for (size_t i = 0; i < conv->toolset.count; i++)
		if (conv->toolset.offered & TOOL_BIT(i))
			fields_add_text(
			    &tools, "", conv->toolset.tools[i].name);
	for (size_t i = 0; i < conv->extra.count; i++)
		fields_add_string(
		    &tools, "", buf_str(&conv->extra.each[i].name));
	fields_add_string(&fields, "text", buf_str(&conv->system));
	fields_add_array(&fields, "tools", buf_str(&tools));
	conv->wire.system = buf_str(&conv->system);
	conversation_apply(conv, "system_prompt", &fields);
	buf_free(&tools);
}

void
conversation_close(struct conversation *conv)
{
	history_free(&conv->history);
	wire_reset(&conv->wire);
	buf_free(&conv->system);
	conv->phase = PHASE_CLOSED;
}
