/* A page: its first line is the Content-Type.  The text must be UTF-8. */
#include <stdlib.h>

#include "lib/text/utf8.h"
#include "net-proc/web/page.h"

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct str body = { (const char *)data, size }, type = { 0 };
	struct buf text = { 0 }, part = { 0 };
	struct url url;

	str_split(&body, '\n', &type);
	url_parse(&url, STR("https://a.test/b/c"));
	if (page_text(&text, body, type, &url) == NULL) {
		page_part(&part, buf_str(&text), text.len / 2);
		if (!utf8_valid(buf_str(&text)) || !utf8_valid(buf_str(&part)))
			abort();
	}
	buf_free(&text);
	buf_free(&part);
	return 0;
}
