/*
 * Undo a request's framing.  libcurl frames the content anew, so the upstream
 * never sees the client's own lengths or trailers.
 */
#include <ctype.h>
#include <stdlib.h>

#include "net-proc/broker/body.h"

#define SIZE_DIGITS_MAX 15

static enum body_state
after_size(struct body *body, struct str line)
{
	size_t digits = 0;

	while (digits < line.len && isxdigit((unsigned char)line.ptr[digits]))
		digits++;
	if (digits == 0 || digits > SIZE_DIGITS_MAX ||
	    (digits < line.len && line.ptr[digits] != ';'))
		return BODY_BAD;
	/* A semicolon or the line's CR stops it. */
	body->left = strtoull(line.ptr, NULL, 16);
	return body->left > 0 ? BODY_CHUNK : BODY_TRAILER;
}

/* False if the line is not all there. */
static bool
take_line(struct body *body, struct str *input)
{
	size_t end = str_find(str_slice(*input, 0, BODY_LINE_MAX), STR("\r\n"));
	struct str line = str_slice(*input, 0, end);

	if (end == STR_NONE) {
		if (input->len >= BODY_LINE_MAX)
			body->state = BODY_BAD;
		return false;
	}
	*input = str_slice(*input, end + 2, input->len);
	if (body->state == BODY_SIZE)
		body->state = after_size(body, line);
	else if (body->state == BODY_CHUNK_END)
		body->state = line.len == 0 ? BODY_SIZE : BODY_BAD;
	else if (line.len == 0)
		body->state = BODY_NONE;
	return true;
}

struct str
body_take(struct body *body, struct str *input, size_t max)
{
	struct str content;

	while (body->state != BODY_WHOLE && body->state != BODY_CHUNK)
		if (body->state == BODY_NONE || body->state == BODY_BAD ||
		    !take_line(body, input))
			return STR("");
	content =
	    str_slice(*input, 0, body->left < max ? (size_t)body->left : max);
	*input = str_slice(*input, content.len, input->len);
	body->left -= content.len;
	if (body->left == 0)
		body->state =
		    body->state == BODY_WHOLE ? BODY_NONE : BODY_CHUNK_END;
	return content;
}
