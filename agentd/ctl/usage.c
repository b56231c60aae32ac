/* What the state folder takes on disk, by kind. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "agentd/ctl/ctl.h"
#include "agentd/disk.h"
#include "agentd/home.h"

typedef uint64_t measurer(int folder);

static uint64_t
sum(int at, const char *path, measurer *measure)
{
	int folder = openat(at, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct buf names = { 0 };
	struct str rest, name;
	uint64_t total = 0;

	if (folder < 0)
		return 0;
	disk_names(folder, ".", &names);
	for (rest = buf_str(&names); str_split(&rest, '\0', &name);) {
		int fd = openat(folder, name.ptr,
		    O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

		if (fd >= 0) {
			total += measure(fd);
			close(fd);
		}
	}
	buf_free(&names);
	close(folder);
	return total;
}

static uint64_t
whole(int folder)
{
	return disk_measure(folder, ".");
}

/* agentd-tree keeps the figure, since a workspace is slow to measure. */
static uint64_t
workspace(int folder)
{
	return disk_read_number(folder, "size");
}

static uint64_t
workspaces(int folder)
{
	return sum(folder, ".", workspace);
}

void
ctl_disk_usage(const struct ctl *ctl, struct buf *out)
{
	static const struct {
		const char *folder;
		const char *label;
		measurer *measure; /* of each folder in it */
	} kinds[] = {
		{ "workspaces", "workspaces", workspaces },
		{ "homes", "homes", home_size },
		{ "mcp", "MCP servers", whole },
		{ "stores", "undo", whole },
		{ "sessions", "logs", whole },
	};

	for (size_t i = 0; i < NITEMS(kinds); i++) {
		char *path =
		    xasprintf("%s/%s", ctl->places.state, kinds[i].folder);
		uint64_t size = sum(AT_FDCWD, path, kinds[i].measure);

		free(path);
		if (size == 0)
			continue;
		buf_add_text(out, out->len == 0 ? "disk in use: " : ", ");
		buf_printf(out, "%s ", kinds[i].label);
		disk_format(out, size);
	}
}
