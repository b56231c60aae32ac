/*
 * Hunks have no line numbers.  Each is looked for from where the last one
 * ended, first exactly and then more loosely, and the first match wins.
 */
#include <sys/param.h>

#include <ctype.h>
#include <string.h>

#include "lib/text/fold.h"
#include "lib/tools/edit_hunk.h"
#include "lib/tools/edit_nearest.h"
#include "lib/tools/edit_rewrite.h"

/* Each loose match costs a search of the whole file. */
#define SEARCHED_MAX (1024 * MIB)
#define PAST_THE_END (EDIT_FILE_MAX + 1) /* as a line number */

/* Take a line, and its ending if it has one. */
static bool
take_line(struct str *rest, struct str *line, struct str *ending)
{
	if (!str_split(rest, '\n', line))
		return false;
	*ending = str_ends(*line, "\r") ? STR("\r\n") : STR("\n");
	line->len -= ending->len - 1;
	return true;
}

static void
add_view(struct buf *out, struct str text, enum hunk_match match)
{
	struct buf folded = { 0 };
	struct str line, ending;

	if (match == MATCH_FOLDED) {
		fold_text(&folded, text);
		text = buf_str(&folded);
	}
	buf_add_byte(out, '\n');
	while (take_line(&text, &line, &ending)) {
		while (match == MATCH_TRIM_END && line.len > 0 &&
		    isspace((unsigned char)line.ptr[line.len - 1]))
			line.len--;
		buf_add_str(out, match >= MATCH_TRIM ? str_trim(line) : line);
		buf_add_byte(out, '\n');
	}
	buf_free(&folded);
}

/* Move on to a line of text, or to its end, and return the bytes passed. */
static struct str
advance(struct hunk_place *place, struct str text, size_t line)
{
	struct str rest = str_slice(text, place->offset, text.len), passed;
	size_t from = place->offset;

	while (place->line < line && str_split(&rest, '\n', &passed))
		place->line++;
	place->offset = text.len - rest.len;
	return str_slice(text, from, place->offset);
}

/* A view from the LF before a line, which is not before the last one done. */
static struct str
view_from(struct hunk_file *file, enum hunk_match match, size_t line)
{
	struct hunk_view *view = &file->views[match];
	struct hunk_place place;
	struct str lines;

	if (view->text.len == 0)
		add_view(&view->text, buf_str(&file->text), match);
	lines = str_slice(buf_str(&view->text), 1, view->text.len);
	advance(&view->place, lines, file->done.line);
	place = view->place;
	file->searched += advance(&place, lines, line).len;
	return str_slice(buf_str(&view->text), place.offset, view->text.len);
}

enum where {
	WHERE_ANY,
	WHERE_END,
	WHERE_IN_LINE /* part of a line will do */
};

/* The first line, from this one on, at which the wanted lines are. */
static size_t
find(struct hunk_file *file, struct str wanted, size_t from, enum where where)
{
	struct buf store = { 0 };
	size_t found = STR_NONE;

	for (enum hunk_match match = where == WHERE_IN_LINE ? MATCH_FOLDED :
							      MATCH_EXACT;
	     match < MATCH_COUNT && found == STR_NONE &&
	     file->searched <= SEARCHED_MAX;
	     match++) {
		struct str text = view_from(file, match, from), needle;
		size_t start = 0, at;

		buf_truncate(&store, 0);
		add_view(&store, wanted, match);
		needle = buf_str(&store);
		if (where == WHERE_IN_LINE)
			needle = str_trim(needle);
		if (where == WHERE_END && text.len > needle.len)
			start = text.len - needle.len;
		at = str_find(str_slice(text, start, text.len), needle);
		file->searched += MIN(at, text.len);
		if (at != STR_NONE)
			found = from +
			    edit_count_lines(
				str_slice(text, 1, start + at + 1));
	}
	buf_free(&store);
	return found;
}

static void
explain(
    struct hunk_file *file, const char *what, struct str wanted, size_t from)
{
	struct buf *error = &file->edit->error;

	if (file->searched > SEARCHED_MAX) {
		buf_add_text(error,
		    "too many hunks match only loosely for so large a file; split the patch");
		return;
	}
	buf_printf(error, "hunk %zu: %s", file->edit->replaced + 1, what);
	if (from > 0)
		buf_printf(error,
		    " after line %zu (hunks go in the file's order)", from);
	edit_nearest(error, buf_str(&file->text), wanted);
}

/* Pass the lines before this one, and return them. */
static struct str
take_until(struct hunk_file *file, size_t line)
{
	struct str lines = advance(&file->done, buf_str(&file->text), line);

	if (lines.len > 0)
		file->ending =
		    str_ends(lines, "\r\n") ? STR("\r\n") : STR("\n");
	return lines;
}

static void
copy_until(struct hunk_file *file, size_t line)
{
	buf_add_str(&file->edit->content, take_until(file, line));
}

/* Append the lines that start with one of these marks, without the marks. */
static void
add_marked(struct buf *out, struct str lines, const char *marks)
{
	struct str line;

	while (str_split(&lines, '\n', &line)) {
		if (str_has_byte(str_from(marks), line.ptr[0])) {
			buf_add_str(out, str_slice(line, 1, line.len));
			buf_add_byte(out, '\n');
		}
	}
}

