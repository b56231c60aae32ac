/*
 * What write_file and edit_file make of a file.  Pure, so that the preview in
 * agentd-tree and the write in agentd-runner come to the same bytes.
 */
#ifndef LIB_TOOLS_EDIT_H
#define LIB_TOOLS_EDIT_H

#include "lib/base/buf.h"

/* The largest file that can be replaced or edited, before and after. */
#define EDIT_FILE_MAX (16 * MIB)

/* Zero it before use. */
struct edit {
	struct buf content; /* the new file */
	struct buf error;   /* for the model; it may quote lines of the file */
	bool removes;       /* the file is to be deleted */
	size_t replaced;    /* edit_file: how many matches */
	size_t line;        /* edit_file: where the first one is, from 1 */
};

/*
 * old is NULL if the file does not exist.  arguments is the call's list of
 * fields.  False if error is set.
 */
bool edit_write(struct edit *, const struct str *old, struct str arguments);
bool edit_replace(struct edit *, const struct str *old, struct str arguments);
/* Whichever of those the tool does, for one of the call's targets. */
bool edit_apply(struct edit *, uint64_t tool, uint64_t target,
    const struct str *old, struct str arguments);
void edit_free(struct edit *);

/*
 * Append the state of a file: its hash, or that it is absent (NULL).  A
 * target's expect is the state before the edit and then the state after it, so
 * the runner writes only the bytes that were previewed.
 */
void edit_expect(struct buf *, const struct str *file);
void edit_expect_result(struct buf *, const struct edit *);

#define EDIT_UTF16_ADVICE \
	"UTF-16 text; convert it with iconv -f UTF-16 -t UTF-8 in run_bash"
bool edit_is_utf16(struct str start_of_file);
size_t edit_count_lines(struct str); /* how many LFs */

#endif
