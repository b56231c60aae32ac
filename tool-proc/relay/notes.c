/* The tools that need no sandbox: the to-do list and the scratchpad. */
#include <string.h>

#include "lib/base/fields.h"
#include "tool-proc/relay/notes.h"

#define LIST_MAX (TOOL_RESULT_MAX - KIB)
#define PLAN_MAX (512 * KIB)
#define BRIEF_MAX (8 * KIB)

struct notes_call {
	struct notes *notes;
	const struct tool_spec *tool;
	struct str arguments;
	struct buf answer;
};

static void
show_todo(const struct notes *notes)
{
	struct buf list = { 0 }, item = { 0 };

	for (size_t i = 0; i < notes->todo.count; i++) {
		buf_truncate(&item, 0);
		todo_encode(&notes->todo.items[i], &item);
		fields_add_object(&list, "", buf_str(&item));
	}
	SEND(notes->hub, PROC_AGENTD, show_todo, .items = buf_str(&list));
	buf_free(&item);
	buf_free(&list);
}

void
notes_send_todo(const struct notes *notes)
{
	struct buf text = { 0 };

	todo_brief(&notes->todo, BRIEF_MAX, &text);
	SEND(notes->hub, PROC_POLICY, todo_text, .text = buf_str(&text));
	buf_free(&text);
}

/* Each item stands or fails alone, and gets a line of the answer. */
static bool
change_items(struct notes_call *call, todo_change *change)
{
	struct buf items = { 0 }, record = { 0 };
	size_t changed = 0, count = 0;
	const struct todo_item *item;
	struct field field;

	tools_items(&items, call->tool, call->arguments);
	for (struct str rest = buf_str(&items); fields_next(&rest, &field);) {
		if (count++ > 0)
			buf_add_byte(&call->answer, '\n');
		item = change(&call->notes->todo, field.bytes, &call->answer);
		if (item == NULL)
			continue;
		todo_encode(item, &record);
		child_log(call->notes->hub, "todo", &record);
		changed++;
	}
	buf_free(&items);
	if (changed > 0) {
		show_todo(call->notes);
		notes_send_todo(call->notes);
	}
	return changed == count;
}

static bool
append(struct notes_call *call)
{
	return change_items(call, todo_append);
}

static bool
update(struct notes_call *call)
{
	return change_items(call, todo_update);
}

static bool
list(struct notes_call *call)
{
	todo_print(&call->notes->todo,
	    fields_bool(call->arguments, "include_completed"), LIST_MAX,
	    &call->answer);
	return true;
}

static bool
read_pad(struct notes_call *call)
{
	struct str text = buf_str(&call->notes->scratchpad);

	buf_add_str(&call->answer,
	    text.len > 0 ? text : STR("The scratchpad is empty."));
	return true;
}

static bool
write_pad(struct notes_call *call)
{
	struct str content = fields_string(call->arguments, "content");
	struct buf fields = { 0 };

	fields_add_string(&fields, "content", content);
	child_log(call->notes->hub, "scratchpad", &fields);
	buf_set(&call->notes->scratchpad, content);
	buf_printf(
	    &call->answer, "The scratchpad now holds %zu bytes.", content.len);
	return true;
}

static const struct {
	const char *name;
	bool (*run)(struct notes_call *);
} executors[] = {
	{ "todo_append", append },
	{ "todo_update", update },
	{ "todo_list", list },
	{ "read_scratchpad", read_pad },
	{ "write_scratchpad", write_pad },
};

void
notes_run(struct notes *notes, const struct tool_spec *tool,
    const struct imsg *message, bool lingering)
{
	struct notes_call call = { .notes = notes, .tool = tool };
	struct buf arguments = { 0 };
	bool succeeded = false;

	/* The bounds on what is kept here are the schema's. */
	if (!tools_check(
		tool, message->run.arguments, &arguments, &call.answer))
		channel_violation(message, buf_text(&call.answer));
	call.arguments = buf_str(&arguments);
	SEND(notes->hub, PROC_AGENTD, show_after, .clock = message->run.clock);
	for (size_t i = 0; i < NITEMS(executors); i++)
		if (strcmp(executors[i].name, tool->name) == 0)
			succeeded = executors[i].run(&call);
	SEND(notes->hub, PROC_POLICY, run_result, .id = message->run.id,
	    .outcome = succeeded ? OUTCOME_DONE : OUTCOME_FAILED,
	    .content = buf_str(&call.answer), .lingering = lingering);
	buf_free(&call.answer);
	buf_free(&arguments);
}

void
notes_send_plan(const struct notes *notes)
{
	struct buf text = { 0 };

	buf_add_str(&text, str_trim(buf_str(&notes->scratchpad)));
	if (notes->todo.count > 0) {
		buf_add_text(&text, text.len > 0 ? "\n\n" : "");
		todo_print(&notes->todo, true, PLAN_MAX, &text);
	}
	SEND(notes->hub, PROC_POLICY, plan, .text = buf_str(&text));
	buf_free(&text);
}

void
notes_restore(struct notes *notes, const struct imsg *message)
{
	struct str fields = message->record.fields;
	struct str content = fields_string(fields, "content");
	bool sound = true;

	if (str_is(message->record.event, "todo"))
		sound = todo_restore(&notes->todo, fields);
	else if (!str_is(message->record.event, "scratchpad"))
		return;
	else if ((sound = content.len <= TOOL_SCRATCHPAD_MAX))
		buf_set(&notes->scratchpad, content);
	if (!sound)
		child_notice(notes->hub, NOTICE_WARNING,
		    "a %s record of the log is out of bounds, and is passed over",
		    message->record.event.ptr);
}
