/* Lay out text: lines, paragraphs, indents and marks. */
#include "parse-proc/html/writer.h"

#define INDENT_MAX 40

void
writer_break(struct writer *writer, unsigned breaks)
{
	if (breaks > writer->breaks && !writer->joined)
		writer->breaks = breaks;
}

/* Write whatever was waiting for text. */
static void
begin_text(struct writer *writer)
{
	if (writer->breaks > 0 || !writer->started) {
		if (writer->started)
			buf_add(writer->out, "\n\n", writer->breaks);
		buf_add_str(writer->out,
		    buf_str(writer->bullet.len > 0 ? &writer->bullet :
						     &writer->indent));
	} else if (writer->space) {
		buf_add_byte(writer->out, ' ');
	}
	buf_add_str(writer->out, buf_str(&writer->opening));
	buf_truncate(&writer->opening, 0);
	buf_truncate(&writer->bullet, 0);
	writer->breaks = 0;
	writer->space = false;
	writer->started = true;
	writer->joined = false;
}

static bool
is_space(char c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

void
writer_words(struct writer *writer, struct str text)
{
	for (size_t at = 0, end; at < text.len; at = end + 1) {
		for (end = at; end < text.len && !is_space(text.ptr[end]);
		     end++)
			continue;
		if (end > at) {
			begin_text(writer);
			buf_add_str(writer->out, str_slice(text, at, end));
		}
		if (end < text.len)
			writer->space = true;
	}
}

void
writer_verbatim(struct writer *writer, struct str text)
{
	struct str line;

	for (bool first = true; str_split(&text, '\n', &line); first = false) {
		if (!first && line.len == 0) {
			buf_add_byte(writer->out, '\n');
			continue;
		}
		if (!first)
			writer->breaks = 1;
		begin_text(writer);
		buf_add_str(writer->out, line);
	}
}

size_t
writer_open(struct writer *writer, const char *mark)
{
	size_t before = writer->opening.len;

	buf_add_text(&writer->opening, mark);
	return before;
}

void
writer_close(struct writer *writer, size_t opened, const char *mark)
{
	if (writer->opening.len > opened)
		buf_truncate(&writer->opening, opened);
	else
		buf_add_text(writer->out, mark);
}

size_t
writer_indent(struct writer *writer, const char *first, const char *others)
{
	size_t before = writer->indent.len;

	if (before < INDENT_MAX) {
		if (writer->bullet.len == 0)
			buf_add_str(&writer->bullet, buf_str(&writer->indent));
		buf_add_text(&writer->bullet, first);
		buf_add_text(&writer->indent, others);
	}
	return before;
}

void
writer_outdent(struct writer *writer, size_t indented)
{
	buf_truncate(&writer->indent, indented);
	if (writer->bullet.len > indented)
		buf_truncate(&writer->bullet, indented);
}

void
writer_free(struct writer *writer)
{
	buf_free(&writer->indent);
	buf_free(&writer->bullet);
	buf_free(&writer->opening);
}
