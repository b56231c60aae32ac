/* agentd-shell: tells agentd-policy what a line of shell would run. */
#include "imsg/helper.h"
#include "lib/text/intent.h"
#include "parse-proc/shell/report.h"

static void
on_request(const struct imsg *request)
{
	static struct doubt doubt;
	struct shell_report report = { 0 };

	if (request->type == MSG_shell_analyse) {
		helper_answer(request, shell_report(&report, &doubt, request));
		shell_report_free(&report);
		return;
	}
	if (request->shell_learn.is_typed != 0)
		intent_note_typed(&doubt.typed, request->shell_learn.text);
	else
		doubt_note_network(&doubt, request->shell_learn.text);
	helper_answer(request, IMSG(shell_learned, 0));
}

int
main(void)
{
	return helper_serve(PROC_SHELL, on_request);
}
