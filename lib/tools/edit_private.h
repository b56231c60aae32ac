/* What the editors behind edit_apply() share.  Each fails by setting error. */
#ifndef LIB_TOOLS_EDIT_PRIVATE_H
#define LIB_TOOLS_EDIT_PRIVATE_H

#include "lib/tools/edit.h"
#include "lib/tools/tools.h"

/* The arguments of edit_apply(). */
struct edit_call {
	const struct tool_spec *tool;
	uint64_t target;
	const struct str *old;
	struct str arguments;
};

void edit_replace(struct edit *, const struct edit_call *);
void edit_patch(struct edit *, const struct edit_call *);

/* Fail unless the old file exists and can be edited. */
bool edit_has_text(struct edit *, const struct edit_call *, struct str path);
/* Fail if the content is too large.  False after any failure. */
bool edit_fits(struct edit *);
/*
 * The last step of each editor: where the new content has an escape in place
 * of a character of old, put the character back.  Of the model's text,
 * quoted is what it said was in the file, and written is the rest.
 */
void edit_unescape(
    struct edit *, struct str old, struct str quoted, struct str written);

#endif
