/*
 * Patterns as in gitignore(5).  A file's patterns are chained by the byte that
 * a match must end in, so an entry is compared with only a few of them.
 */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "lib/path/ignore.h"
#include "lib/text/wild.h"

#define CHAIN_ANY 256 /* the patterns that end in a wildcard */

struct pattern {
	struct str glob;
	size_t head; /* how many bytes at each end are plain text */
	size_t tail;
	uint32_t previous; /* in its chain; an index plus one, or 0 */
	bool anchored;     /* matched against the path, not the name */
	bool folders_only;
	bool negated;
};

struct ignore {
	atomic_size_t holds;
	struct ignore *outer;
	size_t folder_len; /* with its slash */
	struct buf text;
	struct pattern *patterns;
	uint32_t count;
	uint32_t chains[CHAIN_ANY + 1];
};

static bool
is_special(char byte)
{
	return byte == '*' || byte == '?' || byte == '[' || byte == ']' ||
	    byte == '\\';
}

/* False if it can match nothing. */
static bool
pattern_parse(struct pattern *pattern, struct str glob)
{
	pattern->folders_only = str_ends(glob, "/");
	glob.len -= pattern->folders_only;
	pattern->anchored = str_has_byte(glob, '/');
	if (str_starts(glob, "/"))
		glob = str_slice(glob, 1, glob.len);
	pattern->glob = glob;
	while (pattern->head < glob.len && !is_special(glob.ptr[pattern->head]))
		pattern->head++;
	/* A slash ends the tail, since "**" can match no folder and take it. */
	while (pattern->tail < glob.len) {
		char byte = glob.ptr[glob.len - pattern->tail - 1];

		if (is_special(byte) || byte == '/')
			break;
		pattern->tail++;
	}
	return glob.len > 0 && glob.len <= WILD_PATTERN_MAX;
}

static bool
pattern_matches(const struct pattern *pattern, struct str path, struct str name,
    bool is_folder)
{
	struct str text = pattern->anchored ? path : name;
	struct str glob = pattern->glob;
	size_t head = pattern->head, tail = pattern->tail;

	if (head > text.len || tail > text.len ||
	    (pattern->folders_only && !is_folder))
		return false;
	if (head > 0 &&
	    (glob.ptr[0] != text.ptr[0] ||
		memcmp(glob.ptr, text.ptr, head) != 0))
		return false;
	if (head == glob.len)
		return text.len == head;
	if (memcmp(glob.ptr + glob.len - tail, text.ptr + text.len - tail,
		tail) != 0)
		return false;
	return pattern->anchored ? wild_match_path(glob, text) :
				   wild_match(glob, text);
}

/* A line without its carriage return, and the spaces that are not escaped. */
static struct str
line_trim(struct str line)
{
	size_t end = 0;

	line.len -= str_ends(line, "\r");
	for (size_t i = 0; i < line.len && line.ptr[i] != '\0'; i++) {
		if (line.ptr[i] == ' ')
			continue;
		i += line.ptr[i] == '\\';
		end = i + 1;
	}
	return str_slice(line, 0, end);
}

static void
ignore_add(struct ignore *ignore, struct str line)
{
	struct pattern pattern = { .negated = str_starts(line, "!") };
	size_t chain = CHAIN_ANY, count = ignore->count;

	if (str_starts(line, "#") ||
	    !pattern_parse(
		&pattern, str_slice(line, pattern.negated, line.len)))
		return;
	if (pattern.tail > 0)
		chain = (unsigned char)pattern.glob.ptr[pattern.glob.len - 1];
	if ((count & (count - 1)) == 0)
		ignore->patterns = xreallocarray(ignore->patterns,
		    count > 0 ? 2 * count : 1, sizeof(pattern));
	pattern.previous = ignore->chains[chain];
	ignore->patterns[ignore->count++] = pattern;
	ignore->chains[chain] = ignore->count;
}

struct ignore *
ignore_push(struct ignore *outer, struct str folder, struct str text)
{
	struct ignore *ignore = xcalloc(1, sizeof(*ignore));
	struct str line;

	atomic_init(&ignore->holds, 1);
	ignore->outer = ignore_hold(outer);
	ignore->folder_len = folder.len > 0 ? folder.len + 1 : 0;
	if (text.len > IGNORE_FILE_MAX) {
		/* Half a line could match more than the whole would. */
		text.len = IGNORE_FILE_MAX;
		while (text.len > 0 && text.ptr[text.len - 1] != '\n')
			text.len--;
	}
	if (str_starts(text, "\xef\xbb\xbf"))
		text = str_slice(text, 3, text.len);
	buf_add_str(&ignore->text, text);
	text = buf_str(&ignore->text);
	while (str_split(&text, '\n', &line))
		ignore_add(ignore, line_trim(line));
	return ignore;
}

struct ignore *
ignore_hold(struct ignore *ignore)
{
	if (ignore != NULL)
		atomic_fetch_add(&ignore->holds, 1);
	return ignore;
}

void
ignore_release(struct ignore *ignore)
{
	while (ignore != NULL && atomic_fetch_sub(&ignore->holds, 1) == 1) {
		struct ignore *outer = ignore->outer;

		buf_free(&ignore->text);
		free(ignore->patterns);
		free(ignore);
		ignore = outer;
	}
}

/* The last match in a chain, if it comes after best; otherwise best. */
static uint32_t
chain_search(const struct ignore *ignore, size_t chain, uint32_t best,
    struct str path, struct str name, bool is_folder)
{
	for (uint32_t i = ignore->chains[chain]; i > best;
	     i = ignore->patterns[i - 1].previous)
		if (pattern_matches(
			&ignore->patterns[i - 1], path, name, is_folder))
			return i;
	return best;
}

bool
ignore_entry(const struct ignore *ignore, struct str path, bool is_folder)
{
	struct str name = path;
	const char *slash;

	if (ignore == NULL || path.len == 0)
		return false;
	if ((slash = memrchr(path.ptr, '/', path.len)) != NULL)
		name =
		    str_slice(path, (size_t)(slash - path.ptr) + 1, path.len);
	for (; ignore != NULL; ignore = ignore->outer) {
		struct str inner =
		    str_slice(path, ignore->folder_len, path.len);
		uint32_t best;

		if (inner.len == 0)
			continue;
		best =
		    chain_search(ignore, (unsigned char)path.ptr[path.len - 1],
			0, inner, name, is_folder);
		best = chain_search(
		    ignore, CHAIN_ANY, best, inner, name, is_folder);
		if (best > 0)
			return !ignore->patterns[best - 1].negated;
	}
	return false;
}

bool
ignore_pattern_covers(struct str glob, struct str path, bool is_folder)
{
	struct pattern pattern = { 0 };
	size_t start = 0;

	/*
	 * Git matches nothing with "./name", but a rule's author means "/name".
	 */
	if (!pattern_parse(
		&pattern, str_slice(glob, str_starts(glob, "./"), glob.len)))
		return false;
	for (size_t end = 1; end <= path.len; end++) {
		if (end < path.len && path.ptr[end] != '/')
			continue;
		if (pattern_matches(&pattern, str_slice(path, 0, end),
			str_slice(path, start, end),
			is_folder || end < path.len))
			return true;
		start = end + 1;
	}
	return false;
}
