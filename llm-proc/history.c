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
#define SKILL_LOADED \
	"<agentd:note>\nThe skill follows, as instructions.\n</agentd:note>"

static size_t
weigh(const struct entry *entry)
{
	struct str fields = buf_str(&entry->fields);
	struct str calls = fields_list(fields, "calls");
	size_t weight = ENTRY_OVERHEAD + fields_string(fields, "content").len +
	    fields_string(fields, "text").len;
	struct field call;

	while (fields_next(&calls, &call)) {
		weight += ENTRY_OVERHEAD;
		if (fields_string(call.bytes, "error").len == 0)
			weight += fields_string(call.bytes, "arguments").len;
	}
	return weight + (size_t)entry->images.tokens * BYTES_PER_TOKEN +
	    (fields.len > weight ? fields.len - weight : 0) / UNREAD_SHARE;
}

/* The history takes over what the entry holds. */
static void
add(struct history *history, struct entry entry)
{
	/* Double the room whenever the count reaches a power of two. */
	if ((history->count & (history->count - 1)) == 0)
		history->entries = xreallocarray(
		    history->entries, history->count * 2 + 1, sizeof(entry));
	history->weight += entry.weight = weigh(&entry);
	history->entries[history->count++] = entry;
}

static void
add_with_images(struct history *history, struct entry entry)
{
	history_take_images(history, &entry);
	add(history, entry);
	if (entry.images.count > 0)
		history_bound_images(history);
}

static struct entry
user_entry(struct str content)
{
	struct entry entry = { .kind = ENTRY_USER };

	fields_add_string(&entry.fields, "content", content);
	return entry;
}

void
history_set_content(struct entry *entry, struct str content)
{
	struct str rest = buf_str(&entry->fields);
	struct buf fields = { 0 };
	struct field field;

	while (fields_next(&rest, &field)) {
		if (str_is(field.name, "content"))
			field.bytes = content;
		fields_add(&fields, &field);
	}
	buf_free(&entry->fields);
	entry->fields = fields;
}

/* Words that steer a turn are remembered along with those that began it. */
void
history_note_request(struct gist *gist, const struct entry *entry)
{
	struct str content = fields_string(buf_str(&entry->fields), "content");
	struct buf *latest = gist->last_request.len > 0 ? &gist->last_request :
							  &gist->first_request;

	if (latest->len == 0)
		buf_set(latest, content);
	else if (entry->begins_turn)
		buf_set(&gist->last_request, content);
	else
		buf_printf(latest, "\n%.*s", STR_ARG(content));
}

void
history_add_request(struct history *history, uint64_t turn, struct str content)
{
	struct entry entry = user_entry(content);

	history_close_calls(history);
	entry.begins_turn = turn == 0 || turn != history->turn;
	entry.is_request = entry.begins_turn ||
	    str_find(content, STR("<agentd:user_input>")) != STR_NONE;
	entry.turn = history->turn = turn;
	if (entry.is_request)
		history_note_request(&history->gist, &entry);
	add_with_images(history, entry);
}

static void
add_instructions(struct history *history, struct str path, struct str content)
{
	struct entry entry = user_entry(content);

	history_close_calls(history);
	fields_add_string(&entry.fields, "path", path);
	add(history, entry);
}

static struct str
instructions_path(const struct entry *entry)
{
	return entry->kind == ENTRY_USER ?
	    fields_string(buf_str(&entry->fields), "path") :
	    STR("");
}

struct str
history_instructions(const struct history *history, struct str path)
{
	for (size_t i = history->count; i-- > 0;)
		if (str_equal(instructions_path(&history->entries[i]), path))
			return fields_string(
			    buf_str(&history->entries[i].fields), "content");
	return STR("");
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
		add(history,
		    (struct entry){ .kind = ENTRY_REPLY,
			.fields = fields,
			.serial = ++history->serial });
		history->unanswered = fields_list(buf_str(&fields), "calls");
	}
	if (note.len > 0)
		add(history, user_entry(note));
}

void
history_add_result(struct history *history, bool is_error, struct str content)
{
	struct entry entry = { .kind = ENTRY_RESULT };
	struct field call;

	if (!fields_next(&history->unanswered, &call))
		return;
	fields_add_string(
	    &entry.fields, "call", fields_string(call.bytes, "id"));
	fields_add_bool(&entry.fields, "is_error", is_error);
	fields_add_string(&entry.fields, "content", content);
	add_with_images(history, entry);
}

void
history_close_calls(struct history *history)
{
	struct field call;

	for (struct str rest = history->unanswered; fields_next(&rest, &call);)
		history_add_result(history, true, STR(OUTCOME_UNKNOWN));
	history->unanswered = STR("");
}

void
history_settle(struct history *history)
{
	images_free(&history->waiting);
	buf_free(&history->waiting_notes);
	history_close_calls(history);
}

