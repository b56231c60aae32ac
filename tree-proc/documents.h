/*
 * Instructions and skills.  They come from the user's own files, never from the
 * workspace, so nothing that is held can instruct the model.
 */
#ifndef TREE_DOCUMENTS_H
#define TREE_DOCUMENTS_H

#include "tree-proc/tree.h"

#define SKILL_FILE "SKILL.md"

/*
 * document_files.c.  A path is normal: relative in the project, or absolute in
 * a folder of the user's skills.  Failure returns why, which is document_absent
 * if nothing is there.
 */
extern const char document_absent[];
/* Replace path with the one that it leads to. */
const char *document_follow(const struct tree *, struct buf *path);
/* Of a path that has been followed. */
bool document_list(const struct tree *, struct str path, struct folder_list *);
/* Fill an empty buf, without any byte order mark.  Past max bytes it is cut. */
const char *document_read(const struct tree *, struct str path, size_t max,
    struct buf *text, bool *is_cut);
/* Likewise for a file above the project, which must not be a link. */
const char *document_read_above(
    const char *path, size_t max, struct buf *text, bool *is_cut);

/* skills.c: append the catalogue that llm-proc/skills.h describes. */
void skills_find(struct buf *, struct tree *);

/* documents.c: answer instructions_get. */
void documents_answer(struct tree *, const struct imsg *);

#endif
