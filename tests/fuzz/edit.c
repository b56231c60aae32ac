/* old_string, new_string and the file, with \1 between them. */
#include <stdlib.h>

#include "lib/text/fold.h"
#include "tests/unit/edit.h"

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

static void
add_without_cr(struct buf *out, struct str text)
{
	for (size_t i = 0; i < text.len; i++) {
		if (text.ptr[i] != '\r')
			buf_add_byte(out, text.ptr[i]);
	}
}

/* The plainest way to do it, with CRLF read as LF unless old has a CR. */
static size_t
replace_slowly(struct buf *out, struct str file, struct str old, struct str new)
{
	bool exact = str_has_byte(old, '\r');
	size_t count = 0, at, i;

	while (file.len > 0) {
		for (at = i = 0; i < old.len && at < file.len; at++, i++) {
			at += !exact &&
			    str_starts(str_slice(file, at, file.len), "\r\n");
			if (file.ptr[at] != old.ptr[i])
				break;
		}
		count += i == old.len;
		buf_add_str(out, i == old.len ? new : str_slice(file, 0, 1));
		file = str_slice(file, i == old.len ? at : 1, file.len);
	}
	return count;
}

static void
check(const struct edit *edit, struct str file, struct str old, struct str new)
{
	struct buf expected = { 0 }, ours = { 0 }, theirs = { 0 };

	size_t count = replace_slowly(&expected, file, old, new);

	/*
	 * A remark tells of a look-alike that matched, or an escape put back.
	 */
	if (count == 0 || edit->remarks.len > 0) {
		fold_text(&ours, file);
		fold_text(&theirs, old);
		if (str_find(buf_str(&ours), buf_str(&theirs)) == STR_NONE &&
		    count == 0)
			abort();
		goto done;
	}
	if (count != edit->replaced)
		abort();
	/* Only the line ends of the lines replaced may differ. */
	if ((!(str_has_byte(old, '\n') || str_has_byte(new, '\n')) ||
		!str_has_byte(file, '\r')) &&
	    !str_equal(buf_str(&expected), buf_str(&edit->content)))
		abort();
	add_without_cr(&ours, buf_str(&edit->content));
	add_without_cr(&theirs, buf_str(&expected));
	if (!str_equal(buf_str(&ours), buf_str(&theirs)))
		abort();
done:
	buf_free(&expected);
	buf_free(&ours);
	buf_free(&theirs);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct str file = { (const char *)data, size }, old = { 0 },
		   new = { 0 };

	str_split(&file, '\1', &old);
	str_split(&file, '\1', &new);
	for (int all = 0; all <= 1; all++) {
		struct buf arguments = { 0 };
		struct edit edit;

		fields_add_string(&arguments, "old_string", old);
		fields_add_string(&arguments, "new_string", new);
		fields_add_bool(&arguments, "replace_all", all);
		edit = edit_with("edit_file", 0, &file, &arguments);
		if (edit.error.len == 0)
			check(&edit, file, old, new);
		else if (edit.error.len > 8 * KIB)
			abort();
		edit_free(&edit);
	}
	return 0;
}
