/* Lists and summaries: the banner, the to-do list, changes and spending. */
#include <inttypes.h>
#include <stdlib.h>

#include "agentd/core/session.h"
#include "agentd/core/status.h"
#include "lib/base/fields.h"
#include "lib/text/utf8.h"

#define CHANGES_SHOWN 12
#define RECAP_MAX (4 * KIB)
#define DIFF_LINE_MAX MIB

/* Join items with the screen's separator. */
PRINTF(3, 4)
static void
add_item(
    const struct session *session, struct buf *line, const char *format, ...)
{
	va_list arguments;

	if (line->len > 0)
		buf_add_text(line, screen_glyph(&session->screen, GLYPH_DOT));
	va_start(arguments, format);
	buf_vprintf(line, format, arguments);
	va_end(arguments);
}

static void
show_items(struct session *session, enum style style, const char *label,
    struct buf *line)
{
	margin_paragraph(&session->screen, style, label, buf_str(line));
	buf_free(line);
}

static void
show_last_exchange(struct session *session)
{
	struct cursor cursor = { .rest = buf_str(&session->prompts) };
	struct markdown reply;

	margin_paragraph(&session->screen, STYLE_DIM, "> ",
	    utf8_head(cursor_counted(&cursor), RECAP_MAX));
	markdown_begin(&reply, &session->screen);
	markdown_feed(
	    &reply, utf8_head(buf_str(&session->last_reply), RECAP_MAX));
	markdown_end(&reply);
	screen_put(&session->screen, STYLE_PLAIN, STR("\n"));
}

void
report_banner(struct session *session)
{
	const struct conf *conf = &session->conf;
	struct buf line = { 0 };

	add_item(session, &line, "%s", conf->model);
	add_item(
	    session, &line, "%s mode", conf_choice_name(CONF_MODE, conf->mode));
	add_item(session, &line, "%s", session->engine);
	add_item(session, &line, "network %s",
	    conf_choice_name(CONF_NETWORK, conf->network));
	show_items(session, STYLE_BOLD, "agentd ", &line);
	add_item(session, &line, "%s%s", session->id,
	    (session->flags & FLAG_RESUME) != 0 ? ", resumed" : "");
	add_item(session, &line, "/help lists the commands");
	show_items(session, STYLE_DIM, "session ", &line);
	screen_put(&session->screen, STYLE_PLAIN, STR("\n"));
	if (session->prompts.len > 0)
		show_last_exchange(session);
}

void
report_weakened(struct session *session)
{
	const struct conf *conf = &session->conf;

	if (conf->mode == MODE_SKIP_PERMISSIONS)
		notice_say(session, NOTICE_WARNING,
		    "dangerouslySkipPermissions weakens no-egress: the model may send the project to any public host");
	if (conf->network == NETWORK_BRIDGE)
		notice_say(session, NOTICE_WARNING,
		    "network bridge weakens no-egress: commands reach the network directly, unchecked");
	if (conf->git_writable)
		notice_say(session, NOTICE_WARNING,
		    "git writable weakens contained and reversible: undo does not cover .git");
	for (size_t i = 0; i < conf->mount_count; i++)
		if (conf->mounts[i].writable)
			notice_say(session, NOTICE_WARNING,
			    "mount %s writable weakens contained and reversible: undo does not cover it",
			    conf->mounts[i].path);
}

static void
show_list(struct session *session, enum style style, const char *label,
    struct buf *items)
{
	struct str rest = buf_str(items), item;
	struct buf line = { 0 };

	while (str_split(&rest, '\0', &item))
		add_item(session, &line, "%.*s", STR_ARG(item));
	show_items(session, style, label, &line);
	buf_free(items);
}

