/* The system prompt. */
#ifndef LLM_SYSTEM_PROMPT_H
#define LLM_SYSTEM_PROMPT_H

#include "lib/conf/conf.h"

/* What agentd-llm must look up before it confines itself. */
struct host_facts {
	char date[32];       /* "Friday 2026-12-25" */
	struct buf programs; /* the common ones that commands can run */
};

void system_prompt_survey(struct host_facts *, const struct conf *);
/* No I/O.  instructions is policy's text, already wrapped, or empty. */
void system_prompt_build(struct buf *, const struct conf *,
    const struct host_facts *, const char *project, struct str instructions);

#endif
