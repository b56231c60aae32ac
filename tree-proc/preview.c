/*
 * Show what a call would do to one file, without doing it.  agentd-diff works
 * out the new content.  The diff is printed here, from that content, and expect
 * holds its hash, so the runner writes what was shown or nothing.
 */
#include <errno.h>
#include <string.h>

#include "lib/text/escape.h"
#include "tree-proc/links.h"
#include "tree-proc/tree.h"

#define DIFF_MAX (7 * MIB)

struct file {
	struct str path;
	bool exists;
	struct buf bytes;
};

struct preview {
	struct tree *tree;
	int root;            /* the workspace; or with none, the project */
	struct file old;     /* what is at the target's path now */
	struct file moved;   /* the source, if it is another file */
	struct file *source; /* one of those two */
	bool removes;
	struct str moves_to; /* if another target is made from this one */

	struct edit edit;
	struct buf diff, expect, link;
	struct diff_counts counts;
};

static bool
refuse(struct preview *preview, const struct file *file, const char *why)
{
	buf_truncate(&preview->edit.error, 0);
	escape_line(
	    &preview->edit.error, str_slice(file->path, 0, FOLDER_PATH_MAX));
	buf_printf(&preview->edit.error, ": %s", why);
	return false;
}

/* A source is a target too, and its own preview reports its link. */
static bool
refuse_link(struct preview *preview, const struct file *file)
{
	links_through(&preview->link, preview->root, file->path.ptr);
	refuse(preview, file, "it leads through a link to ");
	escape_line(&preview->edit.error, buf_str(&preview->link));
	buf_add_text(&preview->edit.error,
	    preview->removes ? "; delete or move a link with a command" :
			       "; use that path");
	if (file != &preview->old)
		buf_truncate(&preview->link, 0);
	return false;
}

static bool
read_file(struct preview *preview, struct file *file)
{
	if (!path_is_normal(file->path))
		return refuse(preview, file,
		    str_is(file->path, ".") ?
			"it is a folder" :
			"it is not a file in the project");
	file->exists = folder_read_beneath(
	    preview->root, file->path.ptr, &file->bytes, EDIT_FILE_MAX);
	if (file->exists || errno == ENOENT)
		return true;
	switch (errno) {
	case ELOOP:
		return refuse_link(preview, file);
	case EISDIR:
		return refuse(preview, file, "it is a folder");
	case ENXIO:
		return refuse(preview, file, "it is not a regular file");
	case EFBIG:
		return refuse(preview, file,
		    "it is larger than 16 MiB; change it with a command");
	default:
		return refuse(preview, file, strerror(errno));
	}
}

/*
 * Only the workspace is read, so the helper sees no hidden file of the user's.
 */
static bool
apply(struct preview *preview, const struct imsg *message)
{
	struct tree *tree = preview->tree;
	const struct file *source = preview->source;
	const char *fault;

	fault = helpers_edit(&tree->diff,
	    IMSG(edit_apply, .tool = message->preview_get.tool,
		.target = message->preview_get.target, .exists = source->exists,
		.old = buf_str(&source->bytes),
		.arguments = message->preview_get.arguments),
	    &preview->edit);
	if (fault != NULL) {
		refuse(preview, &preview->old, "the change cannot be shown: ");
		buf_printf(&preview->edit.error,
		    "agentd-diff %s, so file tools cannot write until agentd is restarted",
		    fault);
	}
	return preview->edit.error.len == 0;
}

/*
 * Append the diff from a file to new, which is at path; or with no path, gone.
 */
static void
add_diff(struct preview *preview, const struct file *file, struct str path,
    struct str new, bool with_old)
{
	struct str old = buf_str(&file->bytes);
	struct diff_counts counts;

	if (file->exists && !with_old) {
		buf_printf(&preview->diff,
		    "All %zu old bytes are %s. They are not shown: there are too many.\n",
		    old.len, path.len > 0 ? "replaced" : "deleted");
		old = STR("");
	}
	diff_header(&preview->diff, file->exists ? file->path : STR(""), path);
	counts = helpers_diff(&preview->tree->diff, &preview->diff, old, new);
	preview->counts.added += counts.added;
	preview->counts.removed += counts.removed;
}

/* A move's changed lines are shown once, with the target that it makes. */
static void
show(struct preview *preview, bool with_old)
{
	const struct file *old = &preview->old;

	buf_truncate(&preview->diff, 0);
	preview->counts = (struct diff_counts){ 0 };
	if (preview->edit.removes && preview->moves_to.len > 0) {
		diff_name(&preview->diff, "", old->path);
		buf_add_text(&preview->diff, " is moved to ");
		diff_name(&preview->diff, "", preview->moves_to);
		buf_add_byte(&preview->diff, '\n');
		return;
	}
	if (preview->edit.removes || (preview->source != old && old->exists))
		add_diff(preview, old, STR(""), STR(""), with_old);
	if (!preview->edit.removes)
		add_diff(preview, preview->source, old->path,
		    buf_str(&preview->edit.content), with_old);
}

static void
make(struct preview *preview, const struct imsg *message)
{
	struct str old = buf_str(&preview->old.bytes);

	if ((preview->source != &preview->old &&
		!read_file(preview, preview->source)) ||
	    !apply(preview, message))
		return;
	show(preview, true);
	if (preview->diff.len > DIFF_MAX)
		show(preview, false);
	if (preview->diff.len > DIFF_MAX) {
		buf_truncate(&preview->diff, 0);
		refuse(preview, &preview->old,
		    "the change is too large to show; make it in parts, or with a command");
		return;
	}
	edit_expect(&preview->expect, preview->old.exists ? &old : NULL);
	edit_expect_result(&preview->expect, &preview->edit);
}

void
preview_answer(struct tree *tree, const struct imsg *message)
{
	struct preview preview = { .tree = tree,
		.root = tree->setup.job == JOB_SESSION ? tree->workspace.root :
							 tree->project,
		.old.path = message->preview_get.path,
		.moved.path = message->preview_get.source,
		.source = &preview.old,
		.removes = message->preview_get.removes != 0,
		.moves_to = message->preview_get.moves_to };
	bool size_only = message->preview_get.size_only != 0;

	if (!size_only && !str_equal(preview.moved.path, preview.old.path))
		preview.source = &preview.moved;
	if (read_file(&preview, &preview.old) && !size_only)
		make(&preview, message);
	SEND(&tree->hub, PROC_POLICY, preview,
	    .old_size = preview.old.bytes.len,
	    .new_size = preview.edit.content.len, .added = preview.counts.added,
	    .removed = preview.counts.removed, .removes = preview.edit.removes,
	    .diff = buf_str(&preview.diff), .expect = buf_str(&preview.expect),
	    .error = buf_str(&preview.edit.error),
	    .link = buf_str(&preview.link));
	buf_free(&preview.old.bytes);
	buf_free(&preview.moved.bytes);
	buf_free(&preview.edit.content);
	buf_free(&preview.edit.error);
	buf_free(&preview.diff);
	buf_free(&preview.expect);
	buf_free(&preview.link);
}
