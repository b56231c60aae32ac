/*
 * URLs, patterns and paths.  A canonical URL must read back the same, and
 * libcurl must find the same host and port in it.
 */
#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

#include "lib/net/url.h"

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

static void
check_with_libcurl(const char *text, const struct authority *at)
{
	CURLU *handle = curl_url();
	char *host = NULL, *port = NULL;
	struct authority seen;

	if (curl_url_set(handle, CURLUPART_URL, text, 0) != CURLUE_OK ||
	    curl_url_get(handle, CURLUPART_HOST, &host, 0) != CURLUE_OK ||
	    curl_url_get(handle, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT) !=
		CURLUE_OK ||
	    authority_set(&seen, str_from(host), strtoul(port, NULL, 10)) !=
		NULL ||
	    !authority_equal(&seen, at))
		abort();
	curl_free(host);
	curl_free(port);
	curl_url_cleanup(handle);
}

static void
check_url(const struct url *url)
{
	struct buf text = { 0 };
	struct url again;

	url_format(&text, url);
	if (url_parse(&again, buf_str(&text)) != NULL ||
	    !url_same_origin(url, &again) ||
	    strcmp(url->path, again.path) != 0 ||
	    strcmp(url->query, again.query) != 0)
		abort();
	check_with_libcurl(text.ptr, &url->at);
	buf_free(&text);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct str text = { (const char *)data, size };
	struct buf path = { 0 }, again = { 0 };
	struct host_pattern pattern;
	struct url base, url;

	url_parse(&base, STR("https://a.test/b/c?d"));
	if (url_parse(&url, text) == NULL)
		check_url(&url);
	if (url_resolve(&url, &base, text) == NULL)
		check_url(&url);
	if (host_pattern_parse(&pattern, text) == NULL)
		host_pattern_match(&pattern, &base.at);
	if (url_normal_path(&path, text) == NULL &&
	    (url_normal_path(&again, buf_str(&path)) != NULL ||
		strcmp(path.ptr, again.ptr) != 0 ||
		strstr(path.ptr, "/../") != NULL))
		abort();
	buf_free(&path);
	buf_free(&again);
	return 0;
}
