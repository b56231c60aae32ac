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

/* The host's programs and libraries, and the generated files that they need. */
void image_add_mounts(struct mounts *);
/* Call it after every other mount has been added. */
void image_add_var_tmp(struct mounts *);
/* The root's own entries. */
void image_init(struct image *, const struct layout *);
/* Append them as a tar archive. */
void image_archive(const struct image *, struct buf *);
void image_free(struct image *);

#endif
