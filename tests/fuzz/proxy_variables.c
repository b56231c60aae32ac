/* Whatever no_proxy holds, Java gets options that it can split. */
#include <stdlib.h>
#include <string.h>

#include "tool-proc/runner/proxy_variables.h"

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct buf environment = { 0 };
	struct str rest, entry, last = { 0 };
	const char *hosts;

	buf_add(&environment, data, size);
	buf_printf(&environment, "%cJAVA_TOOL_OPTIONS=-Dmine%c", '\0', '\0');
	proxy_variables(&environment, 1, false);
	for (rest = buf_str(&environment); str_split(&rest, '\0', &entry);)
		if (str_starts(entry, "JAVA_TOOL_OPTIONS="))
			last = entry;
	if (last.len == 0 ||
	    (hosts = strstr(last.ptr, "-Dhttp.nonProxyHosts=")) == NULL ||
	    strcmp(hosts + strcspn(hosts, " \t\n\v\f\r\"'"), " -Dmine") != 0)
		abort();
	buf_free(&environment);
	return 0;
}
