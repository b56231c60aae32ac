/*
 * What the tools that write make of a file.  Pure, so that the preview in
 * agentd-diff and the write in agentd-runner come to the same bytes.
 */
#ifndef LIB_TOOLS_EDIT_H
#define LIB_TOOLS_EDIT_H

#include "lib/base/buf.h"

/* The largest file that can be replaced or edited, before and after. */
#define EDIT_FILE_MAX (16 * MIB)

#define EDIT_BOM "\xef\xbb\xbf"

/* Zero it before use. */
struct edit {
	struct buf content; /* the new file */
	struct buf error;   /* for the model; it may quote lines of the file */
	struct buf remarks; /* for the model, one on each line */
	bool removes;       /* the file is to be deleted */
	size_t replaced;    /* how many matches or hunks; 0 for a whole file */
	size_t line;        /* where the first one is, from 1 */
};

/*
 * Work out one of a call's targets.  old is the content of the target's source,
 * or NULL if that does not exist.  False if error is set.
 */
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
