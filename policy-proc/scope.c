/* Keeping a file tool's path within the project. */
#include "policy-proc/scope.h"

/* Walk from the folder in *out, which is empty for the root. */
static void
walk(struct buf *out, struct str path)
{
	struct str part;

	while (str_split(&path, '/', &part)) {
		if (str_is(part, "..")) {
			size_t len = out->len;

			while (len > 0 && out->ptr[--len] != '/')
				continue;
			buf_truncate(out, len);
		} else if (part.len > 0 && !str_is(part, ".")) {
			buf_add_byte(out, '/');
			buf_add_str(out, part);
		}
	}
}

bool
scope_path(struct str project, struct str path, struct buf *normal)
{
	struct buf root = { 0 }, full = { 0 };

	walk(&root, project);
	if (!str_starts(path, "/"))
		walk(&full, project);
	walk(&full, path);

	struct str rest = str_slice(buf_str(&full), root.len, full.len);
	/* A leading ~ means the home folder to whoever wrote it. */
	bool inside = !str_is(path, "~") && !str_starts(path, "~/") &&
	    str_equal(str_slice(buf_str(&full), 0, root.len), buf_str(&root)) &&
	    (rest.len == 0 || rest.ptr[0] == '/');

	if (inside)
		buf_set(normal,
		    rest.len == 0 ? STR(".") : str_slice(rest, 1, rest.len));
	buf_free(&root);
	buf_free(&full);
	return inside;
}
