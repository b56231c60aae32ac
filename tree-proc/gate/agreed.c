/* Update, save and load the agreed listing. */
#include <stdlib.h>

#include "lib/path/normal.h"
#include "tree-proc/gate/agreed.h"
#include "tree-proc/index.h"

#define FORMAT "agentd workspace 1\n"

void
agreed_add(
    struct agreed *agreed, const char *path, uint64_t user, uint64_t agent)
{
	PATH_APPEND(
	    agreed, (struct agreement){ str_dup(str_from(path)), user, agent });
}

void
agreed_update(struct agreed *agreed, struct agreed *updates)
{
	struct agreed rest = *agreed, merged = { .is_dirty = true };

	if (updates->count == 0)
		return;
	merged.room = agreed->count + updates->count;
	merged.each = xreallocarray(NULL, merged.room, sizeof(*merged.each));
	for (size_t i = 0; i < updates->count; i++) {
		struct agreement update = updates->each[i];
		struct str path = str_from(update.path);

		for (size_t n = PATH_SEARCH(&rest, path); n > 0; n--) {
			merged.each[merged.count++] = *rest.each++;
			rest.count--;
		}
		if (rest.count > 0 && path_order(rest.each->path, path) == 0) {
			free(rest.each++->path);
			rest.count--;
		}
		if (update.user != 0 || update.agent != 0)
			merged.each[merged.count++] = update;
		else
			free(update.path);
	}
	for (size_t i = 0; i < rest.count; i++)
		merged.each[merged.count++] = rest.each[i];
	free(agreed->each);
	free(updates->each);
	*agreed = merged;
	*updates = (struct agreed){ 0 };
}

void
agreed_free(struct agreed *agreed)
{
	for (size_t i = 0; i < agreed->count; i++)
		free(agreed->each[i].path);
	free(agreed->each);
	*agreed = (struct agreed){ 0 };
}

void
agreed_encode(struct buf *out, const struct agreed *agreed)
{
	buf_add_text(out, FORMAT);
	for (size_t i = 0; i < agreed->count; i++) {
		buf_add_counted(out, str_from(agreed->each[i].path));
		buf_add_uint(out, agreed->each[i].user, 8);
		buf_add_uint(out, agreed->each[i].agent, 8);
	}
	seal_add(out, 0);
}

bool
agreed_decode(struct agreed *agreed, struct str bytes)
{
	struct cursor cursor = { .rest = bytes };

	cursor.failed = !seal_check(&cursor.rest) ||
	    !str_is(cursor_bytes(&cursor, sizeof(FORMAT) - 1), FORMAT);
	while (cursor.rest.len > 0 && !cursor.failed) {
		struct str path = cursor_counted(&cursor);
		uint64_t user = cursor_uint(&cursor, 8);
		uint64_t agent = cursor_uint(&cursor, 8);

		if (cursor.failed || !path_is_normal(path) ||
		    (agreed->count > 0 &&
			path_order(
			    agreed->each[agreed->count - 1].path, path) >= 0))
			cursor.failed = true;
		else
			agreed_add(agreed, path.ptr, user, agent);
	}
	if (cursor.failed)
		agreed_free(agreed);
	return !cursor.failed;
}
