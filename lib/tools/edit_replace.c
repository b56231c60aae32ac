/* edit_file: replacing text in a file, leaving every other byte as it was. */
#include <string.h>

#include "lib/base/fields.h"
#include "lib/text/fold.h"
#include "lib/tools/edit_nearest.h"
#include "lib/tools/edit_private.h"
#include "lib/tools/edit_rewrite.h"

#define MATCHES_LISTED 8
/* Each edit goes through the whole file, and a preview must not take long. */
#define SCANNED_MAX (256 * MIB)

/* What old_string is looked for in. */
enum view {
	VIEW_BYTES, /* the file itself */
	VIEW_LF,    /* the file with each CRLF read as LF */
	VIEW_FOLDED /* the file as fold_text() gives it */
};

/* The file and its view are each gone through only once. */
struct splice {
	struct str file;
	struct str old_string, new_string;
	enum view view;
	struct str text, wanted; /* the file and old_string, in that view */
	struct buf text_store, wanted_store;
	size_t in_file, in_text; /* these two offsets are the same place */
	struct str ending;       /* of the line that in_file is in, */
	size_t ending_until;     /* while in_file is less than this */
};

static size_t
splice_find(const struct splice *splice, size_t from)
{
	size_t at = str_find(
	    str_slice(splice->text, from, splice->text.len), splice->wanted);

	return at == STR_NONE ? STR_NONE : from + at;
}

/* Choose the strictest view that has a match, and return where the first is. */
static size_t
splice_choose_view(struct splice *splice)
{
	struct str file = splice->file;
	size_t at;

	splice->text = splice->file;
	splice->wanted = splice->old_string;
	if (str_has_byte(splice->wanted, '\r'))
		return splice_find(splice, 0);
	if (str_has_byte(file, '\r')) {
		char *out = buf_reserve(&splice->text_store, file.len);
		size_t len = 0;

		for (size_t i = 0; i < file.len; i++)
			if (file.ptr[i] != '\r' || i + 1 == file.len ||
			    file.ptr[i + 1] != '\n')
				out[len++] = file.ptr[i];
		buf_commit(&splice->text_store, len);
		splice->text = buf_str(&splice->text_store);
		splice->view = len < file.len ? VIEW_LF : VIEW_BYTES;
	}
	if ((at = splice_find(splice, 0)) != STR_NONE)
		return at;
	buf_truncate(&splice->text_store, 0);
	fold_text(&splice->text_store, splice->file);
	fold_text(&splice->wanted_store, splice->old_string);
	splice->view = VIEW_FOLDED;
	splice->text = buf_str(&splice->text_store);
	splice->wanted = buf_str(&splice->wanted_store);
	return splice_find(splice, 0);
}

static struct str
splice_rest(const struct splice *splice)
{
	return str_slice(splice->file, splice->in_file, splice->file.len);
}

/* Move on to an offset in text, and return the bytes of the file passed. */
static struct str
splice_advance(struct splice *splice, size_t to)
{
	const char *file = splice->file.ptr;
	size_t from = splice->in_file;
	uint32_t code;

	if (splice->view == VIEW_BYTES)
		splice->in_file = splice->in_text = to;
	for (; splice->view == VIEW_LF && splice->in_text < to;
	     splice->in_text++)
		if (file[splice->in_file++] == '\r' &&
		    splice->in_file < splice->file.len &&
		    file[splice->in_file] == '\n')
			splice->in_file++;
	while (splice->in_text < to) {
		splice->in_file += fold_next(splice_rest(splice), &code);
		splice->in_text += fold_length(code);
	}
	return str_slice(splice->file, from, splice->in_file);
}

/* How this line ends.  An unended last line follows the one before. */
static struct str
splice_ending(struct splice *splice)
{
	struct str file = splice->file, rest = splice_rest(splice);
	const char *end;

	if (splice->in_file < splice->ending_until)
		return splice->ending;
	end = memchr(rest.ptr, '\n', rest.len);
	splice->ending_until =
	    end != NULL ? (size_t)(end - file.ptr) : file.len;
	if (end == NULL)
		end = memrchr(file.ptr, '\n', file.len);
	splice->ending = end != NULL && end > file.ptr && end[-1] == '\r' ?
	    STR("\r\n") :
	    STR("\n");
	return splice->ending;
}

/* Append what the match at this offset becomes. */
static void
splice_replace(struct edit *edit, struct splice *splice,
    struct rewrite *rewrite, size_t at)
{
	struct str actual = splice_advance(splice, at + splice->wanted.len);
	struct str ending,
	    next = str_slice(splice->text, splice->in_text, splice->text.len);

	if (splice->view == VIEW_BYTES ||
	    (splice->view == VIEW_LF &&
		rewrite->before.count + rewrite->after.count == 2)) {
		buf_add_str(&edit->content, splice->new_string);
		return;
	}
	if (splice->view == VIEW_FOLDED && edit->replaced == 0 &&
	    fold_name_missing(&edit->remarks,
		"old_string matched text that looks the same but has ", actual,
		splice->old_string))
		buf_add_text(&edit->remarks,
		    "; that is kept, except between two changes in one line\n");
	ending = rewrite_apply(
	    rewrite, &edit->content, actual, splice_ending(splice));
	/* The last line keeps its own ending even if those after it went. */
	if (str_starts(next, "\n") &&
	    !str_equal(
		str_slice(next, 0, splice->wanted.len), splice->wanted)) {
		splice_advance(splice, splice->in_text + 1);
		buf_add_str(&edit->content, ending);
	}
}

