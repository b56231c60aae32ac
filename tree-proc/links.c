/* Work out where a path leads, so that the rules can be applied to that. */
#include <stdlib.h>
#include <string.h>

#include "tree-proc/links.h"

bool
links_is_normal(struct str path)
{
	struct str part;

	if (path.len == 0 || str_has_byte(path, '\0') || str_ends(path, "/"))
		return false;
	while (str_split(&path, '/', &part))
		if (part.len == 0 || str_is(part, ".") || str_is(part, ".."))
			return false;
	return true;
}

bool
links_normalise(struct buf *out, const char *project, struct str path)
{
	struct str part;

	buf_set(out, str_starts(path, "/") ? STR("") : str_from(project));
	while (str_split(&path, '/', &part)) {
		const char *slash = strrchr(buf_text(out), '/');

		if (str_is(part, "..") && slash != NULL)
			buf_truncate(out, (size_t)(slash - out->ptr));
		else if (part.len > 0 && !str_is(part, ".") &&
		    !str_is(part, ".."))
			buf_printf(out, "/%.*s", STR_ARG(part));
	}
	if (!str_starts(buf_str(out), project) ||
	    buf_text(out)[strlen(project)] != '/')
		return false;
	buf_consume(out, strlen(project) + 1);
	return true;
}

bool
links_through(struct buf *out, int project, const char *path)
{
	struct buf target = { 0 };
	struct folder folder;
	const char *name, *rest;
	char *link;
	bool found;

	/* This stops at the first part that is not a folder, or at the last. */
	folder_open_parent(&folder, project, path, &name);
	folder_close(&folder);
	rest = name + strcspn(name, "/");
	link = str_dup((struct str){ path, (size_t)(rest - path) });
	found = folder_open_parent(&folder, project, link, &name) &&
	    folder_read_link(folder.fd, name, &target);
	if (found) {
		buf_truncate(out, 0);
		if (!str_starts(buf_str(&target), "/"))
			buf_add(out, link, (size_t)(name - link));
		buf_printf(out, "%s%s", buf_text(&target), rest);
	}
	folder_close(&folder);
	buf_free(&target);
	free(link);
	return found;
}
