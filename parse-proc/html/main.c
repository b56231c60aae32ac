/*
 * agentd-html: turn a page of HTML into text, for agentd-web.
 *
 * gumbo aborts on some malformed pages and takes quadratic time on others.  So
 * each page is parsed by a new child, which has no channel and can only
 * compute.  However that child ends, only its own page is lost.
 */
#include "imsg/helper.h"
#include "lib/text/utf8.h"
#include "parse-proc/html/html.h"

#define ANSWER_MAX (8 * MIB) /* as in messages.def */

static bool
convert(const struct imsg *request, struct buf *text)
{
	struct url url;

	if (url_parse(&url, request->html_convert.url) != NULL)
		return false;
	html_to_text(text, request->html_convert.html, &url);
	buf_truncate(text, utf8_head(buf_str(text), ANSWER_MAX).len);
	return true;
}

static void
on_request(const struct imsg *request)
{
	struct buf text = { 0 };
	bool converted = helper_isolate(convert, request, &text, ANSWER_MAX);

	helper_answer(request,
	    IMSG(html_text, .failed = !converted,
		.text = converted ? buf_str(&text) : STR("")));
	buf_free(&text);
}

int
main(void)
{
	return helper_serve(PROC_HTML, on_request);
}
