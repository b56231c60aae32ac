/*
 * Finding the lines most like a text that did not match: slide a window of as
 * many lines over the file, and count the runs of three characters that it
 * shares with the text.  White space is passed over.
 */
#include <stdlib.h>

#include "lib/text/excerpt.h"
#include "lib/text/fold.h"
#include "lib/tools/edit_nearest.h"

#define TRIGRAM_SLOTS 65536
#define LINES_SHOWN 20
#define LINE_SHOWN_MAX 240
#define ERROR_SHOWN_MAX (6 * KIB)
#define CONTEXT_LINES 2

struct tally {
	uint32_t wanted[TRIGRAM_SLOTS];
	uint32_t seen[TRIGRAM_SLOTS];
	int64_t wanted_total;
	int64_t seen_total;
	int64_t shared;
};

enum tally_step {
	TALLY_WANT,
	TALLY_ENTER,
	TALLY_LEAVE
};

static void
tally_line(struct tally *tally, struct str line, enum tally_step step)
{
	uint32_t recent = 0, slot;

	for (size_t i = 0; i < line.len; i++) {
		if ((unsigned char)line.ptr[i] <= ' ')
			continue;
		recent = (recent << 8 | (unsigned char)line.ptr[i]) & 0xffffff;
		slot = (uint32_t)(recent * UINT64_C(2654435761)) >> 16;
		if (step == TALLY_WANT) {
			tally->wanted[slot]++;
			tally->wanted_total++;
		} else if (step == TALLY_ENTER) {
			tally->shared +=
			    tally->seen[slot]++ < tally->wanted[slot];
			tally->seen_total++;
		} else {
			tally->shared -=
			    --tally->seen[slot] < tally->wanted[slot];
			tally->seen_total--;
		}
	}
}

/* What is shared counts most; of equals, the window with the least else. */
static int64_t
tally_score(const struct tally *tally)
{
	int64_t extra = tally->seen_total - tally->shared;

	if (tally->shared == 0 || tally->shared * 3 < tally->wanted_total)
		return 0;
	return tally->shared * 4 -
	    (extra < tally->wanted_total ? extra : tally->wanted_total);
}

/* The first line of the best window, from 1, or 0 if nothing is alike. */
static size_t
nearest_window(struct str text, struct str wanted, size_t *height)
{
	struct tally *tally = xcalloc(1, sizeof(*tally));
	struct str behind = text, line;
	size_t first = 1, best_first = 0;
	int64_t best = 0;

	for (*height = 0; str_split(&wanted, '\n', &line); ++*height)
		tally_line(tally, line, TALLY_WANT);
	for (size_t last = 1; str_split(&text, '\n', &line); last++) {
		tally_line(tally, line, TALLY_ENTER);
		if (last > *height && str_split(&behind, '\n', &line)) {
			tally_line(tally, line, TALLY_LEAVE);
			first++;
		}
		if (tally_score(tally) > best) {
			best = tally_score(tally);
			best_first = first;
		}
	}
	free(tally);
	return best_first;
}

static struct str
nearest_skip(struct str text, size_t lines)
{
	struct str line;

	while (lines > 0 && str_split(&text, '\n', &line))
		lines--;
	return text;
}

/* How many lines the two have in common before the first difference. */
static size_t
nearest_agreeing(struct str text, struct str wanted)
{
	struct str ours, theirs;
	size_t count = 0;

	while (str_split(&text, '\n', &ours) &&
	    str_split(&wanted, '\n', &theirs) && str_equal(ours, theirs))
		count++;
	return count;
}

static bool
has(struct str text, const char *part)
{
	return str_find(text, str_from(part)) != STR_NONE;
}

static bool
has_trailing_blank(struct str text)
{
	return has(text, " \n") || has(text, "\t\n") || has(text, " \r\n") ||
	    has(text, "\t\r\n");
}

/* Name the differences that the lines do not show. */
static void
nearest_name_unseen(struct buf *error, struct str window, struct str wanted)
{
	if (has(window, "\r") && !has(window, "\n"))
		buf_add_text(error,
		    "\nThe file's lines end in CR alone; give edit_file \\x0d for each line ending");
	if (has_trailing_blank(window) && !has_trailing_blank(wanted))
		buf_add_text(error,
		    "\nOnly the file has white space at the end of a line");
	if (has(window, "\t") != has(wanted, "\t"))
		buf_printf(error, "\nOnly %s has a tab",
		    has(window, "\t") ? "the file" : "your text");
	fold_name_missing(error, "\nOnly the file has ", window, wanted);
	fold_name_missing(error, "\nOnly your text has ", wanted, window);
}

void
edit_nearest(struct buf *error, struct str text, struct str wanted)
{
	size_t height, first = nearest_window(text, wanted, &height);
	size_t end = first + height + CONTEXT_LINES;
	struct str line, window;

	if (first == 0) {
		buf_add_text(
		    error, ", nor is anything like it; read the file again");
		return;
	}
	window = nearest_skip(text, first - 1);
	window.len -= nearest_skip(window, height).len;
	if (height > LINES_SHOWN - 2 * CONTEXT_LINES)
		first += nearest_agreeing(window, wanted);
	first = first > CONTEXT_LINES ? first - CONTEXT_LINES : 1;
	if (end > first + LINES_SHOWN)
		end = first + LINES_SHOWN;
	buf_add_text(error,
	    "; it must match exactly, white space included, and without line "
	    "numbers. The nearest lines are:");
	text = nearest_skip(text, first - 1);
	for (; first < end && error->len < ERROR_SHOWN_MAX &&
	     str_split(&text, '\n', &line);
	     first++) {
		struct str shown = excerpt_head(line, LINE_SHOWN_MAX);

		buf_printf(error, "\n%zu\t", first);
		buf_add_str(error, shown);
		if (shown.len < line.len)
			buf_add_text(error, " [...]");
	}
	nearest_name_unseen(error, window, wanted);
}
