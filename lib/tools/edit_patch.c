/*
 * apply_patch: reading one file's section of a patch.
 *
 *	*** Begin Patch
 *	*** Add File: PATH	and then "+" lines
 *	*** Delete File: PATH
 *	*** Update File: PATH	perhaps "*** Move to: PATH", and then hunks
 *	*** End Patch
 *
 * A hunk is "@@" or "@@ a line to find first", then lines that start with " ",
 * "-" or "+", and perhaps "*** End of File".  No other line is passed over,
 * since it may be a change that the model expects to be made.
 */
#include <string.h>

#include "lib/base/fields.h"
#include "lib/tools/edit_hunk.h"
#include "lib/tools/edit_private.h"
#include "lib/tools/patch.h"

#define BEGIN "*** Begin Patch"
#define END "*** End Patch"
#define END_OF_FILE "*** End of File"

struct section {
	struct str input; /* the whole patch */
	enum patch_header header;
	bool is_crlf; /* the patch itself has CRLF line endings */
	struct str body;
};

static void
refuse_line(
    struct edit *edit, struct str input, struct str line, const char *why)
{
	buf_printf(&edit->error, "line %zu of the patch %s",
	    1 +
		edit_count_lines(
		    str_slice(input, 0, (size_t)(line.ptr - input.ptr))),
	    why);
}

/* What may surround the sections: models also use a here-document or fence. */
static bool
is_wrapping(struct str line)
{
	line = str_trim(line);
	return line.len == 0 || str_is(line, BEGIN) || str_is(line, END) ||
	    str_is(line, "EOF") || str_starts(line, "<<") ||
	    str_starts(line, "apply_patch") || str_starts(line, "```");
}

static bool
is_marker(struct str line, const char *marker)
{
	return str_starts(line, marker) && str_is(str_trim(line), marker);
}

/* Check the whole patch's frame, and find the section whose header has path. */
static bool
find_section(struct edit *edit, struct section *section, struct str path)
{
	struct str rest = section->input, line, named;
	bool inside = false, ours = false;

	while (str_split(&rest, '\n', &line)) {
		enum patch_header header = patch_header(line, &named);

		if (header != PATCH_NO_HEADER || is_marker(line, END)) {
			inside = header != PATCH_NO_HEADER;
			ours = header == PATCH_MOVE ?
			    ours :
			    inside && named.ptr == path.ptr;
			if (ours) {
				section->header = header;
				section->is_crlf = str_ends(line, "\r");
				section->body = str_slice(rest, 0, 0);
			}
		} else if (ours) {
			section->body.len += line.len + (rest.len > 0);
		} else if (!inside && !is_wrapping(line)) {
			refuse_line(edit, section->input, line,
			    "is in no file's section; a header such as \"*** Update File: PATH\" must start its line");
			return false;
		}
	}
	if (inside)
		buf_add_text(&edit->error,
		    "the patch does not end with the line \"" END
		    "\", so it may have been cut short");
	return !inside;
}

static void
add_file(struct edit *edit, const struct section *section)
{
	struct str rest = section->body, text = str_trim(rest), line;

	/* Blank lines before the next header are not the file's. */
	while (text.len > 0 && str_split(&rest, '\n', &line) &&
	    line.ptr < text.ptr + text.len) {
		if (section->is_crlf && str_ends(line, "\r"))
			line.len--;
		if (is_marker(line, END_OF_FILE) ||
		    str_starts(line, "\\ No newline"))
			continue;
		if (line.len > 0 && line.ptr[0] != '+') {
			refuse_line(edit, section->input, line,
			    "must start with \"+\", as each line of a new file does");
			return;
		}
		buf_add_str(&edit->content, str_slice(line, 1, line.len));
		buf_add_byte(&edit->content, '\n');
	}
}

/* The line to find first.  A unified diff's "@@ -1,2 +1,3 @@" names none. */
static struct str
anchor_of(struct str line)
{
	struct str text = str_slice(
	    line, strlen(str_starts(line, "@@ ") ? "@@ " : "@@"), line.len);

	if (str_trim(text).len == 0 || str_is(str_trim(text), "@@") ||
	    (str_starts(text, "-") && str_find(text, STR(" @@")) != STR_NONE))
		return STR("");
	return text;
}

static void
flush_hunk(struct hunk_file *file, struct buf *lines, bool at_end)
{
	if (str_trim(buf_str(lines)).len > 0 && file->edit->error.len == 0)
		hunk_apply(file, buf_str(lines), at_end);
	buf_truncate(lines, 0);
}

static void
update_file(struct edit *edit, const struct section *section, struct str old)
{
	struct str rest = section->body, line;
	struct buf lines = { 0 };
	struct hunk_file file;

	hunk_begin(&file, edit, old);
	while (edit_fits(edit) && str_split(&rest, '\n', &line)) {
		/* Line endings follow the file, not the patch. */
		line.len -= str_ends(line, "\r");
		if (str_starts(line, "@@")) {
			flush_hunk(&file, &lines, false);
			if (anchor_of(line).len > 0 && edit->error.len == 0)
				hunk_seek(&file, anchor_of(line));
		} else if (is_marker(line, END_OF_FILE)) {
			flush_hunk(&file, &lines, true);
		} else if (line.len == 0 ||
		    str_has_byte(STR(" -+"), line.ptr[0])) {
			buf_add_str(&lines, line.len > 0 ? line : STR(" "));
			buf_add_byte(&lines, '\n');
		} else if (!str_starts(line, "\\ No newline")) {
			refuse_line(edit, section->input, line,
			    "must start with a space (context), \"-\", \"+\" or \"@@\"");
		}
	}
	flush_hunk(&file, &lines, false);
	hunk_end(&file);
	buf_free(&lines);
}

static void
unescape(struct edit *edit, struct str old, struct str body)
{
	struct buf quoted = { 0 }, written = { 0 };
	struct str line;

	while (str_split(&body, '\n', &line))
		buf_add_str(str_starts(line, "+") ? &written : &quoted, line);
	edit_unescape(edit, old, buf_str(&quoted), buf_str(&written));
	buf_free(&quoted);
	buf_free(&written);
}

void
edit_patch(struct edit *edit, const struct edit_call *call)
{
	struct section section = { .input = fields_string(
				       call->arguments, "input") };
	struct tool_target targets[TOOL_TARGETS_MAX];
	size_t count = patch_targets(section.input, targets, &edit->error);
	size_t index = (size_t)call->target;
	struct str old = call->old != NULL ? *call->old : STR(""), path;
	bool is_moved;

	if (count > 0 && call->target >= count)
		buf_add_text(&edit->error, "the patch has no such file");
	if (edit->error.len > 0)
		return;
	path = targets[targets[index].source].path;
	is_moved = targets[index].source != index;
	if (!find_section(edit, &section, path))
		return;
	if (section.header == PATCH_ADD) {
		add_file(edit, &section);
	} else if (call->old == NULL) {
		edit_has_text(edit, call, path);
	} else if (targets[index].removes) {
		edit->removes = true;
		if (section.header == PATCH_DELETE &&
		    str_trim(section.body).len > 0)
			refuse_line(edit, section.input, section.body,
			    "follows \"*** Delete File\", which takes no lines");
	} else if (is_moved && str_trim(section.body).len == 0) {
		buf_set(&edit->content, old);
	} else if (edit_has_text(edit, call, path)) {
		update_file(edit, &section, old);
		if (edit->error.len == 0 && edit->line == 0 && !is_moved)
			buf_add_text(&edit->error,
			    "its section of the patch has no \"-\" or \"+\" line");
	}
	unescape(edit, old, section.body);
}
