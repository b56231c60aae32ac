/* Searching one file, a window at a time. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "lib/text/excerpt.h"
#include "lib/tools/edit.h"
#include "tool-proc/runner/files.h"
#include "tool-proc/runner/grep.h"

#define READ_SIZE (128 * KIB)
#define WINDOW_MAX (8 * MIB) /* a longer line is searched in pieces */
#define SHOWN_MAX 400
#define SHOWN_BEFORE 100 /* of a long line, how much before the match */

struct source {
	struct str path;
	size_t line; /* the number of the window's first line */
	struct buf *out;
};

static void
grep_show(const struct source *source, struct str line, size_t column)
{
	struct buf *out = source->out;
	struct str rest = line, shown;
	size_t size = SHOWN_MAX;

	buf_add_str(out, source->path);
	buf_printf(out, ":%zu: ", source->line);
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

/* False if the pattern is too slow. */
static bool
grep_lines(struct grep *grep, struct source *source, struct str text, bool last)
{
	enum matching_result result = MATCHING_END;
	size_t counted = 0, column, start;
	struct str line;

	matching_start(grep->matching, text);
	while (source->out->len <= GREP_OUTPUT_MAX &&
	    (result = matching_next(grep->matching, &line, &column)) ==
		MATCHING_LINE) {
		start = (size_t)(line.ptr - text.ptr);
		source->line +=
		    edit_count_lines(str_slice(text, counted, start));
		counted = start;
		grep_show(source, line, column);
	}
	if (!last)
		source->line +=
		    edit_count_lines(str_slice(text, counted, text.len));
	return result != MATCHING_TOO_SLOW;
}

/* pread fails on a FIFO that has taken the file's place since it was listed. */
static enum grep_result
grep_descriptor(struct grep *grep, int fd, struct source *source)
{
	struct buf *window = &grep->window;
	bool last = false;
	const char *end;
	char *fresh;
	size_t whole;
	ssize_t n;

	buf_truncate(window, 0);
	for (off_t at = 0; !last && source->out->len <= GREP_OUTPUT_MAX;
	     at += n) {
		fresh = buf_reserve(window, READ_SIZE);
		if ((n = pread(fd, fresh, READ_SIZE, at)) == -1)
			return GREP_UNREADABLE;
		if (memchr(fresh, '\0', (size_t)n) != NULL)
			return GREP_BINARY;
		last = (size_t)n < READ_SIZE;
		buf_commit(window, (size_t)n);
		if (at == 0 && str_starts(buf_str(window), FILES_BOM))
			buf_consume(window, strlen(FILES_BOM));
		end = memrchr(
		    fresh, '\n', (size_t)(window->ptr + window->len - fresh));
		if (last || (end == NULL && window->len >= WINDOW_MAX))
			whole = window->len;
		else
			whole =
			    end != NULL ? (size_t)(end - window->ptr) + 1 : 0;
		if (!grep_lines(
			grep, source, (struct str){ window->ptr, whole }, last))
			return GREP_TOO_SLOW;
		if (whole > 0)
			buf_consume(window, whole);
	}
	return GREP_SEARCHED;
}

enum grep_result
grep_file(struct grep *grep, int folder, const char *name, struct str path,
    struct buf *out)
{
	int fd = openat(folder, name,
	    O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct source source = { path, 1, out };
	enum grep_result result;

	if (fd == -1)
		return GREP_UNREADABLE;
	result = grep_descriptor(grep, fd, &source);
	close(fd);
	return result;
}
