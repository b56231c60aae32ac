/* What the sandbox is to hold, worked out once for every engine. */
#ifndef TOOL_LAUNCH_LAYOUT_H
#define TOOL_LAUNCH_LAYOUT_H

#include "imsg/child.h"
#include "lib/conf/conf.h"
#include "tool-proc/launch/mounts.h"

#define LAYOUT_HOSTNAME "sandbox"
#define LAYOUT_SYSTEM_PATH \
	"/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
/* Holds the toolchains that are a single file. */
#define LAYOUT_PROGRAMS "/run/agentd/bin"
/* Holds the user's harmless git settings, for a repository made inside. */
#define LAYOUT_GIT_SETTINGS "/run/agentd/git"
/* Of agentd-tree's.  They keep the engine's argv within the kernel's limit. */
#define LAYOUT_SHOWN_MAX 64
#define LAYOUT_OBJECTS_MAX 256

struct streams;

struct layout {
	struct hub *hub;
	const struct conf *conf;
	const struct setup *setup;
	const char *home; /* private, at the path of the user's own */
	char *user;
	char *empty; /* the file that masks others */
	struct mounts mounts;
	size_t shown_count, objects_count;
	/* The caller may set these before layout_finish(). */
	enum conf_access access; /* to the project */
	char *workspace;         /* the host's path of it */
};

void layout_init(
    struct layout *, struct hub *, const struct conf *, const struct setup *);
/* Take a workspace_mount message.  Its path is untrusted. */
void layout_add_mount(struct layout *, const struct imsg *);
/* Keep a real path read-only, if a declared writable mount holds it. */
void layout_protect(struct layout *, const char *path);
/* Add the workspace of this number, and make the mount points. */
void layout_finish(struct layout *, uint64_t workspace);

/* One of the host's variables that are meant for the engine, or NULL. */
const char *layout_variable(const struct layout *, const char *name);
/* A limit, or 0 for none. */
uint64_t layout_limit(const struct layout *, enum conf_limit);
/* The size of a private tmpfs, or 0 for the kernel's default. */
uint64_t layout_tmpfs_size(const struct layout *, const char *target);
/* Append the frame of the runner's set-up, with the variables of commands. */
void layout_runner_setup(
    const struct layout *, const struct streams *, struct buf *);

#endif
