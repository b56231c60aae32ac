/*
 * Read a request to the proxy.  A plain one becomes a connection of its own to
 * the origin, so no later request on it can reach another host.
 */
#include <string.h>

#include "lib/net/request.h"
#include "tool-proc/runner/proxy_request.h"

static const char *const dropped[] = { "Host", "Connection", "Keep-Alive",
	"Proxy-Connection", "Proxy-Authorization", "Upgrade", NULL };

static void
add_head(struct buf *out, const struct request *request, struct str host,
    struct str path)
{
	struct str rest = request->headers, name, value;

	buf_printf(out, "%.*s %s%.*s HTTP/1.%d\r\nHost: %.*s\r\n",
	    STR_ARG(request->method), str_starts(path, "/") ? "" : "/",
	    STR_ARG(path), !request->old_version, STR_ARG(host));
	while (request_next_header(&rest, &name, &value))
		if (!request_name_in(name, dropped))
			buf_printf(out, "%.*s: %.*s\r\n", STR_ARG(name),
			    STR_ARG(value));
	buf_add_text(out, "Connection: close\r\n\r\n");
}

const char *
proxy_request_parse(
    struct proxy_request *result, struct buf *forward, struct str head)
{
	const size_t scheme = strlen("http://");
	struct request request;
	struct str target, host;
	const char *error = request_parse(&request, head);
	size_t end = scheme;

	if (error != NULL)
		return error;
	target = request.target;
	result->tunnel = str_is(request.method, "CONNECT");
	if (result->tunnel)
		return authority_parse(&result->to, target, 0);
	if (!str_is_nocase(str_slice(target, 0, scheme), "http://"))
		return "a proxy takes CONNECT host:port, or a whole http:// URL";
	while (end < target.len && strchr("/?#", target.ptr[end]) == NULL)
		end++;
	host = str_slice(target, scheme, end);
	if ((error = authority_parse(&result->to, host, 80)) != NULL)
		return error;
	/* The path goes on untouched: it may be signed, and decides nothing. */
	add_head(forward, &request, host, str_slice(target, end, target.len));
	return NULL;
}
