/* The analysis of a line, as the values of imsg/shell_line.h.  Pure. */
#ifndef PARSE_SHELL_REPORT_H
#define PARSE_SHELL_REPORT_H

#include "imsg/imsg.h"
#include "parse-proc/shell/doubt.h"

/* Zero it before use. */
struct shell_report {
	struct buf commands;
	struct buf operands;
	struct buf emptied;
	struct buf doubt;
	struct imsg answer;
};

/* Answer a shell_analyse.  The answer lasts until the report is freed. */
const struct imsg *shell_report(
    struct shell_report *, struct doubt *, const struct imsg *request);
void shell_report_free(struct shell_report *);

#endif
