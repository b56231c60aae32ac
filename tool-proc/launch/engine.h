/* What each engine supplies to start_sandbox(). */
#ifndef TOOL_LAUNCH_ENGINE_H
#define TOOL_LAUNCH_ENGINE_H

#include "tool-proc/launch/launch.h"

/* One try at starting the sandbox with one engine. */
struct attempt {
	const struct layout *layout;
	struct str greeting; /* the runner's set-up */
	enum conf_engine engine;
	struct invocation invocation;
	struct words prefix; /* the client and its global options */
	unsigned uid;        /* within the sandbox */
	unsigned gid;
	char *container;
	char *image;
	struct buf archive; /* of "image host" */
	struct buf error;   /* the cause and the fix */
	bool unsteady;      /* the project changed meanwhile, so try again */
	bool bad_settings;  /* the error is the configuration's */
};

/* Set the error, and return false. */
bool attempt_fail(struct attempt *, const char *, ...) PRINTF(2, 3);

/* Each fills in the invocation, given a prefix that holds the program. */
bool bwrap_prepare(struct attempt *);
bool docker_prepare(struct attempt *);
bool podman_prepare(struct attempt *);

/* For Docker and Podman, in this order, with their own flags in between. */
void container_begin(struct attempt *);
void container_limit(struct attempt *, enum conf_limit);
bool container_finish(struct attempt *);
/* After a failure: true if the image was missing, and is now there. */
bool container_fetch_image(struct attempt *);
/* Append "KEY=PATH" as a field of --mount.  Pure. */
void container_quote(struct buf *, const char *key, const char *path);

#endif
