/* agentd-shell: tells agentd-policy what a line of shell would run. */
#include "imsg/helper.h"
#include "parse-proc/shell/report.h"

static void
on_analyse(const struct imsg *request)
{
	struct shell_report report = { 0 };

	helper_answer(request, shell_report(&report, request));
	shell_report_free(&report);
}

int
main(void)
{
	return helper_serve(PROC_SHELL, on_analyse);
}
