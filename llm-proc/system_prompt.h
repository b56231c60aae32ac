/* The system prompt. */
#ifndef LLM_SYSTEM_PROMPT_H
#define LLM_SYSTEM_PROMPT_H

#include "imsg/child.h"
#include "lib/conf/conf.h"
#include "lib/tools/tools.h"
#include "llm-proc/skills.h"

/* What agentd-llm must look up before it confines itself. */
struct host_facts {
	const struct setup *setup;
	char date[32];       /* "Friday 2026-12-25" */
	struct buf programs; /* the common ones that commands can run */
};

void system_prompt_survey(
    struct host_facts *, const struct conf *, const struct setup *);

/*
 * These do no I/O.  instructions is policy's text, already wrapped, or empty.
 */
void system_prompt_build(struct buf *, const struct conf *,
    const struct host_facts *, struct str instructions, const struct skills *);
/* One that cannot read the project is told nothing of it. */
void system_prompt_build_delegate(
    struct buf *, const struct toolset *, const struct host_facts *);
/* Append the part that describes the mode. */
void system_prompt_mode(struct buf *, const struct conf *);

#endif
