/* Choosing a tool's editor, and the checks that all of them share. */
#include <string.h>

#include "lib/base/fields.h"
#include "lib/text/fold.h"
#include "lib/tools/edit_private.h"
#include "lib/tools/tools.h"

static void
edit_write(struct edit *edit, const struct edit_call *call)
{
	struct str content = fields_string(call->arguments, "content");
	struct str old = call->old != NULL ? *call->old : STR("");

	buf_set(&edit->content, content);
	if (str_ends(old, "\r\n") && !str_has_byte(content, '\r'))
		buf_add_text(&edit->remarks,
		    "its lines ended in CRLF and now end in LF; edit_file keeps CRLF\n");
	edit_unescape(edit, old, STR(""), content);
	if (str_starts(old, EDIT_BOM) &&
	    !str_starts(buf_str(&edit->content), EDIT_BOM))
		buf_add_text(&edit->remarks,
		    "it no longer starts with a byte order mark; edit_file keeps one\n");
}

static const struct {
	const char *tool;
	void (*run)(struct edit *, const struct edit_call *);
} editors[] = {
	{ "write_file", edit_write },
	{ "edit_file", edit_replace },
	{ "apply_patch", edit_patch },
};

bool
edit_has_text(struct edit *edit, const struct edit_call *call, struct str path)
{
	if (call->old == NULL) {
		buf_add_text(&edit->error, "the file does not exist");
		buf_add_text(&edit->error,
		    fold_may_have_twin(path) ?
			"; if a listing shows this name, read_file will say which character differs" :
			"; write_file creates one");
	} else if (edit_is_utf16(*call->old)) {
		buf_add_text(&edit->error, "the file is " EDIT_UTF16_ADVICE);
	}
	return edit->error.len == 0;
}

bool
edit_fits(struct edit *edit)
{
	if (edit->error.len == 0 && edit->content.len > EDIT_FILE_MAX)
		buf_printf(&edit->error,
		    "the file would grow past the limit of %zu MiB",
		    EDIT_FILE_MAX / MIB);
	return edit->error.len == 0;
}

bool
edit_apply(struct edit *edit, uint64_t tool, uint64_t target,
    const struct str *old, struct str arguments)
{
	struct edit_call call = { tools_row(tool), target, old, arguments };
	size_t i = 0;

	while (i < NITEMS(editors) &&
	    (call.tool == NULL ||
		strcmp(editors[i].tool, call.tool->name) != 0))
		i++;
	if (i == NITEMS(editors))
		buf_add_text(&edit->error, "this tool does not write files");
	else
		editors[i].run(edit, &call);
	if (!edit_fits(edit))
		buf_free(&edit->content);
	return edit->error.len == 0;
}
