/* A page: its first line is the Content-Type.  The text must be UTF-8. */
#include <sys/wait.h>

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/text/utf8.h"
#include "net-proc/web/page.h"
#include "parse-proc/html/dom.h"
#include "parse-proc/html/html.h"

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

/* A page that ends gumbo is no finding: agentd-html loses only a child. */
static bool
gumbo_survives(struct str html)
{
	pid_t child = fork();
	int status;

	if (child == 0) {
		close(STDERR_FILENO);
		signal(SIGABRT, SIG_DFL);
		signal(SIGALRM, SIG_DFL);
		alarm(5);
		dom_parse(html);
		_exit(0);
	}
	if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
		abort();
	return status == 0;
}

static const char *
convert_here(void *url, struct buf *text, struct str html)
{
	if (!gumbo_survives(html))
		return "too broken";
	html_to_text(text, html, url);
	return NULL;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct str body = { (const char *)data, size }, type = { 0 };
	struct buf text = { 0 }, part = { 0 };
	struct url url;

	str_split(&body, '\n', &type);
	url_parse(&url, STR("https://a.test/b/c"));
	if (page_text(&text, body, type, convert_here, &url) == NULL) {
		page_part(&part, buf_str(&text), text.len / 2);
		if (!utf8_valid(buf_str(&text)) || !utf8_valid(buf_str(&part)))
			abort();
	}
	buf_free(&text);
	buf_free(&part);
	return 0;
}
