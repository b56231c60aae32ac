/* Showing the model what it probably meant, when old_string is not found. */
#ifndef LIB_TOOLS_EDIT_NEAREST_H
#define LIB_TOOLS_EDIT_NEAREST_H

#include "lib/base/buf.h"

/* Finish the error with the lines of text most like wanted.  Linear time. */
void edit_nearest(struct buf *error, struct str text, struct str wanted);

#endif
