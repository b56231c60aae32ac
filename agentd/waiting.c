/* Find the work that ended sessions have left waiting. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agentd/disk.h"
#include "agentd/sessions.h"
#include "agentd/waiting.h"
#include "lib/base/io.h"
#include "lib/text/utf8.h"

#define WAITING_MAX (16 * MIB)
#define SESSIONS_NAMED 3
#define PATH_SHOWN 200

size_t
waiting_read(const struct places *places, const char *project_id,
    const char *session, struct buf *paths)
{
	char *path = xasprintf("%s/stores/%s/sessions/%s/waiting",
	    places->state, project_id, session);
	int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	free(path);
	if (fd < 0)
		return 0;
	io_read_all(fd, paths, WAITING_MAX);
	close(fd);
	return str_count_lines(buf_str(paths));
}

static void
add_mention(struct buf *out, const char *id, struct str paths, size_t count)
{
	struct str first;

	str_split(&paths, '\n', &first);
	buf_printf(out, "session %s left work waiting: %.*s", id,
	    STR_ARG(utf8_head(first, PATH_SHOWN)));
	if (count > 1)
		buf_printf(out, " and %zu more", count - 1);
	buf_printf(
	    out, "; see agentctl diff %s all, and agentctl apply %s\n", id, id);
}

void
waiting_mention(
    const struct places *places, const char *session, struct buf *out)
{
	char *folder = xasprintf("%s/sessions", places->store);
	struct buf names = { 0 }, paths = { 0 };
	struct str rest, id;
	size_t found = 0, count;

	disk_names(AT_FDCWD, folder, &names);
	for (rest = buf_str(&names); str_split(&rest, '\0', &id);) {
		buf_truncate(&paths, 0);
		count =
		    waiting_read(places, places->project_id, id.ptr, &paths);
		if (count > 0 && strcmp(id.ptr, session) != 0 &&
		    sessions_holder(places, id.ptr) == 0 &&
		    ++found <= SESSIONS_NAMED)
			add_mention(out, id.ptr, buf_str(&paths), count);
	}
	if (found > SESSIONS_NAMED)
		buf_printf(out, "%zu more did too; agentctl list shows which\n",
		    found - SESSIONS_NAMED);
	buf_free(&names);
	buf_free(&paths);
	free(folder);
}
