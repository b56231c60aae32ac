/* $PATH within a value of PATH.  This stands alone, for the runner to link. */
#include "lib/conf/conf.h"

void
conf_expand_path(struct buf *out, struct str value, struct str earlier)
{
	struct str rest = value, element;

	while (str_split(&rest, ':', &element)) {
		bool is_path =
		    str_is(element, "$PATH") || str_is(element, "${PATH}");

		buf_add_str(out, is_path ? earlier : element);
		if (element.ptr + element.len < value.ptr + value.len)
			buf_add_byte(out, ':');
	}
}
