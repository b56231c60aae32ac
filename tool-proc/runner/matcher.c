/*
 * Finding the lines that match.  A line matches if the pattern matches it
 * alone; finders, which run over the whole text, only say which lines are worth
 * trying.
 */
#define PCRE2_CODE_UNIT_WIDTH 8

#include <pcre2.h>
#include <stdlib.h>
#include <string.h>

#include "tool-proc/runner/matcher.h"
#include "tool-proc/runner/needles.h"

#define AS_TEXT                                            \
	(PCRE2_UTF | PCRE2_UCP | PCRE2_MATCH_INVALID_UTF | \
	    PCRE2_NEVER_BACKSLASH_C)
#define STEPS_MAX 2000000
#define STACK_MAX (4 * MIB)

struct matcher {
	pcre2_code *pattern;
	pcre2_code *for_plain; /* the same, but quicker, on ASCII; or NULL */
	pcre2_code *finders[NEEDLES_MAX];
	size_t count;
	/* The finders see only ASCII and LF: try every line that has more. */
	bool plain_only;
	/* In place of finders: a match has this many such bytes in a row. */
	size_t row_length;
	bool in_row[UINT8_MAX + 1];
};

struct matching {
	const struct matcher *matcher;
	pcre2_match_data *data;
	pcre2_match_context *context;
	pcre2_jit_stack *stack;
	struct str text;
	size_t at; /* the start of a line */
	/* Each finder's next find, plus one; stale if it is not past at. */
	size_t finds[NEEDLES_MAX];
	size_t unplain; /* likewise, for the next byte that is not plain */
	bool unguided;  /* every line is tried */
};

/* How many bytes at the start are ASCII, and not CR. */
static size_t
matcher_plain_length(struct str text)
{
	typedef signed char lanes __attribute__((vector_size(16)));
	uint64_t halves[2];
	size_t at = 0;
	lanes block;

	for (; text.len - at >= sizeof(block); at += sizeof(block)) {
		memcpy(&block, text.ptr + at, sizeof(block));
		block = (block < 0) | (block == '\r');
		memcpy(halves, &block, sizeof(halves));
		if ((halves[0] | halves[1]) != 0)
			break;
	}
	while (at < text.len && (unsigned char)text.ptr[at] < 0x80 &&
	    text.ptr[at] != '\r')
		at++;
	return at;
}

/* Where there is no JIT, PCRE2 interprets the pattern. */
static pcre2_code *
matcher_code(struct str pattern, uint32_t options, struct buf *error)
{
	pcre2_compile_context *context = pcre2_compile_context_create(NULL);
	PCRE2_UCHAR message[160];
	pcre2_code *code;
	size_t offset;
	int number;

	if (context == NULL)
		fatal("out of memory");
	pcre2_set_newline(context, PCRE2_NEWLINE_LF);
	code = pcre2_compile((PCRE2_SPTR)(pattern.len > 0 ? pattern.ptr : ""),
	    pattern.len, options, &number, &offset, context);
	pcre2_compile_context_free(context);
	if (code != NULL) {
		pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
	} else if (error != NULL) {
		pcre2_get_error_message(number, message, sizeof(message));
		buf_printf(error,
		    "the pattern is not valid PCRE: %s, at byte %zu; put a "
		    "backslash before punctuation that is meant literally",
		    (const char *)message, offset);
	}
	return code;
}

/*
 * PCRE2 says which ASCII the class matches.  Any other byte may be part of it.
 */
static void
matcher_set_row(struct matcher *matcher, const struct needles *needles)
{
	pcre2_code *class = matcher_code(needles->row_class,
	    AS_TEXT | (needles->caseless ? PCRE2_CASELESS : 0), NULL);
	pcre2_match_data *data = pcre2_match_data_create(1, NULL);

	if (class != NULL && data != NULL) {
		matcher->row_length = needles->row_length;
		for (unsigned byte = 0; byte <= UINT8_MAX; byte++)
			matcher->in_row[byte] = byte >= 0x80 ||
			    (byte != '\n' &&
				pcre2_match(class,
				    &(PCRE2_UCHAR){ (PCRE2_UCHAR)byte }, 1, 0,
				    0, data, NULL) >= 0);
	}
	pcre2_match_data_free(data);
	pcre2_code_free(class);
}

struct matcher *
matcher_compile(struct str pattern, struct buf *error)
{
	pcre2_code *code = matcher_code(pattern, AS_TEXT, error);
	struct matcher *matcher;
	struct needles needles;

	if (code == NULL)
		return NULL;
	matcher = xcalloc(1, sizeof(*matcher));
	matcher->pattern = code;
	needles_find(&needles, pattern);
	for (size_t i = 0; i < needles.count; i++)
		matcher->finders[matcher->count++] =
		    matcher_code(buf_str(&needles.texts[i]),
			PCRE2_LITERAL | (needles.caseless ? PCRE2_CASELESS : 0),
			NULL);
	if (needles.row_length > 0)
		matcher_set_row(matcher, &needles);
	if (needles.context_free &&
	    matcher_plain_length(pattern) == pattern.len)
		matcher->for_plain =
		    matcher_code(pattern, PCRE2_MULTILINE, NULL);
	matcher->plain_only = needles.count == 0 && needles.row_length == 0 &&
	    matcher->for_plain != NULL;
	if (matcher->plain_only)
		matcher->finders[matcher->count++] = matcher->for_plain;
	matcher->plain_only |= needles.caseless;
	needles_free(&needles);
	return matcher;
}

