/* Work out where a path leads, so that the rules can be applied to that. */
#include <stdlib.h>
#include <string.h>

#include "tree-proc/links.h"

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
