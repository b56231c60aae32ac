/*
 * Replacing one file in steps, so that a call can get all of its files ready
 * before it changes any: load, then prepare, then verify, then commit.
 * stage_free() takes back whatever was prepared and not committed.
 */
#ifndef TOOL_RUNNER_STAGE_H
#define TOOL_RUNNER_STAGE_H

#include <sys/stat.h>

#include "tool-proc/runner/capture.h"

#define STAGE_CHANGED "changed since this write was prepared; read it again"

struct stage {
	int project;
	struct str path;
	bool exists;
	struct stat status;  /* if it exists */
	int fd;              /* the old file, until stage_unload(); or -1 */
	struct buf old;      /* likewise */
	int folder;          /* or -1 */
	size_t folders_kept; /* path's first folders, this long, were not made
	                        here */
	char *name;
	char temporary[32]; /* the new file, in folder; empty for a deletion */
	bool lost_owner;
};

/* Each returns false with the reply failed.  The path is borrowed. */
bool stage_load(struct stage *, int project, struct str path, struct reply *);
/* The new file gets the mode and owner of source, which is still loaded. */
bool stage_prepare(struct stage *, const struct stage *source,
    struct str content, struct reply *);
bool stage_prepare_deletion(struct stage *, struct reply *);
bool stage_verify(const struct stage *, struct reply *);
bool stage_commit(struct stage *, struct reply *);

void stage_unload(struct stage *);
void stage_free(struct stage *);

#endif
