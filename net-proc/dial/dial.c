/*
 * The address guard, and the steps of one connection.  A name is looked up
 * once; the addresses that pass the guard are the very ones that are dialed.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "net-proc/dial/dial.h"
#include "net-proc/dial/no_proxy.h"
#include "net-proc/dial/race.h"
#include "net-proc/dial/tunnel.h"

#define LOOKUP_SECONDS 20
/* Behind a proxy there may be no name server, so it is not waited for. */
#define PROXIED_LOOKUP_SECONDS 2

struct call {
	const struct dialer *dialer;
	const struct dial_proxy *proxy;
	struct authority to;
	bool allow_private;
	struct buf forbidden;
	bool proxied; /* the socket leads to the workstation's proxy */
	struct dial_result result;
	dial_done *done;
	void *context;
};

/* Names that no public server answers for. */
static const char *const local_domains[] = { ".local", ".localdomain",
	".internal", ".home.arpa", ".home", ".lan", ".corp", ".intranet" };

static void
succeed(struct call *call, int fd)
{
	call->result.fd = fd;
	call->done(call->context, &call->result);
	buf_free(&call->forbidden);
	free(call);
}

PRINTF(3, 4)
static void
fail(struct call *call, int error_number, const char *format, ...)
{
	struct buf error = { 0 };
	va_list arguments;

	buf_add_text(&error, "cannot connect to ");
	authority_format(&error, &call->to);
	if (call->proxied) {
		buf_add_text(&error, " through the proxy ");
		authority_format(&error, &call->proxy->at);
	}
	buf_add_text(&error, ": ");
	va_start(arguments, format);
	buf_vprintf(&error, format, arguments);
	va_end(arguments);
	call->result.fd = -1;
	call->result.error_number = error_number;
	call->result.error = buf_text(&error);
	call->done(call->context, &call->result);
	buf_free(&error);
	buf_free(&call->forbidden);
	free(call);
}

static bool
passes(const struct call *call, const struct address *address)
{
	struct str rest = buf_str(&call->forbidden), host;
	char text[ADDRESS_TEXT];

	address_format(text, address);
	while (str_split(&rest, '\0', &host))
		if (address_hosts_are_one(host.ptr, text))
			return false;
	return call->allow_private || address_not_public(address) == NULL;
}

static void
refuse_address(struct call *call, const struct address *address)
{
	call->result.not_public = true;
	address_format(call->result.address, address);
	if (call->allow_private || address_not_public(address) == NULL)
		fail(call, EACCES, "its address, %s, is forbidden",
		    call->result.address);
	else
		fail(call, EACCES, "its address, %s, is %s, not public",
		    call->result.address, address_not_public(address));
}

static void
fail_lookup(struct call *call, int error)
{
	const char *lost = resolve_lost_file();
	const char *what = "no such host";

	if (error != ENOENT) {
		error = EAGAIN;
		what = "no answer from the name server";
	}
	if (lost == NULL)
		fail(call, error, "%s", what);
	else
		fail(call, error,
		    "%s; %s has been replaced, and is read again only by a new agentd (-r last resumes)",
		    what, lost);
}

static void
on_tunnel(void *context, int fd, unsigned status, int error)
{
	const struct call *call = context;

	if (fd >= 0)
		succeed(context, fd);
	else if (status == 0)
		fail(context, error, "%s", strerror(error));
	else if (status == 407 && call->proxy->login.len > 0)
		fail(context, EACCES,
		    "it refused the login (HTTP 407); check the user and password, and that it takes Basic authentication");
	else if (status == 407)
		fail(context, EACCES,
		    "it wants a login (HTTP 407); put USER:PASSWORD@ before the host in its URL");
	else
		fail(context, status >= 500 ? EHOSTUNREACH : EACCES,
		    "it answered CONNECT with HTTP %u", status);
}

static void
on_connected(void *context, int fd, const struct address *peer, int error)
{
	struct call *call = context;

	if (fd < 0) {
		fail(call, error, "%s", strerror(error));
	} else if (call->proxied) {
		tunnel_start(call->dialer->base, fd, &call->to,
		    buf_str(&call->proxy->login), on_tunnel, call);
	} else {
		address_format(call->result.address, peer);
		succeed(call, fd);
	}
}

static void
on_resolved(void *context, const struct resolved *answer)
{
	struct call *call = context;
	struct resolved passed = { 0 };

	for (size_t i = 0; i < answer->count; i++)
		if (call->proxied || passes(call, &answer->addresses[i]))
			passed.addresses[passed.count++] = answer->addresses[i];
	if (passed.count > 0)
		race_start(call->dialer->base, &passed,
		    call->proxied ? call->proxy->at.port : call->to.port,
		    on_connected, call);
	else if (answer->count > 0)
		refuse_address(call, &answer->addresses[0]);
	else
		fail_lookup(call, answer->error);
}

static void
dial_proxy(struct call *call)
{
	call->proxied = true;
	resolve_host(call->dialer->resolver, call->proxy->at.host,
	    LOOKUP_SECONDS, on_resolved, call);
}

static bool
is_local_name(const char *host)
{
	for (size_t i = 0; i < NITEMS(local_domains); i++)
		if (str_ends(str_from(host), local_domains[i]))
			return true;
	return strchr(host, '.') == NULL;
}

/*
 * The proxy looks the name up for itself and picks any answer, so all of ours
 * must pass.  With none, only the name's form is left to go by.
 */
static void
on_resolved_for_proxy(void *context, const struct resolved *answer)
{
	struct call *call = context;

	for (size_t i = 0; i < answer->count; i++) {
		if (!passes(call, &answer->addresses[i])) {
			refuse_address(call, &answer->addresses[i]);
			return;
		}
	}
	if (answer->count == 0 && !call->allow_private &&
	    is_local_name(call->to.host)) {
		call->result.not_public = true;
		fail(call, EACCES, "its name is local, not public");
		return;
	}
	dial_proxy(call);
}

void
dial_start(const struct dialer *dialer, const struct authority *to,
    enum conf_scheme scheme, struct dial_guard guard, dial_done *done,
    void *context)
{
	struct call *call = xcalloc(1, sizeof(*call));

	call->dialer = dialer;
	call->proxy = &dialer->proxies[scheme];
	call->to = *to;
	call->allow_private = guard.allow_private;
	buf_add_str(&call->forbidden, guard.forbidden);
	call->done = done;
	call->context = context;
	if (call->proxy->at.port == 0 || address_host_is_loopback(to->host) ||
	    no_proxy_matches(str_from(dialer->exceptions), to))
		resolve_host(dialer->resolver, to->host, LOOKUP_SECONDS,
		    on_resolved, call);
	else if (guard.allow_private && guard.forbidden.len == 0)
		dial_proxy(call);
	else
		resolve_host(dialer->resolver, to->host, PROXIED_LOOKUP_SECONDS,
		    on_resolved_for_proxy, call);
}
