/* Work out what write_file or edit_file would do, without doing it. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/fields.h"
#include "lib/text/diff.h"
#include "lib/text/escape.h"
#include "lib/text/utf8.h"
#include "lib/tools/edit.h"
#include "lib/tools/tools.h"
#include "tree-proc/tree.h"

#define DIFF_MAX (7 * MIB)
#define ERROR_MAX (16 * KIB)

struct preview {
	struct str path;
	bool exists;
	struct buf old;
	struct edit edit;
	struct buf diff;
	struct diff_counts counts;
};

static bool
is_plain(struct str path)
{
	struct str part;

	if (path.len == 0 || str_has_byte(path, '\0'))
		return false;
	while (str_split(&path, '/', &part))
		if (part.len == 0 || str_is(part, ".."))
			return false;
	return true;
}

static bool
refuse(struct preview *preview, const char *why)
{
	escape_line(&preview->edit.error, preview->path);
	buf_printf(&preview->edit.error, ": %s", why);
	return false;
}

/* name is the part of the path that is a link. */
static bool
refuse_link(struct preview *preview, int project, const char *name)
{
	size_t len = (size_t)(name - preview->path.ptr) + strcspn(name, "/");
	char *link = str_dup(str_slice(preview->path, 0, len));
	struct buf target = { 0 }, *error = &preview->edit.error;
	struct folder folder;

	if (folder_open_parent(&folder, project, link, &name))
		folder_read_link(folder.fd, name, &target);
	escape_line(error, str_from(link));
	buf_add_text(error, " is a link to ");
	escape_line(error, buf_str(&target));
	buf_add_text(error, ", and file tools follow no link; use its target");
	folder_close(&folder);
	buf_free(&target);
	free(link);
	return false;
}

static bool
read_old(struct preview *preview, int project)
{
	struct folder folder;
	const char *name;

	preview->exists =
	    folder_open_parent(&folder, project, preview->path.ptr, &name) &&
	    folder_read_file(folder.fd, name, &preview->old, EDIT_FILE_MAX);
	folder_close(&folder);
	if (preview->exists || errno == ENOENT)
		return true;
	switch (errno) {
	case ELOOP:
		return refuse_link(preview, project, name);
	case EISDIR:
		return refuse(preview, "it is a folder");
	case ENXIO:
		return refuse(preview, "it is not a regular file");
	case EFBIG:
		return refuse(preview,
		    "it is larger than 16 MiB; change it with a command");
	default:
		return refuse(preview, strerror(errno));
	}
}

/* A mask moves with its file when a command renames a folder above it. */
static bool
is_masked(const struct tree *tree, struct str path)
{
	bool found = false;

	for (size_t end = 1; tree->scanned && end <= path.len && !found;
	     end++) {
		struct file_status status;
		char *part;

		if (end < path.len && path.ptr[end] != '/')
			continue;
		part = str_dup(str_slice(path, 0, end));
		found = folder_status(tree->project, part, &status) &&
		    identities_have(&tree->masked, &status);
		free(part);
	}
	return found;
}

static enum verdict
may_read(const struct tree *tree, struct str path)
{
	if (is_masked(tree, path))
		return VERDICT_DENY;
	if (tree->read_filter == NULL)
		return VERDICT_PERMIT;
	return pathfilter_by_rule(tree->read_filter, path, false);
}

/* An error goes to the model, and even a failed match says something. */
static bool
apply(struct preview *preview, uint64_t tool, struct str arguments,
    enum verdict reading)
{
	struct str old = buf_str(&preview->old);
	const struct str *current = preview->exists ? &old : NULL;

	if (tool == TOOL_WRITE_FILE)
		return edit_write(&preview->edit, current, arguments);
	if (current != NULL && reading == VERDICT_DENY)
		return refuse(preview,
		    "the rules deny reading it, so it cannot be edited");
	if (edit_replace(&preview->edit, current, arguments))
		return true;
	if (current == NULL || reading == VERDICT_PERMIT)
		return false;
	buf_truncate(&preview->edit.error, 0);
	return refuse(preview, "the edit does not apply; read the file first");
}

static void
show(struct preview *preview, const char *old_is_hidden)
{
	buf_truncate(&preview->diff, 0);
	if (old_is_hidden != NULL)
		buf_printf(&preview->diff,
		    "All %zu old bytes are replaced. They are not shown: %s.\n",
		    preview->old.len, old_is_hidden);
	diff_header(&preview->diff, preview->path, preview->exists, true);
	preview->counts = diff_hunks(&preview->diff,
	    old_is_hidden != NULL ? STR("") : buf_str(&preview->old),
	    buf_str(&preview->edit.content));
}

static void
make_diff(struct preview *preview, enum verdict reading)
{
	show(preview,
	    preview->exists && reading == VERDICT_DENY ?
		"the rules deny reading them" :
		NULL);
	if (preview->diff.len > DIFF_MAX)
		show(preview, "there are too many");
	if (preview->diff.len > DIFF_MAX) {
		buf_truncate(&preview->diff, 0);
		refuse(preview,
		    "the change is too large to show; make it in parts, or with a command");
	}
}

void
preview_answer(struct tree *tree, const struct imsg *message)
{
	struct str arguments = message->preview_get.arguments, old;
	uint64_t tool = message->preview_get.tool;
	struct preview preview = { .path = fields_string(arguments, "path") };
	struct buf expect = { 0 };

	if (tool != TOOL_WRITE_FILE && tool != TOOL_EDIT_FILE)
		channel_violation(message, "not a write");
	if (!is_plain(preview.path)) {
		refuse(&preview, "it is not a file in the project");
	} else if (read_old(&preview, tree->project)) {
		enum verdict reading = may_read(tree, preview.path);

		old = buf_str(&preview.old);
		edit_expect(&expect, preview.exists ? &old : NULL);
		if (apply(&preview, tool, arguments, reading)) {
			edit_expect_result(&expect, &preview.edit);
			make_diff(&preview, reading);
		}
	}
	SEND(&tree->hub, PROC_POLICY, preview, .old_size = preview.old.len,
	    .new_size = preview.edit.content.len, .added = preview.counts.added,
	    .removed = preview.counts.removed, .diff = buf_str(&preview.diff),
	    .expect = buf_str(&expect),
	    .error = utf8_head(buf_str(&preview.edit.error), ERROR_MAX));
	buf_free(&expect);
	buf_free(&preview.old);
	buf_free(&preview.diff);
	edit_free(&preview.edit);
}
