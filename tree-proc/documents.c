/* Send the policy process the project's instructions and configuration. */
#include <errno.h>
#include <string.h>

#include "lib/path/pathclass.h"
#include "lib/text/utf8.h"
#include "lib/tools/edit.h"
#include "tree-proc/links.h"
#include "tree-proc/tree.h"

#define INSTRUCTIONS "AGENTS.md"
#define INSTRUCTIONS_MAX (32 * KIB)
#define LINKS_MAX 8

static const char *
cause(void)
{
	if (errno == ELOOP)
		return "it is a link, and agentd follows none";
	if (errno == EISDIR || errno == ENXIO)
		return "it is not a regular file";
	return strerror(errno);
}

/* Replace path with the file that it leads to.  Returns why not, or NULL. */
static const char *
follow(const struct tree *tree, struct buf *path)
{
	struct buf next = { 0 };
	const char *why = NULL;

	for (int links = 0;
	     why == NULL && links_through(&next, tree->project, path->ptr);
	     links++) {
		if (links == LINKS_MAX)
			why = "it leads through too many links";
		else if (!path_normalise(path, str_from(tree->setup.project),
			     buf_str(&next)))
			why = "it is a link that leads out of the project";
		else if (pathclass_in_git(buf_str(path)) ||
		    tree_may_read(tree, buf_str(path)) != VERDICT_PERMIT)
			why =
			    "it is a link to a file that is hidden from the model";
	}
	buf_free(&next);
	return why;
}

/* Returns why the text is of no use, or NULL. */
static const char *
read_instructions(struct tree *tree, const char *path, struct buf *text)
{
	bool whole =
	    folder_read_beneath(tree->project, path, text, INSTRUCTIONS_MAX);

	if (!whole && errno == ENOENT)
		return strcmp(path, INSTRUCTIONS) == 0 ?
		    NULL :
		    "it is a link to a file that does not exist";
	if (!whole && errno != EFBIG)
		return cause();
	if (edit_is_utf16(buf_str(text)))
		return "it is in UTF-16; save it as UTF-8";
	if (str_has_byte(buf_str(text), '\0'))
		return "it holds NUL bytes, so it is binary or in UTF-16; save it as UTF-8 text";
	if (str_starts(buf_str(text), "\xef\xbb\xbf"))
		buf_consume(text, 3);
	if (!whole) {
		buf_truncate(text, text->len - utf8_unfinished(buf_str(text)));
		child_notice(&tree->hub, NOTICE_WARNING,
		    INSTRUCTIONS
		    " is cut: the model gets only its first %zu KiB",
		    INSTRUCTIONS_MAX / KIB);
	}
	return NULL;
}

void
documents_send_instructions(struct tree *tree)
{
	struct buf path = { 0 }, text = { 0 };
	const char *why;

	buf_add_text(&path, INSTRUCTIONS);
	if (tree->setup.job == JOB_SESSION &&
	    ((why = follow(tree, &path)) != NULL ||
		(why = read_instructions(tree, path.ptr, &text)) != NULL)) {
		child_notice(&tree->hub, NOTICE_WARNING,
		    INSTRUCTIONS " is not read: %s", why);
		buf_truncate(&text, 0);
	}
	SEND(&tree->hub, PROC_POLICY, document,
	    .kind = DOCUMENT_PROJECT_INSTRUCTIONS, .content = buf_str(&text));
	buf_free(&path);
	buf_free(&text);
}

/* It can only tighten the rules, so doing without it would loosen them. */
static void
read_conf(struct tree *tree, struct buf *text)
{
	if (folder_read_file(
		tree->project, ".agentd.conf", text, CONF_FILE_MAX) ||
	    errno == ENOENT)
		return;
	if (errno == EFBIG)
		fatal_status(STATUS_USAGE,
		    ".agentd.conf: it is larger than %zu KiB; shorten it",
		    CONF_FILE_MAX / KIB);
	fatal_status(STATUS_USAGE,
	    ".agentd.conf: %s; make it a plain file, or remove it", cause());
}

void
documents_send(struct tree *tree)
{
	bool in_session = tree->setup.job == JOB_SESSION;
	struct buf conf = { 0 }, git_state = { 0 };
	struct file_status status;

	read_conf(tree, &conf);
	SEND(&tree->hub, PROC_POLICY, document, .kind = DOCUMENT_PROJECT_CONF,
	    .content = buf_str(&conf));
	/* Policy answers the configuration with scan, which has the rules. */
	tree->instructions_wait = in_session &&
	    folder_status(tree->project, INSTRUCTIONS, &status) &&
	    S_ISLNK(status.mode);
	if (!tree->instructions_wait)
		documents_send_instructions(tree);
	if (in_session)
		git_state_describe(&git_state, tree);
	SEND(&tree->hub, PROC_POLICY, document, .kind = DOCUMENT_SKILLS);
	SEND(&tree->hub, PROC_POLICY, document, .kind = DOCUMENT_GIT_STATE,
	    .content = buf_str(&git_state));
	buf_free(&conf);
	buf_free(&git_state);
}
