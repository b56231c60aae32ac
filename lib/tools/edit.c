/* Splicing new bytes into a file, leaving every other byte as it was. */
#include <string.h>

#include "lib/base/fields.h"
#include "lib/tools/edit.h"
#include "lib/tools/edit_nearest.h"
#include "lib/tools/tools.h"

#define MATCHES_LISTED 8

/*
 * Matches are found in text, which is the file or, for an old_string without
 * CR, the file with each CRLF read as LF.  Both are gone through only once.
 */
struct splice {
	struct str file;
	struct str text;
	struct str wanted;
	struct str replacement;
	struct buf with_crlf; /* the replacement, for lines that end so */
	size_t in_file;       /* these two offsets are the same place */
	size_t in_text;
	size_t style_end; /* is_crlf holds up to this offset in file */
	bool is_crlf;
};

static void
edit_drop_cr(struct buf *out, struct str file)
{
	size_t at;

	while ((at = str_find(file, STR("\r\n"))) != STR_NONE) {
		buf_add(out, file.ptr, at);
		file = str_slice(file, at + 1, file.len);
	}
	buf_add_str(out, file);
}

static void
edit_add_cr(struct buf *out, struct str text)
{
	for (size_t i = 0; i < text.len; i++) {
		if (text.ptr[i] == '\n' && (i == 0 || text.ptr[i - 1] != '\r'))
			buf_add_byte(out, '\r');
		buf_add_byte(out, text.ptr[i]);
	}
}

static size_t
splice_find(const struct splice *splice, size_t from)
{
	size_t at = str_find(
	    str_slice(splice->text, from, splice->text.len), splice->wanted);

	return at == STR_NONE ? STR_NONE : from + at;
}

/* Move on to an offset in text, and return the bytes of the file passed. */
static struct str
splice_advance(struct splice *splice, size_t to)
{
	const char *file = splice->file.ptr;
	size_t from = splice->in_file;

	if (splice->text.len == splice->file.len)
		splice->in_file = splice->in_text = to;
	for (; splice->in_text < to; splice->in_text++) {
		if (file[splice->in_file++] == '\r' &&
		    splice->in_file < splice->file.len &&
		    file[splice->in_file] == '\n')
			splice->in_file++;
	}
	return str_slice(splice->file, from, splice->in_file);
}

/* Does this line end in CRLF?  An unended last line follows the one before. */
static bool
splice_in_crlf(struct splice *splice)
{
	struct str file = splice->file;
	const char *end;

	if (splice->text.len == file.len || splice->in_file < splice->style_end)
		return splice->is_crlf;
	end = memchr(
	    file.ptr + splice->in_file, '\n', file.len - splice->in_file);
	splice->style_end = end != NULL ? (size_t)(end - file.ptr) : file.len;
	if (end == NULL)
		end = memrchr(file.ptr, '\n', file.len);
	splice->is_crlf = end != NULL && end > file.ptr && end[-1] == '\r';
	return splice->is_crlf;
}

static void
edit_ambiguous(struct edit *edit, const struct splice *splice, size_t at)
{
	size_t line = edit->line, next;

	buf_add_text(
	    &edit->error, "old_string matches more than once, at lines ");
	for (size_t listed = 1;; listed++) {
		buf_printf(&edit->error, "%zu", line);
		if ((next = splice_find(splice, at + 1)) == STR_NONE)
			break;
		if (listed == MATCHES_LISTED) {
			buf_add_text(&edit->error, " and more");
			break;
		}
		buf_add_text(&edit->error, ", ");
		line += edit_count_lines(str_slice(splice->text, at, next));
		at = next;
	}
	buf_add_text(&edit->error,
	    "; include more of the lines around it, or set replace_all");
}