static struct str
without_ending(struct str text)
{
	return str_slice(text, 0, text.len - (str_ends(text, "\r\n") ? 2 : 1));
}

/* Carry out a run of "-" and "+" lines. */
static void
change(struct hunk_file *file, struct str run)
{
	struct buf before = { 0 }, after = { 0 }, *out = &file->edit->content;
	struct str actual, line;
	struct rewrite rewrite;

	if (file->edit->line == 0)
		file->edit->line = file->done.line + 1;
	add_marked(&before, run, "-");
	add_marked(&after, run, "+");
	actual = take_until(
	    file, file->done.line + edit_count_lines(buf_str(&before)));
	if (before.len > 0 && after.len > 0) {
		rewrite_init(&rewrite,
		    str_slice(buf_str(&before), 0, before.len - 1),
		    str_slice(buf_str(&after), 0, after.len - 1));
		buf_add_str(out,
		    rewrite_apply(
			&rewrite, out, without_ending(actual), file->ending));
		rewrite_free(&rewrite);
	} else {
		for (run = buf_str(&after); str_split(&run, '\n', &line);) {
			buf_add_str(out, line);
			buf_add_str(out, file->ending);
		}
	}
	buf_free(&before);
	buf_free(&after);
}

/* Where the hunk starts; STR_NONE, with the error set, if nowhere. */
static size_t
locate(struct hunk_file *file, struct str *lines, bool at_end)
{
	size_t from = MAX(file->done.line, file->anchor), found = STR_NONE;
	enum where where = at_end ? WHERE_END : WHERE_ANY;
	struct buf store = { 0 };
	struct str wanted;

	add_marked(&store, *lines, " -");
	wanted = buf_str(&store);
	if (wanted.len > 0)
		found = find(file, wanted, from, where);
	/* Models leave blank lines after a hunk, and repeat its "@@" line. */
	if (found == STR_NONE) {
		for (; str_ends(*lines, "\n \n"); wanted.len--)
			lines->len -= 2;
		if (wanted.len == 0)
			found =
			    file->anchor > 0 && !at_end ? from : PAST_THE_END;
		else
			found = find(file, wanted,
			    from - (from > file->done.line), where);
	}
	if (found == STR_NONE)
		explain(file,
		    at_end ?
			"its context and \"-\" lines are not at the end of the file" :
			"its context and \"-\" lines are not in the file",
		    wanted, from);
	buf_free(&store);
	return found;
}

void
hunk_begin(struct hunk_file *file, struct edit *edit, struct str old)
{
	struct str line, rest;

	*file = (struct hunk_file){ .edit = edit, .ending = STR("\n") };
	if (str_starts(old, EDIT_BOM)) {
		buf_add_text(&edit->content, EDIT_BOM);
		old = str_slice(old, strlen(EDIT_BOM), old.len);
	}
	buf_set(&file->text, old);
	file->was_unended = old.len > 0 && !str_ends(old, "\n");
	if (file->was_unended) {
		const char *end = memrchr(old.ptr, '\n', old.len);

		if (str_ends(old, "\r") ||
		    (end != NULL && end > old.ptr && end[-1] == '\r'))
			buf_add_byte(&file->text, '\r');
		buf_add_byte(&file->text, '\n');
	}
	rest = buf_str(&file->text);
	take_line(&rest, &line, &file->ending);
}

void
hunk_seek(struct hunk_file *file, struct str text)
{
	size_t from = MAX(file->done.line, file->anchor);
	size_t found = find(file, text, from, WHERE_ANY);

	if (found == STR_NONE)
		found = find(file, text, from, WHERE_IN_LINE);
	if (found != STR_NONE)
		file->anchor = found + 1;
	/* Several hunks in one function may each name it. */
	else if (str_find(str_slice(buf_str(&file->text), 0, file->done.offset),
		     str_trim(text)) != STR_NONE &&
	    file->searched <= SEARCHED_MAX)
		file->searched += file->done.offset;
	else
		explain(file, "the text after \"@@\" is not in the file", text,
		    from);
}

void
hunk_apply(struct hunk_file *file, struct str lines, bool at_end)
{
	size_t start = locate(file, &lines, at_end);
	struct str line;

	if (start == STR_NONE)
		return;
	copy_until(file, start);
	while (lines.len > 0) {
		struct str run = lines;

		while (lines.len > 0 && lines.ptr[0] != ' ')
			str_split(&lines, '\n', &line);
		run.len -= lines.len;
		if (run.len > 0)
			change(file, run);
		if (str_split(&lines, '\n', &line))
			copy_until(file, file->done.line + 1);
	}
	file->anchor = 0;
	file->edit->replaced++;
}

void
hunk_end(struct hunk_file *file)
{
	struct buf *content = &file->edit->content;

	copy_until(file, PAST_THE_END);
	if (file->was_unended && str_ends(buf_str(content), "\n"))
		buf_truncate(content, without_ending(buf_str(content)).len);
	buf_free(&file->text);
	for (size_t i = 0; i < MATCH_COUNT; i++)
		buf_free(&file->views[i].text);
}
