/*
 * Check a request and rebuild it.  Nothing of the client's framing, host or
 * authentication goes on, nor anything that would make the upstream act on
 * another method or path than the one decided.
 */
#include <sodium.h>
#include <string.h>

#include "lib/net/request.h"
#include "net-proc/broker/use.h"

static const char *const dropped_from_request[] = {
	/* This hop's own. */
	"Host", "Connection", "Keep-Alive", "Proxy-Connection", "TE", "Trailer",
	"Upgrade", "Expect", "Content-Length", "Transfer-Encoding",
	"Authorization", "Proxy-Authorization",
	/* These could spell or split a secret past the scrubber. */
	"Accept-Encoding", "Accept-Charset", "Range", "If-Range",
	/* These override the method, path or host. */
	"X-HTTP-Method", "X-HTTP-Method-Override", "X-Method-Override",
	"X-Original-Method", "X-Original-URL", "X-Original-URI",
	"X-Rewrite-URL", "X-Host", "Forwarded", NULL
};

/* A cookie may be as good as the secret. */
static const char *const dropped_from_reply[] = { "Connection", "Keep-Alive",
	"Trailer", "Upgrade", "Transfer-Encoding", "Content-Encoding",
	"Accept-Ranges", "Alt-Svc", "Set-Cookie", "Set-Cookie2", NULL };

static bool
is_token(struct str text, struct str token)
{
	return token.len > 0 && text.len == token.len &&
	    sodium_memcmp(text.ptr, token.ptr, token.len) == 0;
}

static bool
ends_in_token(struct str text, struct str token)
{
	return text.len >= token.len &&
	    is_token(str_slice(text, text.len - token.len, text.len), token);
}

/* After any prefix, or as the user or password of Basic, as git sends it. */
static bool
holds_token(struct str value, struct str token)
{
	struct buf pair = { 0 };
	struct str password, user;
	bool found = ends_in_token(value, token);

	if (!found && str_is_nocase(str_slice(value, 0, 6), "Basic ") &&
	    credential_decode_base64(&pair, str_slice(value, 6, value.len))) {
		password = buf_str(&pair);
		found = str_split(&password, ':', &user) &&
		    (is_token(user, token) || is_token(password, token));
	}
	buf_free(&pair);
	return found;
}

/* Many servers read _ in a header's name as -. */
static bool
is_dropped(struct str name, const struct credential *credential)
{
	struct buf dashed = { 0 };
	bool dropped;

	for (size_t i = 0; i < name.len; i++)
		buf_add_byte(&dashed, name.ptr[i] == '_' ? '-' : name.ptr[i]);
	dropped = request_name_in(buf_str(&dashed), dropped_from_request) ||
	    str_is_nocase(str_slice(buf_str(&dashed), 0, 12), "X-Forwarded-") ||
	    str_is_nocase(buf_str(&dashed), credential->conf->header) ||
	    str_is_nocase(name, credential->conf->header);
	buf_free(&dashed);
	return dropped;
}

/* False if it contradicts another, or is not understood. */
static bool
take_framing(struct use *use, struct str name, struct str value)
{
	bool first = !use->has_body;
	uint64_t length;

	if (str_is_nocase(name, "Transfer-Encoding")) {
		use->has_body = true;
		use->length = -1;
		use->body.state = BODY_SIZE;
		return first && !use->old_version &&
		    str_is_nocase(value, "chunked");
	}
	if (!str_is_nocase(name, "Content-Length"))
		return true;
	if (!first || !str_number(value, &length) || length > INT64_MAX)
		return false;
	use->has_body = true;
	use->length = (int64_t)length;
	use->body =
	    (struct body){ length > 0 ? BODY_WHOLE : BODY_NONE, length };
	return true;
}

static unsigned
take_headers(
    struct use *use, struct str rest, struct str token, struct buf *why)
{
	struct str name, value;
	bool authorised = false;

	while (request_next_header(&rest, &name, &value)) {
		if (!take_framing(use, name, value)) {
			buf_add_text(why,
			    "a request may have one Content-Length or Transfer-Encoding: chunked");
			return 400;
		}
		if (str_is_nocase(name, "Expect"))
			use->expects_continue = !use->old_version;
		if (holds_token(value, token))
			authorised = true;
		else if (!is_dropped(name, use->credential))
			buf_printf(&use->headers, "%.*s: %.*s\n", STR_ARG(name),
			    STR_ARG(value));
	}
	buf_add_text(&use->headers, "Accept-Encoding: identity\n");
	if (authorised)
		return 0;
	buf_printf(why,
	    "the placeholder is missing or wrong; send the header \"Authorization: Bearer $%s\"",
	    use->credential->conf->env);
	return 401;
}

/* Frameworks take a _method parameter, however escaped, for the method. */
static bool
overrides_method(const char *query)
{
	struct str rest = str_from(query);

	for (size_t i = 0; i < rest.len; i++)
		if (strchr("?&;", query[i]) != NULL &&
		    str_is_nocase(str_slice(rest, i + 1, i + 9), "_method="))
			return true;
	return false;
}

