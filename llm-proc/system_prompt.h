/* The system prompt.  No I/O. */
#ifndef LLM_SYSTEM_PROMPT_H
#define LLM_SYSTEM_PROMPT_H

#include "lib/conf/conf.h"

/* instructions are the AGENTS.md files, already wrapped, or empty. */
void system_prompt_write(struct buf *, const struct conf *, const char *project,
    struct str instructions);

#endif
