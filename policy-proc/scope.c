/* Where a file tool may reach: the project, /tmp and the declared mounts. */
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
scope_is_within(struct str path, struct str folder)
{
	return str_equal(str_slice(path, 0, folder.len), folder) &&
	    (path.len == folder.len || path.ptr[folder.len] == '/');
}

bool
scope_normalise(struct str project, struct str path, struct buf *normal)
{
	struct buf root = { 0 }, full = { 0 };
	bool inside;

	walk(&root, project);
	/* Whoever wrote ~ meant a home folder, which is in no one's reach. */
	if (!str_starts(path, "/") && !str_is(path, "~") &&
	    !str_starts(path, "~/"))
		walk(&full, project);
	walk(&full, path);
	inside = scope_is_within(buf_str(&full), buf_str(&root));
	buf_set(normal,
	    str_slice(buf_str(&full), inside ? root.len + 1 : 0, full.len));
	if (normal->len == 0)
		buf_add_byte(normal, inside ? '.' : '/');
	buf_free(&root);
	buf_free(&full);
	return inside;
}

/*
 * The sandbox's /tmp is its own.  A project in the host's /tmp has parents
 * there too, but they are not the host's folders, so they are left out.
 */
static bool
is_in_tmp(struct str project, struct str path)
{
	struct str rest = str_slice(project, sizeof("/tmp"), project.len);
	size_t slash = str_find(rest, STR("/"));

	return scope_is_within(path, STR("/tmp")) &&
	    (!str_starts(project, "/tmp/") || slash == STR_NONE ||
		!scope_is_within(
		    path, str_slice(project, 0, sizeof("/tmp") + slash)));
}

const char *
scope_check(const struct conf *conf, struct str project, struct str path,
    bool writes, const char **root)
{
	const struct conf_mount *nearest = NULL;

	*root = NULL;
	if (!str_starts(path, "/"))
		return NULL;
	for (size_t i = 0; i < conf->mount_count; i++)
		if (scope_is_within(path, str_from(conf->mounts[i].path)) &&
		    (nearest == NULL ||
			scope_is_within(str_from(conf->mounts[i].path),
			    str_from(nearest->path))))
			nearest = &conf->mounts[i];
	if (nearest == NULL && !is_in_tmp(project, path))
		return "file tools reach only the project, /tmp and declared mounts, but a command can read system files";
	*root = nearest != NULL ? nearest->path : "/tmp";
	return writes && nearest != NULL && !nearest->writable ?
	    "it is mounted read-only" :
	    NULL;
}
