/* A line of shell as agentd-shell reports it, checked and copied.  Pure. */
#ifndef POLICY_LINE_H
#define POLICY_LINE_H

#include "imsg/imsg.h"
#include "imsg/shell_line.h"
#include "lib/conf/conf.h"

/* One simple command.  No string but matches holds a NUL. */
struct command {
	unsigned flags;
	unsigned classes;
	struct str text;  /* quoted where it needs to be, for people */
	struct str grant; /* what "for this session" covers; empty: the line */
	struct str pattern; /* for a permit that would match it, or empty */
	struct str matches; /* the index of each rule whose pattern matches */
	const struct conf_rule *rules; /* that those indexes are into */
};

/* A zeroed line has no command. */
struct line {
	struct command *commands;
	size_t count;
	struct buf bytes; /* that the commands point into */
	struct buf unanalysed;
	struct buf doubt;
	struct buf operands;
	struct buf emptied;
};

/* Append the run rules, as shell_analyse.patterns. */
void line_patterns(struct buf *, const struct conf *);
/* Take a shell_line.  False, with the line zeroed, if it is malformed. */
bool line_load(struct line *, const struct conf *, const struct imsg *);
bool line_matches(const struct command *, const struct conf_rule *);
void line_free(struct line *);

#endif
