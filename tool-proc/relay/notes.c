/* The tools that need no sandbox: the to-do list and the scratchpad. */
#include "tool-proc/relay/notes.h"
#include "lib/base/fields.h"
#include "lib/tools/tools.h"

#define LIST_MAX (TOOL_RESULT_MAX - KIB)
#define PLAN_MAX (512 * KIB)

typedef bool notes_tool(
    struct notes *, struct str arguments, struct buf *answer);

void
notes_show(const struct notes *notes)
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

static bool
changed(struct notes *notes, const struct todo_item *item)
{
	struct buf fields = { 0 };

	if (item == NULL)
		return false;
	todo_encode(item, &fields);
	child_log(notes->hub, "todo", &fields);
	notes_show(notes);
	return true;
}

static bool
append(struct notes *notes, struct str arguments, struct buf *answer)
{
	return changed(notes, todo_append(&notes->todo, arguments, answer));
}

static bool
update(struct notes *notes, struct str arguments, struct buf *answer)
{
	return changed(notes, todo_update(&notes->todo, arguments, answer));
}

static bool
list(struct notes *notes, struct str arguments, struct buf *answer)
{
	todo_print(&notes->todo, fields_bool(arguments, "include_completed"),
	    LIST_MAX, answer);
	return true;
}

static void
print_scratchpad(const struct notes *notes, struct buf *out)
{
	buf_add_str(out,
	    notes->scratchpad.len > 0 ? buf_str(&notes->scratchpad) :
					STR("The scratchpad is empty."));
}

static bool
read_pad(struct notes *notes, UNUSED struct str arguments, struct buf *answer)
{
	print_scratchpad(notes, answer);
	return true;
}

static bool
write_pad(struct notes *notes, struct str arguments, struct buf *answer)
{
	struct str content = fields_string(arguments, "content");
	struct buf fields = { 0 };

	fields_add_string(&fields, "content", content);
	child_log(notes->hub, "scratchpad", &fields);
	buf_set(&notes->scratchpad, content);
	buf_printf(answer, "The scratchpad now holds %zu bytes.", content.len);
	return true;
}

static notes_tool *const tools[TOOL_COUNT] = {
	[TOOL_TODO_APPEND] = append,
	[TOOL_TODO_UPDATE] = update,
	[TOOL_TODO_LIST] = list,
	[TOOL_READ_SCRATCHPAD] = read_pad,
	[TOOL_WRITE_SCRATCHPAD] = write_pad,
};

bool
notes_run(struct notes *notes, const struct imsg *message, bool lingering)
{
	uint64_t tool = message->run.tool;
	struct buf answer = { 0 };
	bool succeeded;

	if (tool >= TOOL_COUNT || tools[tool] == NULL)
		return false;
	/* The bounds on what is kept here are the schema's. */
	if (!tools_validate(tool, message->run.arguments, &answer))
		channel_violation(message, buf_text(&answer));
	SEND(notes->hub, PROC_AGENTD, show_after, .clock = message->run.clock);
	succeeded = tools[tool](notes, message->run.arguments, &answer);
	SEND(notes->hub, PROC_POLICY, run_result, .id = message->run.id,
	    .outcome = succeeded ? OUTCOME_DONE : OUTCOME_FAILED,
	    .content = buf_str(&answer), .lingering = lingering);
	buf_free(&answer);
	return true;
}

void
notes_send_plan(const struct notes *notes)
{
	struct buf text = { 0 };

	print_scratchpad(notes, &text);
	buf_add_text(&text, str_ends(buf_str(&text), "\n") ? "\n" : "\n\n");
	todo_print(&notes->todo, true, PLAN_MAX, &text);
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