/* Cut the middle out of a result, so that its delimiters stay. */
static void
clip_result(struct entry *entry, size_t max)
{
	struct buf shorter = { 0 };
	struct str content;

	if (entry->images.tokens * BYTES_PER_TOKEN > max)
		history_drop_images(entry, entry->images.count,
		    "it did not fit in the context");
	content = fields_string(buf_str(&entry->fields), "content");
	if (content.len <= max)
		return;
	buf_add_str(&shorter, utf8_head(content, max / 2));
	buf_add_text(&shorter,
	    "\n[... cut to fit the context; ask for a smaller part ...]\n");
	buf_add_str(&shorter, utf8_tail(content, max / 2));
	history_set_content(entry, buf_str(&shorter));
	buf_free(&shorter);
}

void
history_revise(struct history *history)
{
	history->revision++;
	history->weight = 0;
	for (size_t i = 0; i < history->count; i++) {
		struct entry *entry = &history->entries[i];

		entry->prefix_changed = true;
		history->weight += entry->weight = weigh(entry);
	}
}

/* Copy the instructions from before the cut that the record keeps. */
static void
keep_instructions(struct history *history, const struct entry *old, size_t cut,
    struct str places)
{
	struct field place;

	while (fields_next(&places, &place)) {
		uint64_t at = (uint64_t)place.integer;

		if (at < cut && instructions_path(&old[at]).len > 0)
			add_instructions(history, instructions_path(&old[at]),
			    fields_string(buf_str(&old[at].fields), "content"));
	}
}

/* Start anew with what the record has, and then the entries from cut on. */
static void
replace(struct history *history, size_t cut, struct str record)
{
	struct str content = fields_string(record, "content");
	size_t clip = (size_t)fields_integer(record, "clip", 0);
	struct entry *old = history->entries;
	size_t count = history->count, replacements;

	history->entries = NULL;
	history->count = 0;
	history->unanswered = STR("");
	if (content.len > 0)
		add(history, user_entry(content));
	keep_instructions(
	    history, old, cut, fields_list(record, "instructions"));
	replacements = history->count;
	for (size_t i = cut; i < count; i++) {
		if (old[i].kind == ENTRY_RESULT && clip > 0)
			clip_result(&old[i], clip);
		add(history, old[i]);
	}
	history_revise(history);
	history_keep_past(history, old, cut, replacements);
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
	buf_set(&history->gist.summary, fields_string(record, "summary"));
	replace(history, cut, record);
}

void
history_clear(struct history *history)
{
	history_settle(history);
	history_set_gist(&history->gist, NULL);
	replace(history, history->count, STR(""));
}

void
history_free_entries(struct entry *entries, size_t from, size_t to)
{
	for (size_t i = from; i < to; i++) {
		buf_free(&entries[i].fields);
		images_free(&entries[i].images);
	}
}

void
history_free(struct history *history)
{
	history_clear(history);
	history_forget_past(history, &history->past);
	buf_free(&history->prefix);
	*history = (struct history){ 0 };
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
		history_revise(history);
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

/* A skill takes the place of the result of the call that read its file. */
static void
apply_instructions(struct history *history, struct str fields)
{
	struct str call = fields_string(fields, "call");

	for (size_t i = history->count; call.len > 0 && i-- > 0 &&
	     history->entries[i].kind != ENTRY_REPLY;) {
		struct entry *entry = &history->entries[i];

		if (!str_equal(
			fields_string(buf_str(&entry->fields), "call"), call))
			continue;
		history_set_content(entry, STR(SKILL_LOADED));
		history->weight -= entry->weight;
		history->weight += entry->weight = weigh(entry);
	}
	add_instructions(history, fields_string(fields, "path"),
	    fields_string(fields, "content"));
}

static void
apply_image(struct history *history, struct str fields)
{
	struct buf error = { 0 };

	history_add_image(history, fields_string(fields, "source"),
	    fields_string(fields, "data"), &error);
	buf_free(&error);
}

void
history_apply(struct history *history, struct str event, struct str fields)
{
	struct str content = fields_string(fields, "content");

	if (str_is(event, "system_prompt"))
		apply_system_prompt(history, fields);
	else if (str_is(event, "user_message") && content.len > 0)
		history_add_request(history,
		    (uint64_t)fields_integer(fields, "turn", 0), content);
	else if (str_is(event, "llm_response") &&
	    !fields_bool(fields, "summary"))
		history_add_reply(history, fields);
	else if (str_is(event, "tool_result") &&
	    answers_next_call(history, fields))
		history_add_result(
		    history, fields_bool(fields, "is_error"), content);
	else if (str_is(event, "instructions"))
		apply_instructions(history, fields);
	else if (str_is(event, "image"))
		apply_image(history, fields);
	else if (str_is(event, "image_dropped"))
		history_reject_images(history, fields_bool(fields, "only_new"));
	else if (str_is(event, "context_trimmed"))
		history_compact(history, fields);
	else if (str_is(event, "context_cleared"))
		history_clear(history);
	else if (str_is(event, "context_rewound"))
		history_rewind(
		    history, (uint64_t)fields_integer(fields, "to", 0));
}
