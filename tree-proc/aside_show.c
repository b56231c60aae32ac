/* Show a file or folder that was set aside, for the user to approve. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "lib/text/escape.h"
#include "tree-proc/tree.h"

#define SHOWN_MAX (256 * KIB)
#define SHOWN_DEPTH 16

struct excerpt {
	struct buf *out;
	struct buf path;
	bool cut;
};

static void
add_heading(struct excerpt *excerpt, unsigned depth)
{
	if (depth == 0)
		return;
	if (excerpt->out->len > 0 && !str_ends(buf_str(excerpt->out), "\n"))
		buf_add_byte(excerpt->out, '\n');
	buf_add_text(excerpt->out, "==> ");
	escape_line(excerpt->out, buf_str(&excerpt->path));
	buf_add_text(excerpt->out, " <==\n");
}

/* git runs none of these, and they would crowd out what it does run. */
static bool
is_inert(struct str path)
{
	return str_ends(path, ".git/objects") || str_ends(path, ".git/index") ||
	    (str_ends(path, ".sample") &&
		str_find(path, STR(".git/hooks/")) != STR_NONE);
}

static void
add_entry(struct excerpt *excerpt, int at, const char *name, unsigned depth)
{
	struct buf *out = excerpt->out, target = { 0 };
	struct folder_list list = { 0 };
	struct folder folder;

	if (out->len >= SHOWN_MAX || depth > SHOWN_DEPTH) {
		excerpt->cut = true;
	} else if (folder_open(&folder, at, name)) {
		excerpt->cut |= !folder_list(folder.fd, &list);
		for (size_t i = 0; i < list.count; i++) {
			size_t len =
			    folder_join(&excerpt->path, list.entries[i].name);

			if (!is_inert(buf_str(&excerpt->path)))
				add_entry(excerpt, folder.fd,
				    list.entries[i].name, depth + 1);
			buf_truncate(&excerpt->path, len);
		}
		folder_list_free(&list);
		folder_close(&folder);
	} else if (folder_read_link(at, name, &target)) {
		add_heading(excerpt, depth);
		buf_add_text(out, "(a link to ");
		escape_line(out, buf_str(&target));
		buf_add_text(out, ")\n");
		buf_free(&target);
	} else {
		size_t room = SHOWN_MAX - out->len;

		add_heading(excerpt, depth);
		excerpt->cut |= !folder_read_file(at, name, out, room);
	}
}

void
aside_show_add(struct buf *out, int at, const char *name, struct str path)
{
	struct excerpt excerpt = { .out = out };

	buf_set(&excerpt.path, path);
	add_entry(&excerpt, at, name, 0);
	if (excerpt.cut)
		buf_add_text(out,
		    "\n(not all of it is shown; look at it where it is kept)\n");
	else if (out->len == 0)
		buf_add_text(out, "(empty)\n");
	buf_free(&excerpt.path);
}
