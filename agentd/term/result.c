/*
 * A call's result: one line, then a glimpse of its diff or its output.  The
 * latest results are kept, to be shown whole.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "agentd/term/term.h"
#include "lib/base/io.h"
#include "lib/text/utf8.h"

#define KEPT_MAX (4 * MIB)
#define LISTED_MAX 20
#define DIFF_ROWS 16
#define OUTPUT_LINES 4
#define FAILURE_LINES 8
#define FAILURE_MAX (2 * KIB)
#define ROW_MAX (2 * KIB)

struct kept {
	uint64_t number;
	bool is_diff;
	struct str tool;
	struct str subject;
	struct str text;
};

static bool
next_kept(struct cursor *cursor, struct kept *kept)
{
	if (cursor->rest.len == 0)
		return false;
	kept->number = cursor_uint(cursor, 8);
	kept->is_diff = cursor_uint(cursor, 1) != 0;
	kept->tool = cursor_counted(cursor);
	kept->subject = cursor_counted(cursor);
	kept->text = cursor_counted(cursor);
	return true;
}

/* Once there is no room, the older half goes. */
static void
keep(struct front *front, const struct front_result *result)
{
	struct buf *all = &front->results.kept;
	struct cursor cursor = { .rest = buf_str(all) };
	struct kept oldest;

	while (all->len > KEPT_MAX && cursor.rest.len > KEPT_MAX / 2)
		next_kept(&cursor, &oldest);
	buf_consume(all, all->len - cursor.rest.len);
	buf_add_uint(all, ++front->results.count, 8);
	buf_add_uint(all, result->diff.len > 0, 1);
	buf_add_counted(all, buf_str(&front->activity.tool));
	buf_add_counted(all, buf_str(&front->activity.subject));
	buf_add_counted(
	    all, result->diff.len > 0 ? result->diff : result->detail);
}

struct call_line {
	bool failed;
	struct str owner; /* a delegate's name, or empty */
	struct str tool;
	struct str subject;
	struct str summary;
	uint64_t seconds;
};

static void
show_call_line(struct screen *screen, const struct call_line *call)
{
	struct buf owner = { 0 }, tool = { 0 }, subject = { 0 }, end = { 0 };
	unsigned width = screen->width > 0 ? screen->width : 200, used;

	screen_clip(screen, &owner, call->owner, width / 4);
	screen_clip(screen, &tool, call->tool, width / (owner.len > 0 ? 6 : 3));
	screen_clip(screen, &end, call->summary, width / 3);
	if (call->seconds >= 2 && width >= 40)
		buf_printf(&end, "%s%" PRIu64 "s", end.len > 0 ? ", " : "",
		    call->seconds);
	used = screen_text_columns(buf_str(&owner)) +
	    screen_text_columns(buf_str(&tool)) +
	    screen_text_columns(buf_str(&end)) + 6;
	if (used < width)
		screen_clip(screen, &subject, call->subject, width - used);

	screen_end_line(screen);
	screen_put(screen, call->failed ? STYLE_BAD : STYLE_GOOD,
	    str_from(screen_glyph(
		screen, call->failed ? GLYPH_FAILED : GLYPH_CALL)));
	screen_put(screen, STYLE_CODE, buf_str(&owner));
	screen_put(screen, STYLE_BOLD, buf_str(&tool));
	if (subject.len > 0)
		screen_printf(screen, STYLE_PLAIN, " %s", subject.ptr);
	if (end.len > 0)
		screen_printf(screen, call->failed ? STYLE_BAD : STYLE_DIM,
		    "  %s", end.ptr);
	screen_end_line(screen);
	buf_free(&owner);
	buf_free(&tool);
	buf_free(&subject);
	buf_free(&end);
}

void
front_delegate(struct front *front, const struct front_delegate *delegate)
{
	char *owner = xasprintf(
	    "[%.*s %" PRIu64 "] ", STR_ARG(delegate->kind), delegate->number);

	show_call_line(term_screen(front),
	    &(struct call_line){ .failed = delegate->failed,
		.owner = str_from(owner),
		.tool =
		    delegate->tool.len > 0 ? delegate->tool : STR("starts:"),
		.subject = delegate->subject,
		.summary = delegate->summary });
	free(owner);
}

/* One line, indented, and cut to one row. */
static void
show_row(struct screen *screen, enum style style, struct str line)
{
	struct buf spaced = { 0 }, inert = { 0 };

	line = utf8_head(line, ROW_MAX);
	line.len -= str_ends(line, "\r");
	for (size_t i = 0; i < line.len; i++)
		if (line.ptr[i] == '\t')
			buf_add_text(&spaced, "    ");
		else
			buf_add_byte(&spaced, line.ptr[i]);
	screen_clip(screen, &inert, buf_str(&spaced), screen->width - 3);
	screen_printf(screen, style, "  %s", buf_text(&inert));
	screen_end_line(screen);
	buf_free(&spaced);
	buf_free(&inert);
}

static void
show_omission(struct front *front, size_t lines, const char *which)
{
	struct screen *screen = &front->screen;
	struct buf text = { 0 };

	if (lines == 0 || screen->width == 0)
		return;
	buf_printf(&text, "%s %zu %s line%s", screen_glyph(screen, GLYPH_MORE),
	    lines, which, lines == 1 ? "" : "s");
	if (front->interactive)
		buf_printf(&text, ": /show %" PRIu64, front->results.count);
	show_row(screen, STYLE_DIM, buf_str(&text));
	buf_free(&text);
}