void
report_turn(struct session *session)
{
	const struct imsg *end = &session->turn_end;
	struct buf line = { 0 };

	buf_truncate(&session->view.tool, 0);
	if (end->turn_end.outcome == OUTCOME_CANCELLED)
		notice_say(session, NOTICE_WARNING,
		    "stopped; Ctrl-C again aborts the session");
	if (session->turn_kind == TURN_COMMAND ||
	    session->turn_kind == TURN_CLEAR)
		return;
	status_turn(session, &line);
	show_list(session, STYLE_DIM, "turn ", &line);
}

void
report_status(struct session *session)
{
	struct status_row rows[STATUS_ROWS_MAX] = { 0 };
	size_t count = status_rows(session, rows);

	for (size_t i = 0; i < count; i++) {
		char *label = xasprintf("  %-9s", rows[i].label);

		show_list(session, STYLE_PLAIN, label, &rows[i].items);
		free(label);
	}
}

static void
show_todo_item(struct screen *screen, struct str item)
{
	static const struct {
		const char *status;
		const char *box;
		enum style style;
	} boxes[] = {
		{ "in_progress", "  [>] ", STYLE_BOLD },
		{ "done", "  [x] ", STYLE_DIM },
		{ "cancelled", "  [-] ", STYLE_DIM },
		{ "failed", "  [!] ", STYLE_BAD },
		{ "pending", "  [ ] ", STYLE_PLAIN },
	};
	struct buf content = { 0 };
	size_t i = 0;

	while (i < NITEMS(boxes) - 1 &&
	    !str_is(fields_string(item, "status"), boxes[i].status))
		i++;
	screen_clip(screen, &content, fields_string(item, "content"),
	    screen->width > 0 ? screen->width - 7 : 200);
	screen_end_line(screen);
	screen_printf(
	    screen, boxes[i].style, "%s%s", boxes[i].box, buf_text(&content));
	screen_end_line(screen);
	buf_free(&content);
}

/* Only the items that are new or have changed, to spare the scrollback. */
void
report_todo(void *context, const struct imsg *message)
{
	struct session *session = context;
	struct str items = message->show_todo.items,
		   before = buf_str(&session->view.todo);
	struct field item, old;

	while (fields_next(&items, &item))
		if (!fields_next(&before, &old) ||
		    !str_equal(item.bytes, old.bytes))
			show_todo_item(&session->screen, item.bytes);
	buf_set(&session->view.todo, message->show_todo.items);
}

void
report_changes(void *context, const struct imsg *message)
{
	struct session *session = context;
	struct str files = message->show_changes.files;
	uint64_t total = message->show_changes.total, shown = 0;
	struct buf line = { 0 };
	struct field file;

	if (total == 0)
		return;
	session->changed = true;
	channel_drain(&session->hub, PROC_LLM);
	for (; shown < CHANGES_SHOWN && fields_next(&files, &file); shown++) {
		struct str change = fields_string(file.bytes, "change");

		add_item(session, &line, "%s", "");
		screen_clip(&session->screen, &line,
		    fields_string(file.bytes, "path"), 200);
		if (!str_is(change, "modified"))
			buf_add_text(&line,
			    str_is(change, "added") ? " (new)" : " (deleted)");
	}
	if (total > shown)
		add_item(session, &line, "%" PRIu64 " more", total - shown);
	show_items(session, STYLE_PLAIN, "changed ", &line);
}

void
report_output(void *context, const struct imsg *message)
{
	struct session *session = context;
	struct margin margin = {
		.screen = &session->screen, .margin = "  ", .exact = true
	};
	struct buf *pending = &session->view.diff;
	struct str lines;

	if (!session->in_job)
		channel_violation(message, "no job is under way");
	buf_add_str(pending, message->output.bytes);
	lines = buf_str(pending);
	while (pending->len <= DIFF_LINE_MAX && lines.len > 0 &&
	    !str_ends(lines, "\n"))
		lines.len--;
	/* Ctrl-C skips the rest of a long diff. */
	if (session->job != TREE_DIFF)
		margin_text(&margin, STYLE_PLAIN, lines);
	else if (!session->interrupted)
		margin_diff(&margin, lines);
	margin_end(&margin);
	buf_consume(pending, lines.len);
}
