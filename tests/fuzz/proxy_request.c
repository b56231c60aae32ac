/*
 * Requests to the sandbox's proxy, and the workstation's answers and settings.
 */
#include <stdlib.h>

#include "lib/net/request.h"
#include "net-proc/dial/no_proxy.h"
#include "net-proc/dial/tunnel.h"
#include "tool-proc/runner/proxy_request.h"

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct str bytes = { (const char *)data, size };
	struct str head = str_slice(bytes, 0, request_head_length(bytes));
	struct proxy_request request;
	struct authority again;
	struct buf out = { 0 };

	/* agentd-tool must accept the host, and the origin get one head. */
	if (proxy_request_parse(&request, &out, head) == NULL &&
	    (authority_set(
		 &again, str_from(request.to.host), request.to.port) != NULL ||
		!authority_equal(&again, &request.to) ||
		request_head_length(buf_str(&out)) != out.len))
		abort();
	request_refuse(&out, 403, bytes);
	if (tunnel_status(bytes) > 999)
		abort();
	no_proxy_matches(bytes, &(struct authority){ "a.example.test", 443 });
	no_proxy_matches(bytes, &(struct authority){ "10.1.2.3", 80 });
	/* No login can add a line to the request. */
	buf_truncate(&out, 0);
	tunnel_login(&out, bytes);
	if (str_count_lines(buf_str(&out)) != 1)
		abort();
	buf_free(&out);
	return 0;
}
