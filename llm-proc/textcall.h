/*
 * Calls that a model writes into its text, because the server's chat template
 * or parser does not take them out.  No I/O.
 */
#ifndef LLM_TEXTCALL_H
#define LLM_TEXTCALL_H

#include "lib/tools/tools.h"
#include "llm-proc/reply.h"

/* Whether the text starts with <tool_call>, or may do once more has come. */
bool textcall_may_begin(struct str text);
/*
 * If the reply has no call, and its text is nothing but well-formed
 * <tool_call>{"name":...,"arguments":...}</tool_call>, make calls of the text.
 * If the model was just asked for its call alone, the bare JSON will do too.
 */
void textcall_convert(struct reply *, bool was_asked);
/* Whether there is an attempt at a call anywhere in the text. */
bool textcall_attempted(struct str text, const struct toolset *);

#endif
