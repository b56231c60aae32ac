/* Read a file of instructions, by way of links only if they are harmless. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "lib/path/pathclass.h"
#include "lib/text/utf8.h"
#include "lib/tools/edit.h"
#include "tree-proc/documents.h"
#include "tree-proc/links.h"

#define LINKS_MAX 8

const char document_absent[] = "it does not exist";

/* Open the project, or the folder of skills, that holds path.  Or -1. */
static int
open_root(const struct tree *tree, struct str path, struct buf *root,
    struct buf *inner)
{
	buf_set(root, str_from(tree->setup.project));
	buf_set(inner, path);
	if (!str_starts(path, "/"))
		return openat(
		    tree->project, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	for (size_t i = 0; i < tree->conf.mount_count; i++) {
		const struct conf_mount *mount = &tree->conf.mounts[i];

		buf_set(root, str_from(mount->path));
		if (mount->skills && path_normalise(inner, buf_str(root), path))
			return open(
			    mount->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	}
	errno = EXDEV;
	return -1;
}

static const char *
cause(void)
{
	if (errno == ENOENT || errno == ENOTDIR)
		return document_absent;
	if (errno == ELOOP)
		return "it is a link, and agentd follows none there";
	if (errno == EISDIR || errno == ENXIO)
		return "it is not a regular file";
	if (errno == EXDEV)
		return "it is a link that leads out of the folders of skills; name the real folder with \"mount PATH skills\"";
	return strerror(errno);
}

const char *
document_follow(const struct tree *tree, struct buf *path)
{
	struct buf root = { 0 }, inner = { 0 }, next = { 0 }, whole = { 0 };
	bool in_project = !str_starts(buf_str(path), "/"), is_link = true;
	const char *why = NULL;

	for (int links = 0; why == NULL && is_link; links++) {
		int fd = open_root(tree, buf_str(path), &root, &inner);

		if (fd < 0) {
			why = cause();
		} else if ((is_link = links_through(&next, fd, inner.ptr))) {
			path_normalise(&inner, buf_str(&root), buf_str(&next));
			buf_truncate(&whole, 0);
			if (inner.ptr[0] != '/')
				buf_printf(&whole, "%s/", root.ptr);
			buf_add_str(&whole, buf_str(&inner));
			if (!path_normalise(path, str_from(tree->setup.project),
				buf_str(&whole)) &&
			    in_project)
				why =
				    "it is a link that leads out of the project";
			else if (links == LINKS_MAX)
				why = "it leads through too many links";
			in_project = path->ptr[0] != '/';
		}
		folder_release(fd);
	}
	buf_free(&root);
	buf_free(&inner);
	buf_free(&next);
	buf_free(&whole);
	return why;
}

bool
document_list(
    const struct tree *tree, struct str path, struct folder_list *list)
{
	struct buf root = { 0 }, inner = { 0 };
	struct folder folder = { .fd = -1 };
	int fd = open_root(tree, path, &root, &inner);
	const char *name;
	bool ok;

	buf_add_byte(&inner, '/');
	ok = fd >= 0 && folder_open_parent(&folder, fd, inner.ptr, &name) &&
	    folder_list(folder.fd, list);
	folder_close(&folder);
	folder_release(fd);
	buf_free(&root);
	buf_free(&inner);
	return ok;
}

/*
 * git's own files can hold a password, and no rule hides them.  Nor do the
 * project's rules reach the user's skills, so only Markdown is taken there.
 */
static bool
is_hidden(const struct tree *tree, struct str path)
{
	if (pathclass_in_git(path))
		return true;
	return str_starts(path, "/") ?
	    !str_ends(path, ".md") :
	    tree_may_read(tree, path) != VERDICT_PERMIT;
}

/* After a read that was whole, or else set errno. */
static const char *
check_text(bool is_whole, struct buf *text, bool *is_cut)
{
	if ((*is_cut = !is_whole) && errno != EFBIG)
		return cause();
	if (edit_is_utf16(buf_str(text)))
		return "it is in UTF-16; save it as UTF-8";
	if (str_has_byte(buf_str(text), '\0'))
		return "it holds NUL bytes, so it is binary or in UTF-16; save it as UTF-8 text";
	if (str_starts(buf_str(text), "\xef\xbb\xbf"))
		buf_consume(text, 3);
	if (*is_cut)
		buf_truncate(text, text->len - utf8_unfinished(buf_str(text)));
	return NULL;
}

const char *
document_read(const struct tree *tree, struct str path, size_t max,
    struct buf *text, bool *is_cut)
{
	struct buf real = { 0 }, root = { 0 }, inner = { 0 };
	const char *why;
	bool is_link;
	int fd;

	buf_set(&real, path);
	if ((why = document_follow(tree, &real)) == NULL) {
		is_link = !str_equal(buf_str(&real), path);
		fd = open_root(tree, buf_str(&real), &root, &inner);
		why = check_text(
		    fd >= 0 && folder_read_beneath(fd, inner.ptr, text, max),
		    text, is_cut);
		folder_release(fd);
		if (why == document_absent && is_link)
			why = "it is a link to a file that does not exist";
		else if (why != document_absent &&
		    is_hidden(tree, buf_str(&real)))
			why = is_link ?
			    "it is a link to a file that is hidden from the model" :
			    "a rule hides it from the model";
	}
	if (why != NULL)
		buf_free(text);
	buf_free(&real);
	buf_free(&root);
	buf_free(&inner);
	return why;
}

const char *
document_read_above(
    const char *path, size_t max, struct buf *text, bool *is_cut)
{
	struct buf target = { 0 };
	const char *why = document_absent;

	/* The usual link is to the file that is tried next. */
	if (!folder_read_link(AT_FDCWD, path, &target) ||
	    !str_is(buf_str(&target), "CLAUDE.md"))
		why = check_text(
		    folder_read_file(AT_FDCWD, path, text, max), text, is_cut);
	buf_free(&target);
	if (why != NULL)
		buf_free(text);
	return why;
}
