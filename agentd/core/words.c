/*
 * The paths in a typed line.  A blank in one is quoted, or follows a backslash.
 */
#include <string.h>

#include "agentd/core/words.h"

#define MENTIONS_MAX 32
#define PATH_BYTES_MAX (4 * KIB)

static bool
is_one_of(char byte, const char *set)
{
	return byte != '\0' && strchr(set, byte) != NULL;
}

/* A quote counts only at a word's start, so that "it's" stays as it is. */
static bool
take_word(struct str *rest, struct buf *word)
{
	char quote = rest->len > 0 && is_one_of(rest->ptr[0], "\"'") ?
	    rest->ptr[0] :
	    '\0';
	size_t i = quote != '\0';

	buf_truncate(word, 0);
	for (; i < rest->len; i++) {
		if (quote != '\0' ? rest->ptr[i] == quote :
				    is_one_of(rest->ptr[i], " \t\n"))
			break;
		if (rest->ptr[i] == '\\' && quote != '\'' && i + 1 < rest->len)
			i++;
		buf_add_byte(word, rest->ptr[i]);
	}
	*rest = str_slice(*rest, i + (quote != '\0'), rest->len);
	return quote != '\0';
}

bool
words_next(struct str *rest, struct buf *word)
{
	if ((*rest = str_trim(*rest)).len == 0)
		return false;
	take_word(rest, word);
	return true;
}

struct str
words_last(struct str line)
{
	size_t start = line.len;

	while (start > 0 &&
	    (!is_one_of(line.ptr[start - 1], " \t\n") ||
		(start > 1 && line.ptr[start - 2] == '\\')))
		start--;
	return str_slice(line, start, line.len);
}

void
words_escape(struct buf *out, struct str path)
{
	for (size_t i = 0; i < path.len; i++) {
		if (is_one_of(path.ptr[i], " \\\"'"))
			buf_add_byte(out, '\\');
		buf_add_byte(out, path.ptr[i]);
	}
}

static bool
is_listed(struct str list, struct str path)
{
	struct str item;

	while (str_split(&list, '\0', &item))
		if (str_equal(item, path))
			return true;
	return false;
}

bool
words_mentions(struct str text, struct buf *paths)
{
	struct buf word = { 0 };
	size_t at, count = 0;

	while ((at = str_find(text, STR("@"))) != STR_NONE) {
		bool starts = at == 0 || is_one_of(text.ptr[at - 1], " \t\n([");
		struct str path;
		bool quoted;

		text = str_slice(text, at + 1, text.len);
		if (!starts)
			continue;
		quoted = take_word(&text, &word);
		path = buf_str(&word);
		while (!quoted && path.len > 0 &&
		    is_one_of(path.ptr[path.len - 1], ".,;:!?)]"))
			path.len--;
		if (path.len == 0 || path.len > PATH_BYTES_MAX ||
		    str_has_byte(path, '\0') || is_listed(buf_str(paths), path))
			continue;
		if (++count > MENTIONS_MAX)
			break;
		buf_add_str(paths, path);
		buf_add_byte(paths, '\0');
	}
	buf_free(&word);
	return count <= MENTIONS_MAX;
}
