/* Calling the editors as the runner does. */
#ifndef TESTS_UNIT_EDIT_H
#define TESTS_UNIT_EDIT_H

#include <stdlib.h>

#include "lib/base/fields.h"
#include "lib/tools/edit.h"
#include "lib/tools/tools.h"

/* It frees the arguments. */
static inline struct edit
edit_with(const char *name, uint64_t target, const struct str *old,
    struct buf *arguments)
{
	struct edit edit = { 0 };
	uint64_t tool = 0;

	while (!str_is(str_from(tools_name(tool)), name))
		tool++;
	if (edit_apply(&edit, tool, target, old, buf_str(arguments)) !=
	    (edit.error.len == 0))
		abort();
	buf_free(arguments);
	return edit;
}

#endif
