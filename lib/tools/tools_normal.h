/* Putting a call's arguments into their normal form.  For tools_check(). */
#ifndef LIB_TOOLS_TOOLS_NORMAL_H
#define LIB_TOOLS_TOOLS_NORMAL_H

#include "lib/base/fields.h"
#include "lib/tools/tools.h"

/* Append the normal form of a well-formed list.  It may still be invalid. */
void tools_normalise(struct buf *, const struct tool_spec *, struct str list);

/* The argument of that name, in the call or in an item of its list; or NULL. */
const struct tool_argument *tools_argument(
    const struct tool_spec *, struct str name, bool is_item);
enum field_type tools_field_type(const struct tool_argument *);

#endif
