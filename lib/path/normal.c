/* Paths by their spelling alone. */
#include "lib/path/normal.h"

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
path_is_within(struct str path, struct str folder)
{
	return str_equal(str_slice(path, 0, folder.len), folder) &&
	    (path.len == folder.len || path.ptr[folder.len] == '/');
}

bool
path_normalise(struct buf *normal, struct str project, struct str path)
{
	struct buf root = { 0 }, full = { 0 };
	bool inside;

	walk(&root, project);
	if (!str_starts(path, "/"))
		walk(&full, project);
	walk(&full, path);
	inside = path_is_within(buf_str(&full), buf_str(&root));
	buf_set(normal,
	    str_slice(buf_str(&full), inside ? root.len + 1 : 0, full.len));
	if (normal->len == 0)
		buf_add_byte(normal, inside ? '.' : '/');
	buf_free(&root);
	buf_free(&full);
	return inside;
}

bool
path_is_normal(struct str path)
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
path_within(const char *path, const char *folder)
{
	return str_is(STR("/"), folder) ||
	    path_is_within(str_from(path), str_from(folder));
}
