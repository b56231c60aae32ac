/* Searching one file, a window at a time. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "lib/text/excerpt.h"
#include "lib/tools/edit.h"
#include "tool-proc/runner/files.h"
#include "tool-proc/runner/grep.h"

#define READ_SIZE (128 * KIB)
#define WINDOW_MAX (8 * MIB)       /* a longer line is searched in pieces */
#define KEPT_MAX (2 * CAPTURE_MAX) /* of entries: more than a result holds */
#define SHOWN_MAX 400
#define SHOWN_BEFORE 100 /* of a long line, how much before the match */

/* The file being searched. */
struct source {
	struct str path;
	struct grep_found *found;
	size_t matches;
	size_t line;  /* the number of the line that the search has reached */
	size_t shown; /* that of the last line shown, or 0 */
	size_t after; /* lines of context still to come after that one */
};

/* mark is ':' for a match, and '-' for context. */
static void
grep_show(struct source *source, size_t number, char mark, struct str line,
    size_t column)
{
	struct buf *out = &source->found->entries;
	struct str rest = line, shown;
	size_t size = SHOWN_MAX;

	source->shown = number;
	buf_add_str(out, source->path);
	buf_printf(out, "%c%zu%c ", mark, number, mark);
	if (line.len > SHOWN_MAX && column > SHOWN_BEFORE &&
	    column <= line.len) {
		rest = excerpt_tail(line, line.len - column + SHOWN_BEFORE);
		size =
		    rest.len - (line.len - column) + SHOWN_MAX - SHOWN_BEFORE;
	}
	shown = excerpt_head(rest, size);
	buf_add_text(out, rest.len < line.len ? "[...] " : "");
	buf_add_str(out, shown);
	buf_add_text(out, shown.len < rest.len ? " [...]\n" : "\n");
}

/* Show at most count lines of text as context.  Returns how many it showed. */
static size_t
grep_show_context(
    struct source *source, struct str text, size_t number, size_t count)
{
	struct str line;
	size_t shown = 0;

	while (shown < count && str_split(&text, '\n', &line))
		grep_show(source, number + shown++, '-',
		    str_slice(line, 0, line.len - str_ends(line, "\r")), 0);
	return shown;
}

/* The last lines of text, which is whole lines.  *count is lowered to fit. */
static struct str
last_lines(struct str text, size_t *count)
{
	size_t start = text.len, wanted = *count;
	const char *end;

	for (*count = 0; *count < wanted && start > 0; (*count)++) {
		end = memrchr(text.ptr, '\n', start - 1);
		start = end != NULL ? (size_t)(end - text.ptr) + 1 : 0;
	}
	return str_slice(text, start, text.len);
}

void
grep_add_name(struct grep_found *found, struct str path)
{
	found->files++;
	found->count++;
	buf_add_byte(&found->entries, '\0');
	buf_add_str(&found->entries, path);
	buf_add_byte(&found->entries, '\n');
}

/* before is the lines of the window that come before the matching one. */
static void
grep_add_match(const struct grep_options *options, struct source *source,
    struct str before, struct str line, size_t column)
{
	struct grep_found *found = source->found;
	size_t unshown = source->line - source->shown - 1;
	size_t count = unshown < options->context ? unshown : options->context;

	found->files += source->matches++ == 0;
	source->after = 0;
	if (++found->count > options->limit || found->entries.len > KEPT_MAX)
		return;
	buf_add_byte(&found->entries, '\0');
	before = last_lines(before, &count);
	if (options->context > 0 && (source->shown == 0 || count < unshown))
		buf_add_text(&found->entries, GREP_SEPARATOR);
	grep_show_context(source, before, source->line - count, count);
	grep_show(source, source->line, ':', line, column);
	source->after = options->context;
}

static bool
grep_wants_more(const struct grep *grep, const struct source *source)
{
	return source->found->count <= GREP_COUNT_MAX &&
	    !(grep->options.files_only && source->matches > 0);
}

