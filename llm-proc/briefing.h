/* The system prompt.  No I/O. */
#ifndef LLM_BRIEFING_H
#define LLM_BRIEFING_H

#include "lib/conf.h"

/* instructions are the AGENTS.md files, already wrapped, or empty. */
void briefing_write(struct buf *, const struct conf *, const char *project,
    struct str instructions);

#endif
