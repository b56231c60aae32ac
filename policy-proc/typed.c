/* Whether the user typed a URL, so that fetching it needs no question. */
#include "policy-proc/session.h"

static bool
is_url(struct str text, const struct buf *wanted)
{
	struct buf spelt = { 0 };
	struct url url;
	bool same;

	if (url_parse(&url, text) != NULL)
		return false;
	url_format(&spelt, &url);
	same = str_equal(buf_str(&spelt), buf_str(wanted));
	buf_free(&spelt);
	return same;
}

bool
typed_has_url(const struct buf *typed, const struct url *url)
{
	struct str rest = buf_str(typed);
	struct buf wanted = { 0 };
	bool found = false;
	size_t at;

	url_format(&wanted, url);
	while (!found && (at = str_find(rest, STR("http"))) != STR_NONE) {
		size_t end = at;

		while (end < rest.len &&
		    !str_has_byte(STR(" \t\r\n\"`<>"), rest.ptr[end]))
			end++;
		/* The sentence's punctuation may or may not be part of it. */
		for (size_t cut = end; !found && end - cut < 4; cut--) {
			found = is_url(str_slice(rest, at, cut), &wanted);
			if (!str_has_byte(STR(".,;:!?)]'"), rest.ptr[cut - 1]))
				break;
		}
		rest = str_slice(rest, end, rest.len);
	}
	buf_free(&wanted);
	return found;
}
