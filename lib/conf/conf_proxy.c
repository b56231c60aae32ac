/*
 * The proxy statement.  Its URL may hold a password, so no error shows any of
 * its words, and what is forwarded to the children is written afresh.
 */
#include <string.h>

#include "lib/conf/conf_private.h"

#define LOGIN_MAX 1024

const char *
conf_scheme_name(enum conf_scheme scheme)
{
	return scheme == SCHEME_HTTPS ? "https" : "http";
}

void
conf_proxy_format(
    struct buf *out, const struct conf *conf, enum conf_scheme scheme)
{
	const char *url = conf->proxies[scheme % SCHEME_COUNT].url;

	buf_printf(out, "proxy %s", url != NULL ? url : "none");
	if (scheme != SCHEME_COUNT)
		buf_printf(out, " for %s", conf_scheme_name(scheme));
	if (conf->proxy_exceptions != NULL) {
		buf_add_text(out, " except ");
		conf_quote(out, str_from(conf->proxy_exceptions));
	}
}

/* The login runs to the last "@", so that a password may have "@" or "/". */
static bool
parse_proxy(struct conf_line *line, const char **out, struct str *login)
{
	const char *word = line->words[1], *at = strrchr(word, '@');
	size_t start = strlen("http://");
	struct buf text = { 0 };
	struct url url;
	bool ok;

	if (strncasecmp(word, "http://", start) != 0)
		return conf_fail(line,
		    "only a plain HTTP proxy can be used; use http://HOST:PORT");
	if (at != NULL)
		*login =
		    (struct str){ word + start, (size_t)(at - word) - start };
	if (login->len > 0 && line->origin.layer > LAYER_USER)
		return conf_fail(line,
		    "other users can see a login among the flags; put it in agentd.conf or HTTPS_PROXY");
	if (login->len > LOGIN_MAX)
		return conf_fail(line,
		    "the proxy's login is longer than %d bytes", LOGIN_MAX);
	buf_printf(&text, "http://%s", at != NULL ? at + 1 : word + start);
	ok = url_parse(&url, buf_str(&text)) == NULL &&
	    strcmp(url.path, "/") == 0 && url.query[0] == '\0';
	buf_truncate(&text, 0);
	if (ok) {
		url_format_origin(&text, &url);
		*out = conf_keep(line->conf, buf_str(&text));
	}
	buf_free(&text);
	return ok ||
	    conf_fail(line,
		"bad proxy; use http://HOST:PORT or http://USER:PASSWORD@HOST:PORT");
}

bool
conf_set_proxy(struct conf_line *line)
{
	struct conf *conf = line->conf;
	enum conf_scheme scheme = SCHEME_COUNT; /* both */
	const char *url = NULL, *exceptions = NULL;
	struct str login = { 0 };
	struct buf text = { 0 };

	for (size_t i = 2; i < line->count; i += 2) {
		bool is_for = conf_word_is(line, i, "for");

		if (is_for && conf_word_is(line, i + 1, "https"))
			scheme = SCHEME_HTTPS;
		else if (is_for && conf_word_is(line, i + 1, "http"))
			scheme = SCHEME_HTTP;
		else if (conf_word_is(line, i, "except") && i + 1 < line->count)
			exceptions = line->words[i + 1];
		else
			return conf_usage(line);
	}
	if (!conf_word_is(line, 1, "none") && !parse_proxy(line, &url, &login))
		return false;

	for (enum conf_scheme i = 0; i < SCHEME_COUNT; i++) {
		struct conf_proxy *proxy = &conf->proxies[i];

		if (scheme != i && scheme != SCHEME_COUNT)
			continue;
		if (proxy->login != NULL)
			explicit_bzero(proxy->login, strlen(proxy->login));
		proxy->url = url;
		proxy->login = login.len > 0 ? conf_keep(conf, login) : NULL;
	}
	if (login.len > 0)
		explicit_bzero((char *)(uintptr_t)login.ptr, login.len);
	conf->proxy = conf->proxies[SCHEME_HTTPS].url;
	if (conf->proxy == NULL)
		conf->proxy = conf->proxies[SCHEME_HTTP].url;
	if (exceptions != NULL || scheme == SCHEME_COUNT)
		conf->proxy_exceptions = exceptions;

	conf_proxy_format(&text, conf, scheme);
	line->forwarded = conf_keep(conf, buf_str(&text));
	line->logged = "proxy";
	buf_free(&text);
	return true;
}
