/* A strict reader of unified diffs, to check what lib/diff writes. */
#ifndef TESTS_APPLY_H
#define TESTS_APPLY_H

#include "lib/base/buf.h"

/* "-3,2" or "+7": how many lines come before the range, and are in it. */
static inline bool
apply_range(struct str *header, uint64_t *before, uint64_t *count)
{
	struct str range, start;

	*count = 1;
	if (!str_split(header, ' ', &range) ||
	    !str_split(&range, ',', &start) ||
	    !str_number(str_slice(start, 1, start.len), before) ||
	    (range.len > 0 && !str_number(range, count)))
		return false;
	*before -= *count > 0;
	return true;
}

static inline bool
apply_take(struct str *text, struct str line, uint64_t *taken)
{
	bool there = str_equal(str_slice(*text, 0, line.len), line);

	*text = str_slice(*text, line.len, text->len);
	++*taken;
	return there;
}

static inline bool
apply_gives(struct str old, struct str hunks, struct str new)
{
	uint64_t x = 0, y = 0, old_end = 0, new_end = 0, old_at, new_at;
	struct str line;

	while (str_split(&hunks, '\n', &line)) {
		struct str text = { line.ptr + 1, line.len };

		if (str_starts(line, "@@ ")) {
			line = str_slice(line, 3, line.len);
			if (x != old_end || y != new_end ||
			    !apply_range(&line, &old_at, &old_end) ||
			    !apply_range(&line, &new_at, &new_end))
				return false;
			for (; x < old_at && str_split(&old, '\n', &text); x++)
				if (!apply_take(&new,
					(struct str){ text.ptr, text.len + 1 },
					&y))
					return false;
			if (x != old_at || y != new_at)
				return false;
			old_end += x;
			new_end += y;
			continue;
		}
		if (str_starts(hunks, "\\") &&
		    str_split(&hunks, '\n', &(struct str){ 0 }))
			text.len--;
		if ((line.ptr[0] != '+' && !apply_take(&old, text, &x)) ||
		    (line.ptr[0] != '-' && !apply_take(&new, text, &y)))
			return false;
	}
	return x == old_end && y == new_end && str_equal(old, new);
}

#endif