/* To say that one line is left out would take as much room as that line. */
static size_t
rows_for(struct str text, size_t most)
{
	return most + (str_count_lines(text) == most + 1);
}

static bool
is_change(struct str line)
{
	return str_starts(line, "+") || str_starts(line, "-");
}

/* The first number after the plus sign of "@@ -1,2 +3,4 @@". */
static uint64_t
first_new_line(struct str header)
{
	size_t at = str_find(header, STR("+"));

	return at == STR_NONE ? 0 : strtoull(header.ptr + at + 1, NULL, 10);
}

/* Append the changed lines, each run with one line around it and its place. */
static void
shorten_diff(struct buf *out, struct str diff)
{
	bool in_hunk = false, adjoins = false, follows_change = false;
	bool many = str_find(diff, STR("\ndiff ")) != STR_NONE;
	uint64_t number = 0;
	struct str line;

	while (str_split(&diff, '\n', &line)) {
		if (str_starts(line, "@@")) {
			number = first_new_line(line);
			in_hunk = true;
			adjoins = follows_change = false;
		} else if (str_starts(line, "diff ")) {
			in_hunk = false;
			if (many)
				buf_printf(out, "%.*s\n", STR_ARG(line));
		} else if (in_hunk && !str_starts(line, "\\")) {
			bool shown = is_change(line) ||
			    (follows_change && is_change(diff)) ||
			    ((follows_change || is_change(diff)) &&
				str_trim(line).len > 0);

			if (shown && !adjoins && number > 1)
				buf_printf(
				    out, "@@ line %" PRIu64 "\n", number);
			if (shown)
				buf_printf(out, "%.*s\n", STR_ARG(line));
			adjoins = shown;
			follows_change = is_change(line);
			number += !str_starts(line, "-");
		}
	}
}

static void
show_diff(struct front *front, struct str diff)
{
	struct buf shorter = { 0 };
	struct str rest, line;
	size_t rows;

	shorten_diff(&shorter, diff);
	rest = buf_str(&shorter);
	rows = rows_for(rest, DIFF_ROWS);
	while (rows-- > 0 && str_split(&rest, '\n', &line))
		show_row(&front->screen,
		    str_starts(line, " ") ? STYLE_DIM : margin_diff_style(line),
		    line);
	show_omission(front, str_count_lines(rest), "more");
	buf_free(&shorter);
}

/* The last lines, since that is where a command sums up or explains itself. */
static void
show_output(struct front *front, struct str text, bool failed)
{
	struct margin margin = { .screen = &front->screen, .prefix = "  " };
	size_t start, lines = 0, most;
	struct str tail, line;

	while (str_ends(text, "\n"))
		text.len--;
	most = rows_for(text, failed ? FAILURE_LINES : OUTPUT_LINES);
	tail = failed ? utf8_tail(text, FAILURE_MAX) : text;
	for (start = tail.len; start > 0; start--)
		if (tail.ptr[start - 1] == '\n' && ++lines == most)
			break;
	tail = str_slice(tail, start, tail.len);
	show_omission(front,
	    str_count_lines(str_slice(text, 0, text.len - tail.len)),
	    "earlier");
	if (failed)
		margin_output(&margin, STYLE_DIM, tail);
	else
		while (str_split(&tail, '\n', &line))
			show_row(&front->screen, STYLE_DIM, line);
}

void
front_result(struct front *front, const struct front_result *result)
{
	bool watched = term_screen(front)->width > 0;
	bool shown = result->failed || !result->quiet;

	if (front->setup.use == FRONT_PROMPT && (shown || result->whole))
		keep(front, result);
	if (shown)
		show_call_line(&front->screen,
		    &(struct call_line){ .failed = result->failed,
			.tool = buf_str(&front->activity.tool),
			.subject = buf_str(&front->activity.subject),
			.summary = result->summary,
			.seconds =
			    (io_now_ms() - front->activity.since) / 1000 });
	if (result->whole)
		front_output(front, result->detail);
	else if (result->failed ||
	    (watched && result->is_command &&
		!str_is(str_trim(result->detail), "(no output)")))
		show_output(front, result->detail, result->failed);
	else if (watched && !front->activity.diff_shown)
		show_diff(front, result->diff);
	buf_truncate(&front->activity.tool, 0);
}

bool
front_show_result(struct front *front, uint64_t number)
{
	struct cursor cursor = { .rest = buf_str(&front->results.kept) };
	struct buf title = { 0 };
	struct kept kept;

	do {
		if (!next_kept(&cursor, &kept))
			return false;
	} while (kept.number != (number > 0 ? number : front->results.count));
	buf_printf(&title, "%" PRIu64 ": %.*s %.*s", kept.number,
	    STR_ARG(kept.tool), STR_ARG(kept.subject));
	margin_paragraph(
	    term_screen(front), STYLE_BOLD, "result ", buf_str(&title));
	(kept.is_diff ? front_diff : front_output)(front, kept.text);
	buf_free(&title);
	return true;
}

void
front_list_results(struct front *front)
{
	struct cursor cursor = { .rest = buf_str(&front->results.kept) };
	struct buf key = { 0 };
	struct kept kept;

	while (next_kept(&cursor, &kept)) {
		if (front->results.count - kept.number >= LISTED_MAX)
			continue;
		buf_printf(&key, "%3" PRIu64 "  %.*s", kept.number,
		    STR_ARG(kept.tool));
		front_list_row(front, buf_str(&key), kept.subject);
		buf_free(&key);
	}
}
