/* The table of what the sandbox sees, whichever the engine. */
#include <stdlib.h>
#include <string.h>

#include "tool-proc/launch/mounts.h"
#include "tool-proc/launch/path.h"

struct mount *
mounts_add(struct mounts *mounts, enum mount_kind kind, const char *source,
    const char *target)
{
	struct mount mount = { kind, source != NULL ? xstrdup(source) : NULL,
		xstrdup(target), ORIGIN_SYSTEM };

	mounts->list =
	    xreallocarray(mounts->list, mounts->count + 1, sizeof(mount));
	mounts->list[mounts->count] = mount;
	return &mounts->list[mounts->count++];
}

const struct mount *
mounts_covering(const struct mounts *mounts, const char *path)
{
	const struct mount *best = NULL;

	for (size_t i = 0; i < mounts->count; i++) {
		const struct mount *mount = &mounts->list[i];
		int deeper;

		if (!path_within(path, mount->target))
			continue;
		deeper = best == NULL ? 1 : strcmp(mount->target, best->target);
		if (deeper > 0 || (deeper == 0 && mount->kind > best->kind))
			best = mount;
	}
	return best;
}

bool
mounts_show(const struct mounts *mounts, const char *path)
{
	const struct mount *mount = mounts_covering(mounts, path);

	return mount != NULL && mount->origin != ORIGIN_STATE &&
	    (mount->kind == MOUNT_READ_ONLY || mount->kind == MOUNT_WRITABLE);
}

bool
mounts_writable(const struct mounts *mounts, const char *path)
{
	for (size_t i = 0; i < mounts->count; i++)
		if (mounts->list[i].kind == MOUNT_WRITABLE &&
		    path_within(path, mounts->list[i].source))
			return true;
	return false;
}

/* A slash sorts first, so that a folder's contents come right after it. */
static int
rank(char byte)
{
	return byte == '\0' ? 0 : byte == '/' ? 1 : (unsigned char)byte + 1;
}

static int
compare(const void *left, const void *right)
{
	const struct mount *a = left, *b = right;
	size_t i = 0;

	while (a->target[i] != '\0' && a->target[i] == b->target[i])
		i++;
	if (a->target[i] != b->target[i])
		return rank(a->target[i]) - rank(b->target[i]);
	return (int)b->kind - (int)a->kind;
}

static bool
overrules(const struct mount *earlier, const struct mount *mount)
{
	if (earlier->kind >= MOUNT_MASK_FILE)
		return path_within(mount->target, earlier->target);
	return strcmp(mount->target, earlier->target) == 0;
}

void
mounts_settle(struct mounts *mounts)
{
	size_t kept = 0;

	if (mounts->count == 0)
		return;
	qsort(mounts->list, mounts->count, sizeof(*mounts->list), compare);
	for (size_t i = 0; i < mounts->count; i++) {
		struct mount mount = mounts->list[i];

		if (kept > 0 && overrules(&mounts->list[kept - 1], &mount)) {
			free(mount.source);
			free(mount.target);
		} else {
			mounts->list[kept++] = mount;
		}
	}
	mounts->count = kept;
}

void
mounts_free(struct mounts *mounts)
{
	for (size_t i = 0; i < mounts->count; i++) {
		free(mounts->list[i].source);
		free(mounts->list[i].target);
	}
	free(mounts->list);
	*mounts = (struct mounts){ 0 };
}