/*
 * Search text from an offset; what is before that was searched earlier, and is
 * there as context.  False if the pattern is too slow.
 */
static bool
grep_lines(struct grep *grep, struct source *source, struct str text,
    size_t from, bool last)
{
	enum matching_result result = MATCHING_END;
	size_t counted = from, column, start;
	struct str line;

	matching_start(grep->matching, str_slice(text, from, text.len));
	while (grep_wants_more(grep, source) &&
	    (result = matching_next(grep->matching, &line, &column)) ==
		MATCHING_LINE) {
		start = (size_t)(line.ptr - text.ptr);
		grep_show_context(source, str_slice(text, from, start),
		    source->shown + 1, source->after);
		source->line +=
		    edit_count_lines(str_slice(text, counted, start));
		counted = start;
		from = start + line.len;
		from += from < text.len && text.ptr[from] == '\r' ? 2 : 1;
		if (grep->options.files_only) {
			source->matches++;
			grep_add_name(source->found, source->path);
		} else {
			grep_add_match(&grep->options, source,
			    str_slice(text, 0, start), line, column);
		}
	}
	source->after -= grep_show_context(source,
	    str_slice(text, from, text.len), source->shown + 1, source->after);
	if (!last)
		source->line +=
		    edit_count_lines(str_slice(text, counted, text.len));
	return result != MATCHING_TOO_SLOW;
}

/* Drop the searched bytes, less those that are context.  Returns their size. */
static size_t
grep_slide(struct grep *grep, struct source *source, size_t searched)
{
	struct str text = str_slice(buf_str(&grep->window), 0, searched);
	size_t count = grep->options.context;
	size_t kept = last_lines(text, &count).len;

	/* There is no context across a line so long that it comes in pieces. */
	if (kept >= WINDOW_MAX)
		kept = source->after = 0;
	buf_consume(&grep->window, searched - kept);
	return kept;
}

/* pread fails on a FIFO that has taken the file's place since it was listed. */
enum grep_result
grep_descriptor(
    struct grep *grep, int fd, struct str path, struct grep_found *found)
{
	struct source *source = &(struct source){ path, found, .line = 1 };
	struct buf *window = &grep->window;
	bool last = false;
	const char *end;
	char *fresh;
	size_t from = 0, whole;
	ssize_t n;

	buf_truncate(window, 0);
	for (off_t at = 0; !last && grep_wants_more(grep, source); at += n) {
		fresh = buf_reserve(window, READ_SIZE);
		if ((n = pread(fd, fresh, READ_SIZE, at)) == -1)
			return GREP_UNREADABLE;
		if (memchr(fresh, '\0', (size_t)n) != NULL)
			return GREP_BINARY;
		last = (size_t)n < READ_SIZE;
		buf_commit(window, (size_t)n);
		if (at == 0 && str_starts(buf_str(window), EDIT_BOM))
			buf_consume(window, strlen(EDIT_BOM));
		end = memrchr(
		    fresh, '\n', (size_t)(window->ptr + window->len - fresh));
		if (last || (end == NULL && window->len - from >= WINDOW_MAX))
			whole = window->len;
		else
			whole = end != NULL ? (size_t)(end - window->ptr) + 1 :
					      from;
		if (!grep_lines(grep, source,
			(struct str){ window->ptr, whole }, from, last))
			return GREP_TOO_SLOW;
		if (!last && whole > from)
			from = grep_slide(grep, source, whole);
	}
	return GREP_SEARCHED;
}

enum grep_result
grep_file(struct grep *grep, int folder, const char *name, struct str path,
    struct grep_found *found)
{
	int fd = openat(folder, name,
	    O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	enum grep_result result;

	if (fd == -1)
		return GREP_UNREADABLE;
	result = grep_descriptor(grep, fd, path, found);
	close(fd);
	return result;
}