static const char *
take_path(struct use *use, struct str rest)
{
	const struct url *base = &use->credential->url;
	struct str path = str_slice(rest, 0, str_find(rest, STR("?")));
	struct str query = str_slice(rest, path.len, rest.len);
	const char *error =
	    url_normal_path(&use->path, path.len > 0 ? path : STR("/"));
	struct url whole;

	if (error != NULL)
		return error;
	url_format_origin(&use->url, base);
	if (strcmp(base->path, "/") != 0 || path.len == 0)
		buf_add_text(&use->url, base->path);
	if (path.len > 0)
		buf_add_str(&use->url, buf_str(&use->path));
	buf_add_str(&use->url, query);
	if (str_has_byte(query, '#'))
		return "it has a fragment";
	if ((error = url_parse(&whole, buf_str(&use->url))) != NULL)
		return error;
	return overrides_method(whole.query) ? "it has a _method parameter" :
					       NULL;
}

/* The target is /NAME, and then what follows the credential's URL. */
static unsigned
take_target(struct use *use, const struct vault *vault, struct str target,
    struct buf *why)
{
	size_t end = 1;
	const char *error;

	while (end < target.len && strchr("/?", target.ptr[end]) == NULL)
		end++;
	for (size_t i = 0; i < vault->count && str_starts(target, "/"); i++)
		if (str_is(str_slice(target, 1, end),
			vault->credentials[i].conf->name))
			use->credential = &vault->credentials[i];
	if (use->credential == NULL) {
		buf_add_text(why,
		    "no such credential; start the URL with its variable that ends in _URL");
		return 404;
	}
	if ((error = take_path(use, str_slice(target, end, target.len))) ==
	    NULL)
		return 0;
	buf_printf(why, "bad URL: %s", error);
	return 400;
}

unsigned
use_parse(struct use *use, const struct vault *vault, struct str head,
    struct buf *why)
{
	struct request request;
	const char *error = request_parse(&request, head);
	unsigned status;

	*use = (struct use){ .old_version = request.old_version };
	if (error != NULL) {
		buf_printf(why, "bad request to the broker: %s", error);
		return 400;
	}
	/* The first two would echo the secret, and the last would tunnel. */
	if (str_is(request.method, "TRACE") ||
	    str_is(request.method, "TRACK") ||
	    str_is(request.method, "CONNECT")) {
		buf_printf(why, "%.*s is never sent with a credential",
		    STR_ARG(request.method));
		return 405;
	}
	buf_add_str(&use->method, request.method);
	if ((status = take_target(use, vault, request.target, why)) != 0)
		return status;
	return take_headers(use, request.headers, vault->token, why);
}

void
use_free(struct use *use)
{
	buf_free(&use->method);
	buf_free(&use->path);
	buf_free(&use->url);
	buf_free(&use->headers);
}

/*
 * The broker follows no redirect.  One that stays beneath the credential's URL
 * is rewritten to point at the broker, where it is decided as a new use.  Any
 * other is passed on, and the client follows it without the secret.
 */
static void
add_location(struct buf *out, const struct use *use, struct str location)
{
	const struct url *base = &use->credential->url;
	size_t skip = strcmp(base->path, "/") != 0 ? strlen(base->path) : 0;
	struct url asked, next;

	if (url_parse(&asked, buf_str(&use->url)) != NULL ||
	    url_resolve(&next, &asked, location) != NULL)
		buf_add_str(out, location);
	else if (url_same_origin(&next, base) &&
	    strncmp(next.path, base->path, skip) == 0 &&
	    (next.path[skip] == '/' || next.path[skip] == '\0'))
		buf_printf(out, "/%s%s%s", use->credential->conf->name,
		    next.path + skip, next.query);
	else if (str_starts(location, "http://") ||
	    str_starts(location, "https://"))
		buf_add_str(out, location); /* it may be signed */
	else
		url_format(out, &next);
}

void
use_reply_header(
    struct buf *out, const struct use *use, struct str name, struct str value)
{
	struct buf clean = { 0 }, line = { 0 };

	/* Scrubbing may change a body's length. */
	if (request_name_in(name, dropped_from_reply) ||
	    (str_is_nocase(name, "Content-Length") &&
		!str_is(buf_str(&use->method), "HEAD")))
		return;
	credential_scrub(&clean, use->credential, value);
	buf_printf(&line, "%.*s: ", STR_ARG(name));
	if (str_is_nocase(name, "Location"))
		add_location(&line, use, buf_str(&clean));
	else
		buf_add_str(&line, buf_str(&clean));
	if (!str_has_byte(buf_str(&line), '\r')) {
		credential_scrub(out, use->credential, buf_str(&line));
		buf_add_text(out, "\r\n");
	}
	buf_free(&clean);
	buf_free(&line);
}
