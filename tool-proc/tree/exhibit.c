/* Lay out a file or folder that was set aside, for the user to judge. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "lib/escape.h"
#include "tool-proc/tree/tree.h"

#define EXHIBIT_MAX (256 * KIB)
#define EXHIBIT_DEPTH 16

struct exhibit {
	struct buf *out;
	struct buf path;
	bool cut;
};

static void
add_heading(struct exhibit *exhibit, unsigned depth)
{
	if (depth == 0)
		return;
	if (exhibit->out->len > 0 && !str_ends(buf_str(exhibit->out), "\n"))
		buf_add_byte(exhibit->out, '\n');
	buf_add_text(exhibit->out, "==> ");
	escape_line(exhibit->out, buf_str(&exhibit->path));
	buf_add_text(exhibit->out, " <==\n");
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
add_entry(struct exhibit *exhibit, int at, const char *name, unsigned depth)
{
	struct buf *out = exhibit->out, target = { 0 };
	struct folder_list list = { 0 };
	struct folder folder;

	if (out->len >= EXHIBIT_MAX || depth > EXHIBIT_DEPTH) {
		exhibit->cut = true;
	} else if (folder_open(&folder, at, name)) {
		exhibit->cut |= !folder_list(folder.fd, &list);
		for (size_t i = 0; i < list.count; i++) {
			size_t len =
			    folder_join(&exhibit->path, list.entries[i].name);

			if (!is_inert(buf_str(&exhibit->path)))
				add_entry(exhibit, folder.fd,
				    list.entries[i].name, depth + 1);
			buf_truncate(&exhibit->path, len);
		}
		folder_list_free(&list);
		folder_close(&folder);
	} else if (folder_read_link(at, name, &target)) {
		add_heading(exhibit, depth);
		buf_add_text(out, "(a link to ");
		escape_line(out, buf_str(&target));
		buf_add_text(out, ")\n");
		buf_free(&target);
	} else {
		size_t room = EXHIBIT_MAX - out->len;

		add_heading(exhibit, depth);
		exhibit->cut |= !folder_read_file(at, name, out, room);
	}
}

void
exhibit_add(struct buf *out, int at, const char *name, struct str path)
{
	struct exhibit exhibit = { .out = out };

	buf_set(&exhibit.path, path);
	add_entry(&exhibit, at, name, 0);
	if (exhibit.cut)
		buf_add_text(out,
		    "\n(not all of it is shown; look at it where it is kept)\n");
	else if (out->len == 0)
		buf_add_text(out, "(empty)\n");
	buf_free(&exhibit.path);
}
