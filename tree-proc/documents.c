/* Send the policy process the project's instructions and configuration. */
#include <errno.h>
#include <string.h>

#include "lib/text/utf8.h"
#include "tree-proc/tree.h"

#define INSTRUCTIONS_MAX (32 * KIB)

static const char *
cause(void)
{
	if (errno == ELOOP)
		return "it is a link, and agentd follows none";
	if (errno == EISDIR || errno == ENXIO)
		return "it is not a regular file";
	return strerror(errno);
}

static void
read_instructions(struct tree *tree, struct buf *text)
{
	if (folder_read_file(
		tree->project, "AGENTS.md", text, INSTRUCTIONS_MAX) ||
	    errno == ENOENT)
		return;
	if (errno == EFBIG) {
		buf_truncate(text, text->len - utf8_unfinished(buf_str(text)));
		child_notice(&tree->hub, NOTICE_WARNING,
		    "AGENTS.md is cut: the model gets only its first %zu KiB",
		    INSTRUCTIONS_MAX / KIB);
	} else {
		child_notice(&tree->hub, NOTICE_WARNING,
		    "AGENTS.md is not read: %s", cause());
		buf_truncate(text, 0);
	}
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
	struct buf instructions = { 0 }, conf = { 0 };

	read_conf(tree, &conf);
	if (tree->setup.job == JOB_SESSION)
		read_instructions(tree, &instructions);
	SEND(&tree->hub, PROC_POLICY, document,
	    .kind = DOCUMENT_PROJECT_INSTRUCTIONS,
	    .content = buf_str(&instructions));
	SEND(&tree->hub, PROC_POLICY, document, .kind = DOCUMENT_PROJECT_CONF,
	    .content = buf_str(&conf));
	SEND(&tree->hub, PROC_POLICY, document, .kind = DOCUMENT_GIT_STATE);
	buf_free(&instructions);
	buf_free(&conf);
}
