/* Lay out a file or folder that was set aside, for the user to judge. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "lib/text/escape.h"
#include "tree-proc/tree.h"

#define ASIDE_SHOW_MAX (256 * KIB)
#define ASIDE_SHOW_DEPTH 16

struct aside_show {
	struct buf *out;
	struct buf path;
	bool cut;
};

static void
add_heading(struct aside_show *aside_show, unsigned depth)
{
	if (depth == 0)
		return;
	if (aside_show->out->len > 0 &&
	    !str_ends(buf_str(aside_show->out), "\n"))
		buf_add_byte(aside_show->out, '\n');
	buf_add_text(aside_show->out, "==> ");
	escape_line(aside_show->out, buf_str(&aside_show->path));
	buf_add_text(aside_show->out, " <==\n");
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
add_entry(
    struct aside_show *aside_show, int at, const char *name, unsigned depth)
{
	struct buf *out = aside_show->out, target = { 0 };
	struct folder_list list = { 0 };
	struct folder folder;

	if (out->len >= ASIDE_SHOW_MAX || depth > ASIDE_SHOW_DEPTH) {
		aside_show->cut = true;
	} else if (folder_open(&folder, at, name)) {
		aside_show->cut |= !folder_list(folder.fd, &list);
		for (size_t i = 0; i < list.count; i++) {
			size_t len = folder_join(
			    &aside_show->path, list.entries[i].name);

			if (!is_inert(buf_str(&aside_show->path)))
				add_entry(aside_show, folder.fd,
				    list.entries[i].name, depth + 1);
			buf_truncate(&aside_show->path, len);
		}
		folder_list_free(&list);
		folder_close(&folder);
	} else if (folder_read_link(at, name, &target)) {
		add_heading(aside_show, depth);
		buf_add_text(out, "(a link to ");
		escape_line(out, buf_str(&target));
		buf_add_text(out, ")\n");
		buf_free(&target);
	} else {
		size_t room = ASIDE_SHOW_MAX - out->len;

		add_heading(aside_show, depth);
		aside_show->cut |= !folder_read_file(at, name, out, room);
	}
}

void
aside_show_add(struct buf *out, int at, const char *name, struct str path)
{
	struct aside_show aside_show = { .out = out };

	buf_set(&aside_show.path, path);
	add_entry(&aside_show, at, name, 0);
	if (aside_show.cut)
		buf_add_text(out,
		    "\n(not all of it is shown; look at it where it is kept)\n");
	else if (out->len == 0)
		buf_add_text(out, "(empty)\n");
	buf_free(&aside_show.path);
}
