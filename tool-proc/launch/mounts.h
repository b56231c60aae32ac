/* The table of what the sandbox sees, whichever the engine.  No I/O. */
#ifndef TOOL_LAUNCH_MOUNTS_H
#define TOOL_LAUNCH_MOUNTS_H

#include "lib/base/buf.h"

/* Of two mounts on one target, the later kind wins. */
enum mount_kind {
	MOUNT_PRIVATE, /* an empty, writable tmpfs */
	MOUNT_WRITABLE,
	MOUNT_READ_ONLY,
	MOUNT_MASK_FILE,  /* read-only; the source is an empty file */
	MOUNT_MASK_FOLDER /* an empty, read-only tmpfs */
};

struct mount {
	enum mount_kind kind;
	char *source; /* NULL for a tmpfs */
	char *target;
	enum mount_origin {
		ORIGIN_SYSTEM,
		ORIGIN_TOOLCHAIN,
		ORIGIN_DECLARED, /* by a mount statement */
		ORIGIN_SHOWN,    /* a part of the user's tree */
		ORIGIN_STATE /* a folder that agentd keeps for the sandbox */
	} origin;
};

struct mounts {
	struct mount *list;
	size_t count;
};

/* The result lasts until the next change. */
struct mount *mounts_add(
    struct mounts *, enum mount_kind, const char *source, const char *target);
/* The mount through which a path is seen, or NULL.  It lasts until a change. */
const struct mount *mounts_covering(const struct mounts *, const char *path);
/* Whether what commands find at a path is the host's own. */
bool mounts_show(const struct mounts *, const char *path);
/* Whether commands could change what the host finds at a path. */
bool mounts_writable(const struct mounts *, const char *path);
/* Put parents first, and drop whatever is overruled or lies under a mask. */
void mounts_settle(struct mounts *);
void mounts_free(struct mounts *);

#endif
