/* Send the policy process the project's instructions and configuration. */
#include <errno.h>
#include <string.h>

#include "lib/path/normal.h"
#include "tree-proc/documents.h"

#define INSTRUCTIONS_MAX (32 * KIB)
#define SKILL_MAX (64 * KIB)
#define ALL_INSTRUCTIONS_MAX (384 * KIB) /* agentd-policy's bound is lower */

/* A folder's instructions are in the first of these that can be read. */
static const char *const names[] = { "AGENTS.md", "CLAUDE.md" };

static void
report(struct tree *tree, const char *path, const char *why, size_t cut_at)
{
	if (why != NULL && why != document_absent)
		child_notice(&tree->hub, NOTICE_WARNING, "%s is not read: %s",
		    path, why);
	else if (why == NULL && cut_at > 0)
		child_notice(&tree->hub, NOTICE_WARNING,
		    "%s is cut: the model gets only its first %zu KiB", path,
		    cut_at / KIB);
}

/*
 * The folder is absolute if it is above the project, and empty for the project
 * itself.  path and text start empty, and text stays so if there is nothing.
 */
static void
read_instructions(
    struct tree *tree, struct str folder, struct buf *path, struct buf *text)
{
	bool is_above = str_starts(folder, "/"), is_cut = false;
	const char *why = document_absent;

	for (size_t i = 0; i < NITEMS(names) && why != NULL; i++) {
		buf_set(path, folder);
		folder_join(path, names[i]);
		why = is_above ? document_read_above(path->ptr,
				     INSTRUCTIONS_MAX, text, &is_cut) :
				 document_read(tree, buf_str(path),
				     INSTRUCTIONS_MAX, text, &is_cut);
		report(tree, path->ptr, why, is_cut ? INSTRUCTIONS_MAX : 0);
	}
}

static void
add_instructions(struct buf *all, struct tree *tree, struct str folder)
{
	struct buf path = { 0 }, text = { 0 };

	if (all->len < ALL_INSTRUCTIONS_MAX)
		read_instructions(tree, folder, &path, &text);
	if (str_trim(buf_str(&text)).len > 0) {
		if (all->len > 0 || strcmp(path.ptr, names[0]) != 0)
			buf_printf(all, "[From %s]\n", path.ptr);
		buf_printf(all, "%s\n", text.ptr);
	}
	buf_free(&path);
	buf_free(&text);
}

/* From the repository's top down to the folder in which the user started. */
void
documents_send_instructions(struct tree *tree)
{
	struct str start = str_from(tree->setup.folder);
	struct buf all = { 0 }, skills = { 0 };

	if (tree->setup.job == JOB_SESSION) {
		for (size_t i = 0; i < tree->above_count; i++)
			add_instructions(&all, tree, str_from(tree->above[i]));
		for (size_t end = 0; end <= start.len; end++)
			if (end == 0 || end == start.len ||
			    start.ptr[end] == '/')
				add_instructions(
				    &all, tree, str_slice(start, 0, end));
		skills_find(&skills, tree);
	}
	SEND(&tree->hub, PROC_POLICY, document,
	    .kind = DOCUMENT_PROJECT_INSTRUCTIONS, .content = buf_str(&all));
	SEND(&tree->hub, PROC_POLICY, document, .kind = DOCUMENT_SKILLS,
	    .content = buf_str(&skills));
	buf_free(&all);
	buf_free(&skills);
}

/*
 * The system prompt has the instructions down to where the user started.  Those
 * of an installed package are a stranger's.
 */
static bool
has_own_instructions(const struct tree *tree, struct str folder)
{
	struct str rest = folder, part;

	while (str_split(&rest, '/', &part))
		if (str_is(part, "node_modules") ||
		    str_is(part, "site-packages"))
			return false;
	return path_is_normal(folder) &&
	    !path_is_within(str_from(tree->setup.folder), folder);
}

static bool
is_skill_path(struct str path)
{
	return str_ends(path, "/" SKILL_FILE) &&
	    path_is_normal(str_slice(path, str_starts(path, "/"), path.len));
}

void
documents_answer(struct tree *tree, const struct imsg *message)
{
	struct str wanted = message->instructions_get.path;
	struct buf path = { 0 }, text = { 0 };
	bool is_cut = false;
	const char *why;

	if (message->instructions_get.is_skill && is_skill_path(wanted)) {
		buf_set(&path, wanted);
		why = document_read(tree, wanted, SKILL_MAX, &text, &is_cut);
		report(tree, path.ptr,
		    why == document_absent ? "it no longer exists" : why,
		    is_cut ? SKILL_MAX : 0);
	} else if (has_own_instructions(tree, wanted)) {
		read_instructions(tree, wanted, &path, &text);
	}
	SEND(&tree->hub, PROC_POLICY, instructions_found,
	    .path = buf_str(&path), .content = buf_str(&text));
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
	    ".agentd.conf: %s; make it a plain file, or remove it",
	    errno == ELOOP ? "it is a link, and agentd follows none" :
		errno == EISDIR || errno == ENXIO ? "it is not a regular file" :
						    strerror(errno));
}

void
documents_send(struct tree *tree)
{
	bool in_session = tree->setup.job == JOB_SESSION;
	struct buf conf = { 0 }, git_state = { 0 };

	read_conf(tree, &conf);
	SEND(&tree->hub, PROC_POLICY, document, .kind = DOCUMENT_PROJECT_CONF,
	    .content = buf_str(&conf));
	/*
	 * Policy answers that with the project's rules, which may hide files.
	 */
	tree->instructions_wait = in_session;
	if (!in_session)
		documents_send_instructions(tree);
	if (in_session)
		git_state_describe(&git_state, tree);
	SEND(&tree->hub, PROC_POLICY, document, .kind = DOCUMENT_GIT_STATE,
	    .content = buf_str(&git_state));
	buf_free(&conf);
	buf_free(&git_state);
}
