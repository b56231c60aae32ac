/* Requests to the broker with their bodies, and the same bytes as a reply. */
#include <stdlib.h>
#include <string.h>

#include "lib/net/request.h"
#include "net-proc/broker/use.h"

#define SECRET "aabaab/a"

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

static void
check_use(struct use *use, struct str rest)
{
	struct buf header = { 0 };
	struct url url;

	if (url_parse(&url, buf_str(&use->url)) != NULL ||
	    !url_same_origin(&url, &use->credential->url) ||
	    strncmp(url.path, "/v1", 3) != 0 ||
	    strcmp(url.path[3] != '\0' ? url.path + 3 : "/", use->path.ptr) !=
		0 ||
	    str_has_byte(buf_str(&use->headers), '\r'))
		abort();
	use_reply_header(&header, use, STR("Location"), rest);
	if (str_find(buf_str(&header), STR(SECRET)) != STR_NONE)
		abort();
	while (body_take(&use->body, &rest, 7).len > 0)
		continue;
	buf_free(&header);
}

static void
check_scrubbing(const struct credential *credential, struct str bytes)
{
	struct scrubber scrubber = { 0 };
	struct buf whole = { 0 }, parts = { 0 };
	size_t step = bytes.len % 11 + 1;

	credential_scrub(&whole, credential, bytes);
	for (size_t at = 0; at < bytes.len; at += step)
		credential_scrub_part(&parts, credential, &scrubber,
		    str_slice(bytes, at, at + step), at + step >= bytes.len);
	if (!str_equal(buf_str(&whole), buf_str(&parts)) ||
	    str_find(buf_str(&parts), STR(SECRET)) != STR_NONE)
		abort();
	credential_scrubber_free(&scrubber);
	buf_free(&whole);
	buf_free(&parts);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct conf_credential conf = { .name = "api",
		.url = "https://a.test/v1",
		.header = "Authorization",
		.prefix = "Bearer ",
		.env = "API" };
	struct str bytes = { (const char *)data, size };
	size_t length = request_head_length(bytes);
	struct credential credential;
	struct vault vault = { &credential, 1, STR("token") };
	struct buf why = { 0 };
	struct use use;

	credential_init(&credential, &conf, STR(SECRET));
	if (use_parse(&use, &vault, str_slice(bytes, 0, length), &why) == 0)
		check_use(&use, str_slice(bytes, length, size));
	check_scrubbing(&credential, bytes);
	use_free(&use);
	buf_free(&why);
	credential_free(&credential);
	return 0;
}