static void
edit_splice(struct edit *edit, struct splice *splice, bool all)
{
	size_t at = splice_find(splice, 0);

	if (at == STR_NONE) {
		buf_add_text(&edit->error, "old_string is not in the file");
		edit_nearest(&edit->error, splice->text, splice->wanted);
		return;
	}
	edit->line = 1 + edit_count_lines(str_slice(splice->text, 0, at));
	if (!all && splice_find(splice, at + 1) != STR_NONE) {
		edit_ambiguous(edit, splice, at);
		return;
	}
	while (at != STR_NONE && edit->content.len <= EDIT_FILE_MAX) {
		buf_add_str(&edit->content, splice_advance(splice, at));
		buf_add_str(&edit->content,
		    splice_in_crlf(splice) ? buf_str(&splice->with_crlf) :
					     splice->replacement);
		splice_advance(splice, at + splice->wanted.len);
		edit->replaced++;
		at = splice_find(splice, splice->in_text);
	}
	buf_add_str(&edit->content,
	    str_slice(splice->file, splice->in_file, splice->file.len));
}

static bool
edit_finish(struct edit *edit)
{
	if (edit->content.len > EDIT_FILE_MAX)
		buf_printf(&edit->error,
		    "the file would grow past the limit of %zu MiB",
		    EDIT_FILE_MAX / MIB);
	if (edit->error.len > 0)
		buf_free(&edit->content);
	return edit->error.len == 0;
}

bool
edit_write(
    struct edit *edit, const struct str *old UNUSED, struct str arguments)
{
	buf_set(&edit->content, fields_string(arguments, "content"));
	return edit_finish(edit);
}

static const char *
edit_refusal(const struct str *old, const struct splice *splice)
{
	if (old == NULL)
		return "the file does not exist; write_file creates one";
	if (splice->wanted.len == 0)
		return "old_string is empty; write_file replaces a whole file";
	if (str_equal(splice->wanted, splice->replacement))
		return "old_string and new_string are the same";
	if (edit_is_utf16(*old))
		return "the file is " EDIT_UTF16_ADVICE;
	return NULL;
}

bool
edit_replace(struct edit *edit, const struct str *old, struct str arguments)
{
	struct splice splice = {
		.wanted = fields_string(arguments, "old_string"),
		.replacement = fields_string(arguments, "new_string"),
	};
	const char *refusal = edit_refusal(old, &splice);
	struct buf plain = { 0 };

	if (refusal != NULL) {
		buf_add_text(&edit->error, refusal);
		return false;
	}
	splice.file = splice.text = *old;
	if (!str_has_byte(splice.wanted, '\r') && str_has_byte(*old, '\r')) {
		edit_drop_cr(&plain, *old);
		splice.text = buf_str(&plain);
		edit_add_cr(&splice.with_crlf, splice.replacement);
	}
	edit_splice(edit, &splice, fields_bool(arguments, "replace_all"));
	buf_free(&plain);
	buf_free(&splice.with_crlf);
	return edit_finish(edit);
}

bool
edit_apply(struct edit *edit, uint64_t tool, uint64_t target UNUSED,
    const struct str *old, struct str arguments)
{
	return (tool == TOOL_WRITE_FILE ? edit_write : edit_replace)(
	    edit, old, arguments);
}

void
edit_free(struct edit *edit)
{
	buf_free(&edit->content);
	buf_free(&edit->error);
}

/* Sixteen bytes at a time, since grep counts whole source trees. */
size_t
edit_count_lines(struct str text)
{
	typedef unsigned char lanes __attribute__((vector_size(16)));
	size_t count = 0, at = 0;

	while (text.len - at >= sizeof(lanes)) {
		lanes sums = { 0 }, block;

		for (int i = 0; i < 255 && text.len - at >= sizeof(block);
		     i++) {
			memcpy(&block, text.ptr + at, sizeof(block));
			sums -= (lanes)(block == '\n');
			at += sizeof(block);
		}
		for (size_t lane = 0; lane < sizeof(sums); lane++)
			count += sums[lane];
	}
	for (; at < text.len; at++)
		count += text.ptr[at] == '\n';
	return count;
}
