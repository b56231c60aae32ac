/* Whatever agentd-shell answers, mode default permits nothing and grants only
 * runs. */
#include <stdlib.h>

#include "policy-proc/decision.h"

int LLVMFuzzerTestOneInput(const uint8_t *, size_t);

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct conf conf;
	struct rules rules = { .conf = &conf };
	struct decision decision = { 0 };
	struct line line = { 0 };
	struct str rest, grant;

	if (conf.rules == NULL)
		conf_init(&conf, "/home/me");
	if (!line_load(&line, &conf,
		IMSG(shell_line, .commands = { (const char *)data, size })))
		return 0;
	decision_add_line(&decision, &rules, &line, STR("line"));
	if (decision.verdict <= VERDICT_PERMIT)
		abort();
	for (rest = buf_str(&decision.wanted); str_split(&rest, '\0', &grant);)
		if (!str_starts(grant, "run "))
			abort();
	decision_free(&decision);
	line_free(&line);
	return 0;
}
