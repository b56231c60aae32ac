/*
 * agentd-html: turn a page of HTML into text, for agentd-web.
 *
 * gumbo aborts on some malformed pages and takes quadratic time on others.  So
 * each page is parsed by a new child, which has no channel and can only
 * compute.  However that child ends, only its own page is lost.
 */
#include <sys/prctl.h>
#include <sys/wait.h>

#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "imsg/helper.h"
#include "lib/base/io.h"
#include "lib/text/utf8.h"
#include "parse-proc/html/html.h"
#include "sandbox/confine.h"

#define PARSE_SECONDS 5
#define ANSWER_MAX (8 * MIB) /* as in messages.def */

_Static_assert(PARSE_SECONDS * 1000 < HELPER_WAIT_MS,
    "a slow page must not make agentd-web drop this helper");

/* SIGKILL, because even a child that a page has taken over cannot block it. */
static bool
limit_lifetime(void)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL,
		.sigev_signo = SIGKILL };
	struct itimerspec delay = { .it_value.tv_sec = PARSE_SECONDS };
	timer_t timer;

	return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 &&
	    timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 &&
	    timer_settime(timer, 0, &delay, NULL) == 0;
}

/* In the child. */
static bool
convert(const struct imsg *request, int output)
{
	struct buf text = { 0 };
	struct url url;

	close(STDIN_FILENO);
	close(STDERR_FILENO);
	if (!limit_lifetime())
		return false;
	confine_further(CONFINE_HELPER);
	if (url_parse(&url, request->html_convert.url) != NULL)
		return false;
	html_to_text(&text, request->html_convert.html, &url);
	return io_write_all(output, utf8_head(buf_str(&text), ANSWER_MAX));
}

static bool
convert_in_child(const struct imsg *request, struct buf *text)
{
	int ends[2], status = -1;
	bool whole;
	pid_t child;

	if (pipe(ends) < 0)
		return false;
	if ((child = fork()) == 0) {
		close(ends[0]);
		_exit(convert(request, ends[1]) ? STATUS_OK : STATUS_FAILED);
	}
	close(ends[1]);
	whole = io_read_all(ends[0], text, ANSWER_MAX);
	close(ends[0]);
	if (child > 0)
		waitpid(child, &status, 0);
	return whole && status == 0;
}

static void
on_request(const struct imsg *request)
{
	struct buf text = { 0 };
	bool converted = convert_in_child(request, &text);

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
