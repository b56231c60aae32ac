/* The variables that lead clients to the runner's listeners. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "tool-proc/runner/proxy_variables.h"

#define OWN_HOSTS "localhost,127.0.0.1,::1,0.0.0.0"

/* Returns a copy of the value, or NULL if it is not set. */
static char *
look_up(const struct buf *environment, const char *name)
{
	struct str rest = buf_str(environment), entry;
	size_t length = strlen(name);
	char *value = NULL;

	while (str_split(&rest, '\0', &entry)) {
		if (!str_starts(entry, name) || entry.len == length ||
		    entry.ptr[length] != '=')
			continue;
		free(value);
		value = str_dup(str_slice(entry, length + 1, entry.len));
	}
	return value;
}

static void
set_default(struct buf *environment, const char *name, const char *value)
{
	char *given = look_up(environment, name);

	if (given == NULL)
		buf_printf(environment, "%s=%s%c", name, value, '\0');
	free(given);
}

/* Clients differ in which spelling they read, so either stands for both. */
static void
set_both(struct buf *environment, const char *lower, const char *upper,
    const char *value)
{
	char *given = look_up(environment, lower);

	if (given == NULL)
		given = look_up(environment, upper);
	set_default(environment, lower, given != NULL ? given : value);
	set_default(environment, upper, given != NULL ? given : value);
	free(given);
}

/* Java has its own spelling of no_proxy: [::1]|a.example|*.a.example. */
static void
add_java_exceptions(struct buf *out, struct str list)
{
	const char *separator = "";
	struct str host;

	while (str_split(&list, ',', &host)) {
		host = str_trim(host);
		if (str_starts(host, "."))
			host = str_slice(host, 1, host.len);
		/* A space or a quote would keep every JVM from starting. */
		if (host.len == 0 ||
		    strcspn(host.ptr, " \t\n\v\f\r\"'") < host.len)
			continue;
		buf_printf(out, str_starts(host, "::") ? "%s[%.*s]" : "%s%.*s",
		    separator, STR_ARG(host));
		if (islower((unsigned char)host.ptr[host.len - 1]))
			buf_printf(out, "|*.%.*s", STR_ARG(host));
		separator = "|";
	}
}

/*
 * Java reads no proxy variable, but every JVM takes options from this one.
 * Gradle follows those properties, and so does Maven 3.9 once it is told to.
 * The user's own options come last, and so win.
 */
static void
set_java(struct buf *environment, unsigned port)
{
	char *given = look_up(environment, "JAVA_TOOL_OPTIONS");
	char *exceptions = look_up(environment, "no_proxy");

	buf_printf(environment,
	    "JAVA_TOOL_OPTIONS=-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=%u "
	    "-Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=%u "
	    "-Daether.connector.http.useSystemProperties=true "
	    "-Dhttp.nonProxyHosts=",
	    port, port);
	add_java_exceptions(environment, str_from(exceptions));
	if (given != NULL)
		buf_printf(environment, " %s", given);
	buf_add_byte(environment, '\0');
	free(exceptions);
	free(given);
}

void
proxy_variables(struct buf *environment, unsigned port, bool loopback)
{
	char *url = xasprintf("http://127.0.0.1:%u", port);

	set_both(environment, "http_proxy", "HTTP_PROXY", url);
	set_both(environment, "https_proxy", "HTTPS_PROXY", url);
	set_both(
	    environment, "no_proxy", "NO_PROXY", loopback ? "" : OWN_HOSTS);
	set_default(environment, "NODE_USE_ENV_PROXY", "1");
	set_java(environment, port);
	free(url);
}

void
proxy_variables_broker(struct buf *environment, unsigned port,
    struct str variable, struct str name)
{
	char *full = xasprintf("%.*s_URL", STR_ARG(variable));
	char *url = xasprintf("http://127.0.0.1:%u/%.*s", port, STR_ARG(name));

	set_default(environment, full, url);
	free(url);
	free(full);
}
