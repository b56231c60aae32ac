/* The content of large files, which Git LFS keeps beside git's own objects. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "tree-proc/git/private.h"

#define SMALL_MAX 4096 /* enough for a pointer, and for a link's target */

struct str
lfs_pointer(struct str content)
{
	size_t at = str_find(content, STR("\noid sha256:"));
	struct str id = { 0 };

	if (str_starts(content, "version https://") && at != STR_NONE) {
		at += strlen("\noid sha256:");
		id = str_slice(content, at, at + 64);
	}
	return id.len == 64 && is_id(id) ? id : STR("");
}

/* Take a line "ID TYPE SIZE". */
static bool
take_header(struct str *rest, struct str *id, bool *is_blob, uint64_t *size)
{
	struct str line, type;

	if (!str_split(rest, '\n', &line) || !str_split(&line, ' ', id))
		return false;
	*is_blob = str_split(&line, ' ', &type) && str_is(type, "blob") &&
	    str_number(line, size);
	return true;
}

bool
lfs_read_small(
    struct repo *repo, struct run run, struct str ids, struct state *blobs)
{
	struct buf small = { 0 };
	struct str rest, id;
	uint64_t size = 0;
	bool is_blob, ok;

	run.input = ids;
	ok = RUN(repo, &run, "cat-file", "--buffer", "--batch-check",
	    ids.len == 0 ? "--batch-all-objects" : NULL);
	for (rest = repo->git->output;
	     ok && take_header(&rest, &id, &is_blob, &size);)
		if (is_blob && size <= SMALL_MAX)
			buf_printf(&small, "%.*s\n", STR_ARG(id));
	run.input = buf_str(&small);
	ok = ok && RUN(repo, &run, "cat-file", "--buffer", "--batch");
	for (rest = repo->git->output;
	     ok && take_header(&rest, &id, &is_blob, &size) && is_blob;) {
		struct str content = str_slice(rest, 0, size);

		if (is_id(id) && !str_has_byte(content, '\0'))
			state_set(blobs, id, content);
		rest = str_slice(rest, size + 1, rest.len);
	}
	buf_free(&small);
	return ok;
}

/* A pointer whose object the agent never had is no fault. */
bool
lfs_keep(struct repo *repo, const char *name, int kept)
{
	struct state blobs = { 0 };
	int agent = repo_open_agent(repo);
	int objects = files_open(agent, "lfs/objects", false);
	bool ok = objects < 0 ||
	    lfs_read_small(repo,
		*ON(ON_KEPT, .folder = name, .alone = true, .slow = true),
		STR(""), &blobs);

	for (size_t i = 0; ok && i < blobs.count; i++) {
		struct str id = lfs_pointer(str_from(blobs.pairs[i].value));
		char *path;

		if (id.len == 0)
			continue;
		path = xasprintf(
		    "lfs/objects/%.2s/%.2s/%.64s", id.ptr, id.ptr + 2, id.ptr);
		if (!files_copy(agent, kept, path, COPY_LFS) && errno != ENOENT)
			ok = git_fail(repo->git, "LFS object %.12s: %s", id.ptr,
			    errno == EBADMSG ? "its content has another hash" :
					       strerror(errno));
		free(path);
	}
	state_free(&blobs);
	folder_release(objects);
	folder_release(agent);
	return ok;
}
