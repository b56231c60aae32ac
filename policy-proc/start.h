/* Start-up: the project's rules, and the instructions. */
#ifndef POLICY_START_H
#define POLICY_START_H

#include "policy-proc/session.h"

struct start {
	struct session *session;
	struct helper conf_parser;
	unsigned kinds; /* a bit for each kind of document that has come */
	unsigned
	    holders; /* PROC_BIT() of those yet to end their fingerprints */
	struct buf documents[DOCUMENT_COUNT];
};

void start_init(struct start *);
void start_take(struct start *, const struct imsg *);
/* If all has come, tell agentd-llm and the supervisor, and return true. */
bool start_finish(struct start *);

/* project.c: apply .agentd.conf, or append an inert message to error. */
bool project_restrict(
    struct conf *, struct helper *parser, struct str text, struct buf *error);
/* resume.c: take up the session from its records.  Grants have expired. */
void resume_record(struct session *, struct str event, struct str fields);
/* Tell the model of answers that the earlier session never passed on. */
void resume_report_delegates(struct session *);

#endif
