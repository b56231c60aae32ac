/* agentd-markdown: tells agentd how to style the model's replies. */
#include "imsg/helper.h"
#include "parse-proc/markdown/markdown.h"

static void
on_parse(const struct imsg *request)
{
	static struct markdown reply;
	struct buf spans = { 0 };

	if (request->markdown_parse.begins) {
		buf_free(&reply.held);
		reply = (struct markdown){
			.keep_marks = request->markdown_parse.keep_marks != 0
		};
	}
	markdown_feed(&reply, request->markdown_parse.text,
	    request->markdown_parse.ends != 0, &spans);
	helper_answer(request, IMSG(markdown_spans, .spans = buf_str(&spans)));
	buf_free(&spans);
}

int
main(void)
{
	return helper_serve(PROC_MARKDOWN, on_parse);
}
