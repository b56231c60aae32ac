/* Keep the conversation's entries, and keep every call paired with a result. */
#include <stdlib.h>

#include "lib/base/fields.h"
#include "lib/text/utf8.h"
#include "llm-proc/history.h"

#define ENTRY_OVERHEAD 24 /* roles, ids and a template's marks */
/* Servers often skip old reasoning, so it counts as 1/16 of its size. */
#define UNREAD_SHARE 16

#define OUTCOME_UNKNOWN                                                                              \
	"<agentd:note>\nOutcome unknown: the session ended before this call's result was recorded. " \
	"It may have run wholly, partly or not at all, and was not run again. "                      \
	"Check the state of things before repeating it.\n</agentd:note>"

static size_t
weigh(struct str fields)
{
	struct str calls = fields_list(fields, "calls");
	size_t weight = ENTRY_OVERHEAD + fields_string(fields, "content").len +
	    fields_string(fields, "text").len;
	struct field call;

	while (fields_next(&calls, &call)) {
		weight += ENTRY_OVERHEAD;
		if (fields_string(call.bytes, "error").len == 0)
			weight += fields_string(call.bytes, "arguments").len;
	}
	return weight +
	    (fields.len > weight ? fields.len - weight : 0) / UNREAD_SHARE;
}

/* The entry takes over fields. */
static struct entry *
add(struct history *history, enum entry_kind kind, struct buf fields)
{
	struct entry *entry;

	/* Double the room whenever the count reaches a power of two. */
	if ((history->count & (history->count - 1)) == 0)
		history->entries = xreallocarray(
		    history->entries, history->count * 2 + 1, sizeof(*entry));
	entry = &history->entries[history->count++];
	*entry = (struct entry){ .kind = kind,
		.fields = fields,
		.weight = weigh(buf_str(&fields)) };
	history->weight += entry->weight;
	return entry;
}

static struct entry *
add_user(struct history *history, struct str content)
{
	struct buf fields = { 0 };

	history_close_calls(history);
	fields_add_string(&fields, "content", content);
	return add(history, ENTRY_USER, fields);
}

static struct buf
result_fields(struct str id, bool is_error, struct str content)
{
	struct buf fields = { 0 };

	fields_add_string(&fields, "call", id);
	fields_add_bool(&fields, "is_error", is_error);
	fields_add_string(&fields, "content", content);
	return fields;
}

void
history_add_request(struct history *history, struct str content)
{
	add_user(history, content)->is_request = true;
	buf_set(history->first_request.len == 0 ? &history->first_request :
						  &history->last_request,
	    content);
}

void
history_add_reply(struct history *history, struct str record)
{
	struct str note = fields_string(record, "note");
	struct buf fields = { 0 };

	history_close_calls(history);
	if (fields_list(record, "calls").len > 0 ||
	    str_trim(fields_string(record, "text")).len > 0) {
		buf_set(&fields, record);
		add(history, ENTRY_REPLY, fields)->serial = ++history->serial;
		history->unanswered = fields_list(buf_str(&fields), "calls");
	}
	if (note.len > 0)
		add_user(history, note);
}

void
history_add_result(struct history *history, bool is_error, struct str content)
{
	struct field call;

	if (!fields_next(&history->unanswered, &call))
		return;
	add(history, ENTRY_RESULT,
	    result_fields(fields_string(call.bytes, "id"), is_error, content));
}

void
history_close_calls(struct history *history)
{
	struct field call;

	for (struct str rest = history->unanswered; fields_next(&rest, &call);)
		history_add_result(history, true, STR(OUTCOME_UNKNOWN));
	history->unanswered = STR("");
}

