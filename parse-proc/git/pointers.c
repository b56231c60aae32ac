/* git's files of one line: HEAD, and the .git of a worktree or submodule. */
#include <ctype.h>
#include <string.h>

#include "parse-proc/git/git.h"

static bool
add_after(struct buf *names, struct str line, const char *prefix)
{
	while (str_ends(line, "\n") || str_ends(line, "\r"))
		line.len--;
	if (!str_starts(line, prefix) || line.len == strlen(prefix) ||
	    line.len > GIT_PATH_MAX || str_has_byte(line, '\0'))
		return false;
	buf_add_str(names, str_slice(line, strlen(prefix), line.len));
	buf_add_byte(names, '\0');
	return true;
}

bool
git_file(struct buf *names, struct str text)
{
	return add_after(names, text, "gitdir: ");
}

static bool
is_object_name(struct str text)
{
	for (size_t i = 0; i < text.len; i++)
		if (!isxdigit((unsigned char)text.ptr[i]))
			return false;
	return text.len == 40 || text.len == 64;
}

bool
git_head(struct buf *names, struct str text)
{
	text = str_trim(text);
	/* With reftable, this stands in for a HEAD that is kept elsewhere. */
	if (str_is(text, "ref: refs/heads/.invalid"))
		return false;
	return is_object_name(text) ||
	    add_after(names, text, "ref: refs/heads/");
}
