/* Follow the to-do list from the calls that change it. */
#include <string.h>

#include "lib/base/fields.h"
#include "lib/text/json.h"
#include "lib/text/utf8.h"
#include "lib/tools/tools.h"
#include "llm-proc/agenda.h"

static bool
is_closed(const struct agenda_item *item)
{
	return str_is(buf_str(&item->status), "done") ||
	    str_is(buf_str(&item->status), "cancelled");
}

static void
remove_item(struct agenda *agenda, size_t at)
{
	struct agenda_item *item = &agenda->items[at];

	buf_free(&item->id);
	buf_free(&item->content);
	buf_free(&item->status);
	memmove(item, item + 1, (--agenda->count - at) * sizeof(*item));
}

/* A full list forgets its oldest closed item, or else its oldest. */
static struct agenda_item *
item_for(struct agenda *agenda, struct str id)
{
	size_t oldest = 0;

	for (size_t i = agenda->count; i-- > 0;) {
		if (str_equal(buf_str(&agenda->items[i].id), id))
			return &agenda->items[i];
		if (is_closed(&agenda->items[i]))
			oldest = i;
	}
	if (agenda->count == AGENDA_ITEMS_MAX)
		remove_item(agenda, oldest);
	agenda->items[agenda->count] = (struct agenda_item){ 0 };
	buf_set(&agenda->items[agenda->count].id, id);
	return &agenda->items[agenda->count++];
}

static void
update(struct buf *to, struct str fields, const char *name)
{
	struct str value = fields_string(fields, name);

	if (value.len > 0)
		buf_set(to, utf8_head(value, TOOL_TODO_MAX));
}

void
agenda_observe(struct agenda *agenda, struct str tool, struct str arguments)
{
	struct buf fields = { 0 }, error = { 0 };

	if (!str_is(tool, tools_name(TOOL_TODO_APPEND)) &&
	    !str_is(tool, tools_name(TOOL_TODO_UPDATE)))
		return;
	if (json_to_fields(&fields, arguments, &error)) {
		struct str id = fields_string(buf_str(&fields), "id");
		struct agenda_item *item =
		    item_for(agenda, utf8_head(id, TOOL_TODO_ID_MAX));

		update(&item->content, buf_str(&fields), "content");
		update(&item->status, buf_str(&fields), "status");
	}
	buf_free(&fields);
	buf_free(&error);
}

void
agenda_print(struct buf *out, const struct agenda *agenda, size_t max)
{
	size_t end = out->len + max;

	for (int closed = 0; closed <= 1; closed++) {
		for (size_t i = 0; i < agenda->count; i++) {
			const struct agenda_item *item = &agenda->items[i];
			size_t before = out->len;

			if (is_closed(item) != closed)
				continue;
			buf_printf(out, "%s [%s] %s\n", buf_text(&item->id),
			    buf_text(&item->status), buf_text(&item->content));
			if (out->len > end) {
				buf_truncate(out, before);
				buf_add_text(out, "(todo_list has the rest)\n");
				return;
			}
		}
	}
}

void
agenda_free(struct agenda *agenda)
{
	while (agenda->count > 0)
		remove_item(agenda, agenda->count - 1);
}