/* Cut the middle out of a result, so that its delimiters stay. */
static void
clip_result(struct entry *entry, size_t max)
{
	struct str fields = buf_str(&entry->fields);
	struct str content = fields_string(fields, "content");
	struct buf shorter = { 0 }, clipped;

	if (content.len <= max)
		return;
	buf_add_str(&shorter, utf8_head(content, max / 2));
	buf_add_text(&shorter,
	    "\n[... cut to fit the context; ask for a smaller part ...]\n");
	buf_add_str(&shorter, utf8_tail(content, max / 2));
	clipped = result_fields(fields_string(fields, "call"),
	    fields_bool(fields, "is_error"), buf_str(&shorter));
	buf_free(&entry->fields);
	entry->fields = clipped;
	buf_free(&shorter);
}

static void
mark_prefix_changed(struct history *history)
{
	for (size_t i = 0; i < history->count; i++)
		history->entries[i].prefix_changed = true;
}

/* Start anew with one message, unless it is empty, and the entries from cut. */
static void
replace(struct history *history, size_t cut, struct str content, size_t clip)
{
	struct entry *old = history->entries;
	size_t count = history->count;

	history->entries = NULL;
	history->count = history->weight = 0;
	history->unanswered = STR("");
	if (content.len > 0)
		add_user(history, content);
	for (size_t i = 0; i < count; i++) {
		struct entry *entry;

		if (i < cut) {
			buf_free(&old[i].fields);
			continue;
		}
		if (old[i].kind == ENTRY_RESULT && clip > 0)
			clip_result(&old[i], clip);
		entry = add(history, old[i].kind, old[i].fields);
		old[i].weight = entry->weight;
		*entry = old[i];
	}
	free(old);
	mark_prefix_changed(history);
}

void
history_compact(struct history *history, struct str record)
{
	uint64_t kept = (uint64_t)fields_integer(record, "kept", 0);
	size_t cut;

	history_close_calls(history);
	cut = kept < history->count ? history->count - (size_t)kept : 0;
	while (
	    cut < history->count && history->entries[cut].kind == ENTRY_RESULT)
		cut++;
	replace(history, cut, fields_string(record, "content"),
	    (size_t)fields_integer(record, "clip", 0));
	buf_set(&history->summary, fields_string(record, "summary"));
}

void
history_clear(struct history *history)
{
	replace(history, history->count, STR(""), 0);
	buf_free(&history->first_request);
	buf_free(&history->last_request);
	buf_free(&history->summary);
}

bool
history_forget_reasoning(struct history *history)
{
	bool any = false;

	for (size_t i = 0; i < history->count; i++) {
		struct entry *entry = &history->entries[i];

		if (!entry->refused &&
		    fields_string(buf_str(&entry->fields), "native").len > 0)
			any = entry->refused = true;
	}
	return any;
}

static void
apply_system_prompt(struct history *history, struct str fields)
{
	struct buf prefix = { 0 };

	buf_add_str(&prefix, fields_string(fields, "text"));
	buf_add_str(&prefix, fields_list(fields, "tools"));
	if (!str_equal(buf_str(&prefix), buf_str(&history->prefix)))
		mark_prefix_changed(history);
	buf_free(&history->prefix);
	history->prefix = prefix;
}

/* The user's own !command has a result too, but answers no call. */
static bool
answers_next_call(const struct history *history, struct str result)
{
	struct str rest = history->unanswered;
	struct field call;

	return fields_next(&rest, &call) &&
	    str_equal(
		fields_string(call.bytes, "id"), fields_string(result, "call"));
}

void
history_apply(struct history *history, struct str event, struct str fields)
{
	struct str content = fields_string(fields, "content");

	if (str_is(event, "system_prompt"))
		apply_system_prompt(history, fields);
	else if (str_is(event, "user_message") && content.len > 0)
		history_add_request(history, content);
	else if (str_is(event, "llm_response") &&
	    !fields_bool(fields, "summary"))
		history_add_reply(history, fields);
	else if (str_is(event, "tool_result") &&
	    answers_next_call(history, fields))
		history_add_result(
		    history, fields_bool(fields, "is_error"), content);
	else if (str_is(event, "context_trimmed"))
		history_compact(history, fields);
	else if (str_is(event, "context_cleared"))
		history_clear(history);
}