void
matcher_free(struct matcher *matcher)
{
	if (matcher == NULL)
		return;
	pcre2_code_free(matcher->pattern);
	for (size_t i = 0; i < matcher->count; i++)
		if (matcher->finders[i] != matcher->for_plain)
			pcre2_code_free(matcher->finders[i]);
	pcre2_code_free(matcher->for_plain);
	free(matcher);
}

struct matching *
matching_new(const struct matcher *matcher)
{
	struct matching *matching = xcalloc(1, sizeof(*matching));

	matching->matcher = matcher;
	matching->data = pcre2_match_data_create(1, NULL);
	matching->context = pcre2_match_context_create(NULL);
	if (matching->data == NULL || matching->context == NULL)
		fatal("out of memory");
	matching->stack = pcre2_jit_stack_create(32 * KIB, STACK_MAX, NULL);
	pcre2_jit_stack_assign(matching->context, NULL, matching->stack);
	pcre2_set_match_limit(matching->context, STEPS_MAX);
	pcre2_set_heap_limit(matching->context, STACK_MAX / KIB);
	return matching;
}

void
matching_free(struct matching *matching)
{
	pcre2_match_data_free(matching->data);
	pcre2_match_context_free(matching->context);
	pcre2_jit_stack_free(matching->stack);
	free(matching);
}

void
matching_start(struct matching *matching, struct str text)
{
	matching->text = text;
	matching->at = matching->unplain = 0;
	matching->unguided = matching->matcher->count == 0;
	memset(matching->finds, 0, sizeof(matching->finds));
}

static enum matching_result
matching_try(struct matching *matching, const pcre2_code *code, struct str text,
    size_t *start)
{
	int result = pcre2_match(code, (PCRE2_SPTR)text.ptr, text.len, 0, 0,
	    matching->data, matching->context);

	if (result < 0)
		return result == PCRE2_ERROR_NOMATCH ? MATCHING_END :
						       MATCHING_TOO_SLOW;
	*start = pcre2_get_ovector_pointer(matching->data)[0];
	return MATCHING_LINE;
}

/*
 * Where the first row starts, or the end of the text.  Each place is checked
 * from its far end, so a byte that does not fit skips a whole row's length.
 */
static size_t
matcher_find_row(const struct matcher *matcher, struct str text, size_t start)
{
	size_t fitting = start, at; /* the bytes from start up to this fit */

	while (text.len - start >= matcher->row_length) {
		at = start + matcher->row_length;
		while (
		    at > fitting && matcher->in_row[(uint8_t)text.ptr[at - 1]])
			at--;
		if (at == fitting)
			return start;
		fitting = start + matcher->row_length;
		start = at;
	}
	return text.len;
}

/* A place in the first line that may match, or the end of the text. */
static size_t
matching_candidate(struct matching *matching)
{
	struct str rest =
	    str_slice(matching->text, matching->at, matching->text.len);
	size_t first = matching->text.len, start;

	if (matching->matcher->row_length > 0)
		return matcher_find_row(
		    matching->matcher, matching->text, matching->at);
	if (matching->matcher->plain_only) {
		if (matching->unplain <= matching->at)
			matching->unplain =
			    matching->at + matcher_plain_length(rest) + 1;
		first = matching->unplain - 1;
	}

	for (size_t i = 0; i < matching->matcher->count && !matching->unguided;
	     i++) {
		if (matching->finds[i] <= matching->at) {
			start = rest.len;
			matching->unguided =
			    matching_try(matching,
				matching->matcher->finders[i], rest,
				&start) == MATCHING_TOO_SLOW;
			matching->finds[i] = matching->at + start + 1;
		}
		if (matching->finds[i] - 1 < first)
			first = matching->finds[i] - 1;
	}
	return matching->unguided ? matching->at : first;
}

static const pcre2_code *
matcher_for(const struct matcher *matcher, struct str line)
{
	return matcher->for_plain != NULL &&
		matcher_plain_length(line) == line.len ?
	    matcher->for_plain :
	    matcher->pattern;
}

enum matching_result
matching_next(struct matching *matching, struct str *line, size_t *column)
{
	struct str text = matching->text;
	enum matching_result result = MATCHING_END;
	const char *before, *after;
	size_t place, end;

	while (result == MATCHING_END && matching->at < text.len) {
		place = matching_candidate(matching);
		if (place == text.len && text.ptr[place - 1] == '\n')
			break;
		before = memrchr(
		    text.ptr + matching->at, '\n', place - matching->at);
		after = memchr(text.ptr + place, '\n', text.len - place);
		end = after != NULL ? (size_t)(after - text.ptr) : text.len;
		*line = str_slice(text,
		    before != NULL ? (size_t)(before - text.ptr) + 1 :
				     matching->at,
		    end);
		if (after != NULL && str_ends(*line, "\r"))
			line->len--;
		matching->at = end + 1;
		result = matching_try(matching,
		    matcher_for(matching->matcher, *line), *line, column);
	}
	return result;
}
