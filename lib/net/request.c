/* Check the head of an HTTP/1 request, and word a refusal. */
#include <string.h>

#include "lib/net/request.h"

#define PHRASE_MAX 400

size_t
request_head_length(struct str bytes)
{
	size_t crlf = str_find(bytes, STR("\n\r\n"));
	size_t lf = str_find(str_slice(bytes, 0, crlf), STR("\n\n"));

	/* A head with bare newlines is found too, to be refused at once. */
	if (lf != STR_NONE)
		return lf + 2;
	return crlf != STR_NONE ? crlf + 3 : 0;
}

static bool
is_all(struct str text, bool (*good)(unsigned char))
{
	for (size_t i = 0; i < text.len; i++)
		if (!good((unsigned char)text.ptr[i]))
			return false;
	return true;
}

static bool
in_method(unsigned char c)
{
	return (c >= 'A' && c <= 'Z') || c == '-';
}

static bool
in_target(unsigned char c)
{
	return c > ' ' && c != 0x7f;
}

static bool
in_name(unsigned char c)
{
	return c > ' ' && c < 0x7f && strchr("\"(),/:;<=>?@[\\]{}", c) == NULL;
}

static bool
in_value(unsigned char c)
{
	return c == '\t' || (c >= ' ' && c != 0x7f);
}

static bool
take_line(struct str *rest, struct str *line)
{
	size_t end = str_find(*rest, STR("\r\n"));

	if (end == STR_NONE)
		return false;
	*line = str_slice(*rest, 0, end);
	*rest = str_slice(*rest, end + 2, rest->len);
	return true;
}

static bool
parse_first_line(struct request *request, struct str line)
{
	if (!str_split(&line, ' ', &request->method) ||
	    !str_split(&line, ' ', &request->target))
		return false;
	request->old_version = str_is(line, "HTTP/1.0");
	return (request->old_version || str_is(line, "HTTP/1.1")) &&
	    request->method.len > 0 &&
	    request->method.len <= REQUEST_METHOD_MAX &&
	    is_all(request->method, in_method) && request->target.len > 0 &&
	    is_all(request->target, in_target);
}

const char *
request_parse(struct request *request, struct str head)
{
	struct str line;

	memset(request, 0, sizeof(*request));
	if (head.len > REQUEST_HEAD_MAX)
		return "its headers are longer than 32 KiB";
	if (!str_ends(head, "\r\n\r\n"))
		return "its lines must end in CR LF";
	head.len -= 2;
	if (!take_line(&head, &line) || !parse_first_line(request, line))
		return "its first line is not METHOD TARGET HTTP/1.1";
	request->headers = head;
	while (take_line(&head, &line)) {
		size_t colon = str_find(line, STR(":"));

		if (colon == 0 || colon == STR_NONE ||
		    !is_all(str_slice(line, 0, colon), in_name) ||
		    !is_all(line, in_value))
			return "it has a malformed header";
	}
	return NULL;
}

bool
request_next_header(struct str *rest, struct str *name, struct str *value)
{
	struct str line;

	if (!take_line(rest, &line) || !str_split(&line, ':', name))
		return false;
	*value = str_trim(line);
	return true;
}

bool
request_name_in(struct str name, const char *const *list)
{
	for (; *list != NULL; list++)
		if (str_is_nocase(name, *list))
			return true;
	return false;
}

void
request_refuse(struct buf *out, unsigned status, struct str why)
{
	/*
	 * Some clients show only the status line, so the reason is there too.
	 */
	buf_printf(out, "HTTP/1.1 %u agentd: ", status);
	for (size_t i = 0; i < why.len && i < PHRASE_MAX; i++)
		buf_add_byte(out,
		    why.ptr[i] >= ' ' && why.ptr[i] < 0x7f ? why.ptr[i] : ' ');
	/* git offers a password only when it is asked for one. */
	if (status == 401)
		buf_add_text(
		    out, "\r\nWWW-Authenticate: Basic realm=\"agentd\"");
	buf_printf(out,
	    "\r\nContent-Type: text/plain; charset=utf-8\r\n"
	    "Content-Length: %zu\r\nConnection: close\r\n\r\nagentd: ",
	    why.len + strlen("agentd: \n"));
	buf_add_str(out, why);
	buf_add_byte(out, '\n');
}
