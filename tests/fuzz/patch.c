/* A patch, \1, and the file that each of its targets is applied to. */
#include "lib/tools/patch.h"
#include "tests/unit/edit.h"

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

/* Without a "-" line, an update keeps every byte of the file, in order. */
static void
check_kept(struct str file, struct str result)
{
	size_t at = 0;

	for (size_t i = 0; i < result.len && at < file.len; i++)
		at += result.ptr[i] == file.ptr[at];
	if (at < file.len)
		abort();
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct str file = { (const char *)data, size }, input = { 0 };
	struct tool_target targets[TOOL_TARGETS_MAX];
	struct buf error = { 0 };
	size_t count;

	str_split(&file, '\1', &input);
	count = patch_targets(input, targets, &error);
	if ((count == 0) != (error.len > 0))
		abort();
	for (size_t i = 0; i <= count && i < 4; i++) {
		struct buf arguments = { 0 };
		struct edit edit;

		fields_add_string(&arguments, "input", input);
		edit = edit_with("apply_patch", i, &file, &arguments);
		if (edit.error.len > 8 * KIB ||
		    (i == count && edit.error.len == 0))
			abort();
		if (edit.error.len == 0 && !edit.removes && targets[i].quotes &&
		    str_find(input, STR("\n-")) == STR_NONE)
			check_kept(file, buf_str(&edit.content));
		edit_free(&edit);
	}
	buf_free(&error);
	return 0;
}