static void
splice_explain_ambiguity(
    struct buf *error, const struct splice *splice, size_t at, size_t line)
{
	size_t next;

	buf_add_text(error, "old_string matches more than once, at lines ");
	for (size_t listed = 1;; listed++) {
		buf_printf(error, "%zu", line);
		if ((next = splice_find(splice, at + 1)) == STR_NONE)
			break;
		if (listed == MATCHES_LISTED) {
			buf_add_text(error, " and more");
			break;
		}
		buf_add_text(error, ", ");
		line += edit_count_lines(str_slice(splice->text, at, next));
		at = next;
	}
	buf_add_text(
	    error, "; include more of the lines around it, or set replace_all");
}

/* Identical strings often mean to replace a look-alike, so name that. */
static void
splice_explain_sameness(struct buf *error, struct splice *splice, size_t at)
{
	buf_add_text(error, "old_string and new_string are the same");
	if (at == STR_NONE)
		return;
	splice_advance(splice, at);
	if (fold_name_missing(error, "; the file has ",
		splice_advance(splice, at + splice->wanted.len),
		splice->old_string))
		buf_add_text(error,
		    " there, so write that in old_string as a JSON \\u escape");
}

static void
splice_run(struct edit *edit, struct splice *splice, bool all)
{
	size_t at = splice_choose_view(splice), line;
	struct rewrite rewrite;

	if (str_equal(splice->old_string, splice->new_string)) {
		splice_explain_sameness(&edit->error, splice, at);
		return;
	}
	if (at == STR_NONE) {
		buf_add_text(&edit->error, "old_string is not in the file");
		edit_nearest(&edit->error, splice->file, splice->old_string);
		return;
	}
	line = 1 + edit_count_lines(str_slice(splice->text, 0, at));
	if (!all && splice_find(splice, at + 1) != STR_NONE) {
		splice_explain_ambiguity(&edit->error, splice, at, line);
		return;
	}
	if (edit->line == 0 || line < edit->line)
		edit->line = line;
	rewrite_init(&rewrite, splice->old_string, splice->new_string);
	while (at != STR_NONE && edit_fits(edit)) {
		buf_add_str(&edit->content, splice_advance(splice, at));
		splice_replace(edit, splice, &rewrite, at);
		edit->replaced++;
		at = splice_find(splice, splice->in_text);
	}
	buf_add_str(&edit->content, splice_rest(splice));
	rewrite_free(&rewrite);
}

/* One edit, on the file so far. */
static bool
replace_once(struct edit *edit, struct str file, struct str item)
{
	struct splice splice = {
		.file = file,
		.old_string = fields_string(item, "old_string"),
		.new_string = fields_string(item, "new_string"),
	};

	if (splice.old_string.len == 0)
		buf_add_text(&edit->error,
		    "old_string is empty; write_file replaces a whole file");
	else
		splice_run(edit, &splice, fields_bool(item, "replace_all"));
	buf_free(&splice.text_store);
	buf_free(&splice.wanted_store);
	return edit_fits(edit);
}

static void
replace_explain_which(struct edit *edit, size_t number)
{
	struct buf cause = edit->error;

	edit->error = (struct buf){ 0 };
	buf_printf(&edit->error,
	    "no edit was made, because edit %zu fails%s: ", number,
	    number > 1 ? " on the text that those before it leave" : "");
	buf_add_str(&edit->error, buf_str(&cause));
	buf_free(&cause);
}

void
edit_replace(struct edit *edit, const struct edit_call *call)
{
	struct buf items = { 0 }, quoted = { 0 }, written = { 0 };
	struct field item;
	size_t scanned = 0;
	struct str rest;

	if (!edit_has_text(edit, call, fields_string(call->arguments, "path")))
		return;
	tools_items(&items, call->tool, call->arguments);
	rest = buf_str(&items);
	if (rest.len == 0)
		buf_add_text(&edit->error, "there are no edits");
	for (size_t number = 1;
	     edit->error.len == 0 && fields_next(&rest, &item); number++) {
		struct buf before = edit->content;

		edit->content = (struct buf){ 0 };
		if (!replace_once(edit,
			number == 1 ? *call->old : buf_str(&before),
			item.bytes) &&
		    (number > 1 || rest.len > 0))
			replace_explain_which(edit, number);
		buf_free(&before);
		scanned += edit->content.len;
		if (scanned > SCANNED_MAX && rest.len > 0 &&
		    edit->error.len == 0)
			buf_printf(&edit->error,
			    "no edit was made; a file this large takes at most %zu edits in one call",
			    number);
		buf_add_str(&quoted, fields_string(item.bytes, "old_string"));
		buf_add_str(&written, fields_string(item.bytes, "new_string"));
	}
	edit_unescape(edit, *call->old, buf_str(&quoted), buf_str(&written));
	buf_free(&items);
	buf_free(&quoted);
	buf_free(&written);
}
