/*
 * Split a stream into events.  Every provider repeats an event's name in its
 * data, so all other fields are skipped, like comments.
 */
#include "lib/net/sse.h"

#define BOM "\xef\xbb\xbf"

static void
take_line(struct sse *sse, struct str line, sse_handler *handler, void *context)
{
	if (!sse->past_first_line && str_starts(line, BOM))
		line = str_slice(line, sizeof(BOM) - 1, line.len);
	sse->past_first_line = true;

	if (str_starts(line, "data:")) {
		buf_add_str(&sse->data,
		    str_slice(
			line, str_starts(line, "data: ") ? 6 : 5, line.len));
		buf_add_byte(&sse->data, '\n');
	} else if (line.len == 0 && sse->data.len > 0) {
		buf_truncate(&sse->data, sse->data.len - 1);
		if (sse->data.len > 0)
			handler(context, buf_str(&sse->data));
		buf_truncate(&sse->data, 0);
	}
}

static size_t
line_length(struct str text)
{
	size_t i = 0;

	while (i < text.len && text.ptr[i] != '\n' && text.ptr[i] != '\r')
		i++;
	return i;
}

bool
sse_feed(struct sse *sse, struct str rest, sse_handler *handler, void *context)
{
	while (rest.len > 0) {
		size_t length = line_length(rest);
		bool is_lf_of_crlf = sse->after_cr && rest.ptr[0] == '\n';

		if (sse->data.len + sse->line.len + length > SSE_EVENT_MAX)
			return false;
		buf_add(&sse->line, rest.ptr, length);
		sse->after_cr = length < rest.len && rest.ptr[length] == '\r';
		if (length < rest.len && !is_lf_of_crlf) {
			take_line(sse, buf_str(&sse->line), handler, context);
			buf_truncate(&sse->line, 0);
		}
		rest = str_slice(rest, length + 1, rest.len);
	}
	return true;
}

void
sse_finish(struct sse *sse, sse_handler *handler, void *context)
{
	take_line(sse, buf_str(&sse->line), handler, context);
	take_line(sse, STR(""), handler, context);
}

void
sse_free(struct sse *sse)
{
	buf_free(&sse->line);
	buf_free(&sse->data);
	*sse = (struct sse){ 0 };
}
