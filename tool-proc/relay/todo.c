/* The model's to-do list. */
#include <stdio.h>
#include <string.h>

#include "lib/base/fields.h"
#include "lib/text/utf8.h"
#include "lib/tools/tools.h"
#include "tool-proc/relay/todo.h"

static struct todo_item *
find(struct todo *todo, struct str id)
{
	for (size_t i = 0; i < todo->count; i++)
		if (str_equal(buf_str(&todo->items[i].id), id))
			return &todo->items[i];
	return NULL;
}

static bool
is_finished(const struct todo_item *item)
{
	return item->status == TODO_DONE || item->status == TODO_CANCELLED;
}

static bool
read_status(struct str fields, enum todo_status *status)
{
	struct str name = fields_string(fields, "status");

	for (unsigned i = 0; tools_statuses[i] != NULL; i++) {
		if (str_is(name, tools_statuses[i])) {
			*status = i;
			return true;
		}
	}
	return false;
}

static void
drop(struct todo *todo, size_t index)
{
	struct todo_item *item = &todo->items[index];

	buf_free(&item->id);
	buf_free(&item->content);
	memmove(item, item + 1, (--todo->count - index) * sizeof(*item));
}

/* A full list gives up its oldest finished item; NULL if it has none. */
static struct todo_item *
add(struct todo *todo, struct str id)
{
	struct todo_item *item;

	for (size_t i = 0; todo->count == TODO_ITEMS_MAX; i++) {
		if (i == todo->count)
			return NULL;
		if (is_finished(&todo->items[i]))
			drop(todo, i);
	}
	item = &todo->items[todo->count++];
	*item = (struct todo_item){ 0 };
	buf_set(&item->id, id);
	return item;
}

const struct todo_item *
todo_append(struct todo *todo, struct str arguments, struct buf *answer)
{
	struct str id = fields_string(arguments, "id");
	struct todo_item *item;
	char number[24];

	for (size_t n = todo->count + 1; id.len == 0; n++) {
		snprintf(number, sizeof(number), "%zu", n);
		if (find(todo, str_from(number)) == NULL)
			id = str_from(number);
	}
	if (find(todo, id) != NULL) {
		buf_printf(answer,
		    "There is already an item \"%.*s\". Choose another id, or "
		    "change it with todo_update.",
		    STR_ARG(id));
		return NULL;
	}
	if ((item = add(todo, id)) == NULL) {
		buf_printf(answer,
		    "The list is full, with %d open items. Finish or cancel "
		    "some first.",
		    TODO_ITEMS_MAX);
		return NULL;
	}
	buf_set(&item->content, fields_string(arguments, "content"));
	read_status(arguments, &item->status);
	buf_printf(answer, "Added \"%.*s\" as %s.", STR_ARG(id),
	    tools_statuses[item->status]);
	return item;
}

const struct todo_item *
todo_update(struct todo *todo, struct str arguments, struct buf *answer)
{
	struct str id = fields_string(arguments, "id");
	struct todo_item *item = find(todo, id);
	struct field content;
	bool had_failed;

	if (item == NULL) {
		buf_printf(answer,
		    "There is no item \"%.*s\". todo_list shows the ids.",
		    STR_ARG(id));
		return NULL;
	}
	had_failed = item->status == TODO_FAILED;
	read_status(arguments, &item->status);
	if (fields_find(arguments, "content", &content))
		buf_set(&item->content, content.bytes);
	buf_printf(answer, "\"%.*s\" is %s.", STR_ARG(id),
	    tools_statuses[item->status]);
	if (had_failed && item->status == TODO_IN_PROGRESS) {
		buf_printf(answer, " This is retry %u.", ++item->retries);
		if (item->retries >= TODO_RETRIES_MAX)
			buf_add_text(answer,
			    " Stop retrying and escalate: tell the user what "
			    "you tried and what failed.");
	}
	return item;
}

static void
print_item(const struct todo_item *item, size_t width, struct buf *out)
{
	struct str content = utf8_head(buf_str(&item->content), width);

	buf_printf(out, "[%s] %s: %.*s%s", tools_statuses[item->status],
	    buf_text(&item->id), STR_ARG(content),
	    content.len < item->content.len ? "..." : "");
	if (item->retries > 0)
		buf_printf(out, " (retries: %u)", item->retries);
	buf_add_byte(out, '\n');
}

static void
print_items(
    const struct todo *todo, bool with_finished, size_t width, struct buf *out)
{
	size_t hidden = 0;

	for (size_t i = 0; i < todo->count; i++) {
		if (with_finished || !is_finished(&todo->items[i]))
			print_item(&todo->items[i], width, out);
		else
			hidden++;
	}
	if (hidden > 0)
		buf_printf(out,
		    "%zu done or cancelled; include_completed shows them.\n",
		    hidden);
}

void
todo_brief(const struct todo *todo, size_t max, struct buf *out)
{
	size_t end = out->len + max, before;

	for (int finished = 0; finished <= 1; finished++) {
		for (size_t i = 0; i < todo->count; i++) {
			const struct todo_item *item = &todo->items[i];

			if (is_finished(item) != finished)
				continue;
			before = out->len;
			buf_printf(out, "%s [%s] %s\n", buf_text(&item->id),
			    tools_statuses[item->status],
			    buf_text(&item->content));
			if (out->len > end) {
				buf_truncate(out, before);
				buf_add_text(out, "(todo_list has the rest)\n");
				return;
			}
		}
	}
}

/* If the whole is too long, every item is still there, but shortened. */
void
todo_print(
    const struct todo *todo, bool with_finished, size_t max, struct buf *out)
{
	size_t start = out->len, width = TOOL_TODO_MAX;

	if (todo->count == 0) {
		buf_add_text(out, "The to-do list is empty.\n");
		return;
	}
	do {
		buf_truncate(out, start);
		print_items(todo, with_finished, width, out);
		width /= 2;
	} while (out->len - start > max && width > 0);
}

void
todo_encode(const struct todo_item *item, struct buf *fields)
{
	fields_add_string(fields, "id", buf_str(&item->id));
	fields_add_string(fields, "content", buf_str(&item->content));
	fields_add_text(fields, "status", tools_statuses[item->status]);
	fields_add_integer(fields, "retries", item->retries);
}

bool
todo_restore(struct todo *todo, struct str fields)
{
	struct str id = fields_string(fields, "id");
	struct str content = fields_string(fields, "content");
	int64_t retries = fields_integer(fields, "retries", 0);
	struct todo_item *item;
	enum todo_status status;

	if (id.len > TOOL_TODO_ID_MAX || content.len > TOOL_TODO_MAX ||
	    retries < 0 || retries > INT32_MAX || !read_status(fields, &status))
		return false;
	if ((item = find(todo, id)) == NULL && (item = add(todo, id)) == NULL)
		return false;
	buf_set(&item->content, content);
	item->status = status;
	item->retries = (unsigned)retries;
	return true;
}

void
todo_free(struct todo *todo)
{
	while (todo->count > 0)
		drop(todo, todo->count - 1);
}
