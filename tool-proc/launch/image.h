/* "image host": an almost empty root, on which the host's /usr is mounted. */
#ifndef TOOL_LAUNCH_IMAGE_H
#define TOOL_LAUNCH_IMAGE_H

#include "tool-proc/launch/layout.h"

#define IMAGE_ENTRIES_MAX 24
#define IMAGE_VAR_TMP "/var/tmp"

enum image_type {
	IMAGE_FOLDER,
	IMAGE_LINK,
	IMAGE_FILE
};

struct image_entry {
	enum image_type type;
	const char *path; /* absolute */
	char *content;    /* or a link's target */
};

struct image {
	struct image_entry entries[IMAGE_ENTRIES_MAX];
	size_t count;
};

/*
 * The host's programs and libraries, and the little of /etc that they need.
 * Call it after the project, the home and the declared mounts have been added.
 */
void image_add_mounts(struct mounts *);
/* The root's own entries, for a sandbox whose user has these ids. */
void image_init(
    struct image *, const struct layout *, unsigned uid, unsigned gid);
/* Append them as a tar archive. */
void image_archive(const struct image *, struct buf *);
void image_free(struct image *);

#endif
